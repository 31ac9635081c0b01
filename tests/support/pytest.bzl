"""Runs one file of tests with pytest."""

load("//bazel/private/python:py_tool.bzl", "py_tool_test")

visibility("//tests/...")

def pytest_test(name, source = None, data = [], **kwargs):
    source = source or name + ".py"
    py_tool_test(
        name = name,
        module = "pytest",
        arguments = ["-q", "--tb=short", "--import-mode=importlib", "-p", "no:cacheprovider", native.package_name() + "/" + source],
        data = data + [source, "//tests:conftest.py", "//tests/support:driver", "@test_packages"],
        size = "large",
        **kwargs
    )
