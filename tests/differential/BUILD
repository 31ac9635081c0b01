load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "pytest_test")

filegroup(
    name = "fuzzer",
    srcs = glob(
        ["*.py"],
        exclude = ["*_test.py"],
    ),
    data = ["//tests/native:sanitized_runner"],
    visibility = ["//tests:__subpackages__"],
)

[
    py_tool(
        name = name,
        data = [
            ":fuzzer",
            "//tests/support:driver",
        ],
        module = "tests.differential." + module,
    )
    for name, module in {
        "differential": "fuzz",
        "long_sums": "long_sums",
    }.items()
]

pytest_test(
    name = "long_sums_test",
    data = [":fuzzer"],
)

pytest_test(
    name = "sample_test",
    data = [":fuzzer"],
)
