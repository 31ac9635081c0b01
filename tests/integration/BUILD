load("//bazel:py_tool.bzl", "py_tool")

py_tool(
    name = "integration",
    arguments = [
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        "--noconftest",
        "tests/integration",
    ],
    data = glob(["*_test.py"]) + [
        "//models:cartpole.py",
        "@test_packages",
    ],
    hermetic = False,
    module = "pytest",
)
