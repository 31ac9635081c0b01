load("//bazel/private/python:py_tool.bzl", "py_tool")

py_tool(
    name = "lint",
    data = [
        "lint.py",
        "@lint_packages",
    ],
    hermetic = False,
    module = "tools.lint",
    tags = ["manual"],
)

py_tool(
    name = "move_pins",
    data = [
        "move_pins.py",
        "//tests/stored:current",
    ],
    hermetic = False,
    module = "tools.move_pins",
    tags = ["manual"],
)

exports_files(
    [
        "check_links.py",
        "reference.py",
    ],
    visibility = ["//tests:__subpackages__"],
)

py_tool(
    name = "reference",
    data = ["reference.py"],
    hermetic = False,
    module = "tools.reference",
    tags = ["manual"],
)
