load("//bazel/private:py_tool.bzl", "py_tool")
load("//tests:pytest.bzl", "pytest_test")

py_tool(
    name = "conformance",
    data = [
        "harnesses.py",
        "sweep.py",
        "//tests:driver",
        "//tests/native:sanitized_runner",
        "@test_packages",
    ],
    module = "tests.conformance.sweep",
)

pytest_test(
    name = "sample_test",
    data = [
        "harnesses.py",
        "//tests/native:sanitized_runner",
    ],
)

pytest_test(name = "random_programs_test")
