load("//bazel/private/python:py_tool.bzl", "py_tool_test")
load("//tests/support:pytest.bzl", "PYTEST_FLAGS")

# These rewrite and read text, so they need neither XLA nor LLVM.
py_tool_test(
    name = "objects_test",
    size = "small",
    arguments = PYTEST_FLAGS + [
        "--import-mode=importlib",
        package_name(),
    ],
    data = glob(["*.py"]) + ["@test_packages"],
    module = "pytest",
)
