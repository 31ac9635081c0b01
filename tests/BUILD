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
        "cache",
        "damage",
        "dtypes",
        "internals",
        "linalg",
        "open_sizes",
        "parsers",
        "pytrees",
        "refusals",
        "weights",
        "worker",
    ]
]

pytest_test(
    name = "cli_test",
    data = ["//jax_to_ir:tool_with_tensorflow"],
)

pytest_test(
    name = "foreign_programs_test",
    data = ["@plugin_packages"],
)

pytest_test(
    name = "parity_test",
    data = ["//jax_to_ir:parity_tool"],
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

pytest_test(
    name = "intermediates_test",
    data = [
        "//tests/native:accumulate_run",
        "//tests/native:accumulate_xla_run",
    ],
)

cc_binary(
    name = "old_plugin.so",
    srcs = ["old_plugin.cc"],
    linkshared = True,
    deps = ["@rules_jax_xla//:pjrt"],
)

pytest_test(
    name = "plugin_test",
    data = [
        ":old_plugin.so",
        "@plugin_packages",
    ],
)

# Needs an NVIDIA GPU, its driver and the CUDA 13 libraries.
pytest_test(
    name = "gpu_test",
    data = [
        ":old_plugin.so",
        "@cuda_plugin_packages",
    ],
    hermetic = False,
    source = "plugin_test.py",
    tags = [
        "local",
        "manual",
    ],
)

pytest_test(
    name = "docs_test",
    data = [
        "//:build_defs.bzl",
        "//:docs/reference.md",
        "//bazel:oldest_and_newest_jax",
        "//bazel/private:providers.bzl",
        "//bazel/private/rules:sources",
        "//tools:reference.py",
    ],
)
