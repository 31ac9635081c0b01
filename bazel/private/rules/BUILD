filegroup(
    name = "sources",
    srcs = glob(["*.bzl"]),
    visibility = ["//tests:__subpackages__"],
)
