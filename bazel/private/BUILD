exports_files(
    ["targets.bzl"],
    visibility = ["//:__subpackages__"],
)
