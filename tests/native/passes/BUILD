load("//bazel/private/python:py_tool.bzl", "py_tool_test")

# These build their plans by hand, so they need neither XLA nor a C++ compiler.
py_tool_test(
    name = "passes_test",
    size = "small",
    arguments = [
        "-q",
        "--tb=short",
        "--import-mode=importlib",
        "-p",
        "no:cacheprovider",
        package_name(),
    ],
    data = glob(["*.py"]) + ["@test_packages"],
    module = "pytest",
)
