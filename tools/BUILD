load("//bazel:py_tool.bzl", "py_tool")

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
