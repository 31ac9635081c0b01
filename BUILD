exports_files(["build_defs.bzl"])
