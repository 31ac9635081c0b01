load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

filegroup(
    name = "fuzzer",
    srcs = glob(
        ["*.py"],
        exclude = ["*_test.py"],
    ),
    data = ["//tests/native:sanitized_runner"],
    tags = ["manual"],
)

[
    py_tool(
        name = name,
        data = [
            ":fuzzer",
            "//tests/support:driver",
        ],
        module = "tests.differential." + module,
        tags = ["manual"],
    )
    for name, module in {
        "differential": "fuzz",
        "long_sums": "long_sums",
    }.items()
]

pytest_test(
    name = "long_sums_test",
    data = [":fuzzer"],
    tags = ["manual"],
)

pytest_test(
    name = "sample_test",
    data = [":fuzzer"],
    tags = ["manual"],
)
