exports_files(["py_tool.sh.tpl"])

filegroup(
    name = "sources",
    srcs = glob([
        "*.bzl",
        "locks/jax_*.in",
    ]),
    visibility = ["//tests:__pkg__"],
)
