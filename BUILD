exports_files([
    "build_defs.bzl",
    "docs/reference.md",
])
