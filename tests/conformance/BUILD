load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

exports_files(["harnesses.py"])

SWEEP = [
    "harnesses.py",
    "sweep.py",
    "//tests/support:driver",
    "@test_packages",
]

# A sweep for another platform is a command of its own, so that no other fetches its toolchain.
[
    py_tool(
        name = platform,
        arguments = ["--format=" + platform],
        data = SWEEP + ["//tests/targets:" + platform],
        module = "tests.conformance.sweep",
        tags = ["manual"],
    )
    for platform in [
        "cortex_m4",
        "linux_aarch64",
        "wasm32",
    ]
]

py_tool(
    name = "conformance",
    data = SWEEP + ["//tests/native:sanitized_runner"],
    module = "tests.conformance.sweep",
    tags = ["manual"],
)

pytest_test(
    name = "sample_test",
    data = [
        "harnesses.py",
        "//tests/native:sanitized_runner",
    ],
    extended = "sample_extended_test",
    tags = ["manual"],
)

pytest_test(
    name = "random_programs_test",
    extended = "random_programs_extended_test",
)

OTHER_FILES = [
    "collectives_test.py",
    "custom_calls_test.py",
    "nested_exports_test.py",
    "sparse_test.py",
]

# One process, because each would take seconds to load JAX, TensorFlow and XLA.
pytest_test(
    name = "coverage_test",
    args = ["$(rootpath %s)" % file for file in OTHER_FILES],
    data = OTHER_FILES + [
        "coverage.py",
        "//models/custom_call:normalize_hlo.custom_calls.so",
        "//tests/program:linalg_test.py",
    ],
    source = "opcodes_test.py",
    tags = ["manual"],
)
