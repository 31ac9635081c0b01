load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

SOURCES = glob(
    ["*.py"],
    exclude = ["*_test.py"],
)

filegroup(
    name = "fuzzer",
    srcs = SOURCES,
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

# The emulated Cortex-M4 has too little memory for these programs.
[
    py_tool(
        name = platform,
        arguments = ["--platform=" + platform],
        data = [
            "//tests/support:driver",
            "//tests/targets:" + platform,
        ] + SOURCES,
        module = "tests.differential.fuzz",
        tags = ["manual"],
    )
    for platform in [
        "linux_aarch64",
        "wasm32",
    ]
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
