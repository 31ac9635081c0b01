"""Runs one file of tests with pytest."""

load("//bazel/private/python:py_tool.bzl", "py_tool_test")

visibility("//tests/...")

PYTEST_FLAGS = ["-q", "--tb=short", "-p", "no:cacheprovider", "--strict-markers", "-o", "markers=extended"]

def pytest_test(name, source = None, data = [], tags = [], extended = None, extended_data = [], **kwargs):
    """Declares a test.

    Args:
      name: The name of the test.
      source: The file, if it is not `name.py`.
      data: What the file needs besides the driver.
      tags: A test with the tag `manual` must be listed in a suite in tests/BUILD.
      extended: The name of a second test, for //tests:extended. It takes over the cases that have
        the mark `pytest.mark.extended`.
      extended_data: What only those cases need.
      **kwargs: Other attributes of `py_tool_test`.
    """
    source = source or name + ".py"
    flags = PYTEST_FLAGS + ["--import-mode=importlib", native.package_name() + "/" + source]
    shared = kwargs | {
        "data": data + [source, "//tests:conftest.py", "//tests/support:driver", "@test_packages"],
        "module": "pytest",
        "size": "large",
    }
    py_tool_test(name = name, arguments = flags + (["-m", "not extended"] if extended else []), tags = tags, **shared)
    if extended:
        py_tool_test(name = extended, arguments = flags + ["-m", "extended"], tags = ["manual"], **(shared | {"data": shared["data"] + extended_data}))
