exports_files(["build_defs.bzl"])

exports_files(
    ["docs/reference.md"],
    visibility = ["//tests:__subpackages__"],
)
