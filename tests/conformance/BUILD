load("//bazel:py_tool.bzl", "py_tool")
load("//tests:pytest.bzl", "pytest_test")

py_tool(
    name = "conformance",
    data = [
        "harnesses.py",
        "sweep.py",
        "//tests:driver",
        "@test_packages",
    ],
    module = "tests.conformance.sweep",
)

pytest_test(
    name = "sample_test",
    data = ["harnesses.py"],
)

pytest_test(name = "random_programs_test")
