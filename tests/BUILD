load("@rules_cc//cc:defs.bzl", "cc_binary")
load(":pytest.bzl", "pytest_test")

package(default_visibility = ["//:__subpackages__"])

exports_files([
    "conftest.py",
    "linalg_test.py",
])

cc_binary(
    name = "batch_runner",
    srcs = ["batch_runner.cc"],
    deps = [
        "//cc_consumer/formats",
        "//cc_consumer/runner:program_tool",
    ],
)

filegroup(
    name = "driver",
    srcs = ["driver.py"],
    data = [
        ":batch_runner",
        "//cc_consumer:hlo_runner",
        "//cc_consumer:xla_tool",
        "//cc_consumer/native:array.h",
        "//cc_consumer/native:headers",
        "//tests/native:library_runner",
        "@rules_jax_tensorflow",
        "@rules_jax_xla//:ffi_headers",
    ],
)

[
    pytest_test(name = name + "_test")
    for name in [
        "api",
        "dtypes",
        "internals",
        "linalg",
        "open_sizes",
        "parsers",
        "pytrees",
        "refusals",
        "weights",
    ]
]

pytest_test(
    name = "cli_test",
    data = ["//jax_to_ir:tool_with_tensorflow"],
)

pytest_test(
    name = "parity_test",
    data = ["//jax_to_ir:parity"],
)

pytest_test(
    name = "runner_test",
    data = [
        "//cc_consumer:example",
        "//models:prog.py",
    ],
)

pytest_test(
    name = "networks_test",
    data = [
        "//models/networks:flax_hlo",
        "//models/networks:flax_model.py",
        "//models/networks:train",
        "//models/networks:training.py",
        "@networks_packages",
    ],
)
