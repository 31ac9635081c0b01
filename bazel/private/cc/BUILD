load("//bazel/private/python:py_tool.bzl", "py_tool")

config_setting(
    name = "gcc",
    flag_values = {"@bazel_tools//tools/cpp:compiler": "gcc"},
    visibility = ["//:__subpackages__"],
)

py_tool(
    name = "unpack_archives",
    data = ["unpack_archives.py"],
    module = "bazel.private.cc.unpack_archives",
    visibility = ["//:__subpackages__"],
)
