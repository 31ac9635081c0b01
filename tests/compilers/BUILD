# The C++ that users compile, under their compilers and flags.
load("@rules_cc//cc:defs.bzl", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_to_hlo")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//tests/support:pytest.bzl", "pytest_test")
load(":compiled_sources.bzl", "compiled_sources")
load(":rebuilt_binary.bzl", "rebuilt_binary")

cc_test(
    name = "numbers_test",
    size = "small",
    srcs = ["numbers_test.cc"],
    copts = COPTS + ["-O0"],
    deps = [
        "//cc_consumer/formats",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

jax_to_hlo(
    name = "denormal_hlo",
    srcs = ["functions.py"],
    fn = "tests.compilers.functions.denormal",
    input_shapes = {"x": "f32[2]"},
)

# Unoptimized and linked statically, so that its copies of inline functions replace any of ours.
cc_test(
    name = "fast_math_test",
    size = "small",
    srcs = ["fast_math_test.cc"],
    copts = [
        "-O0",
        "-ffast-math",
    ],
    data = [
        ":denormal_hlo",
        ":denormal_hlo.txt",
    ],
    linkopts = ["-ffast-math"],
    linkstatic = True,
    deps = [
        "//cc_consumer:program",
        "//cc_consumer/formats",
        "//cc_consumer/runner:program_tool",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

# The rest is for //tests:extended.

jax_to_hlo(
    name = "sensitive_hlo",
    srcs = ["functions.py"],
    fn = "tests.compilers.functions.sensitive",
    input_shapes = {
        "x": "f32[65536]",
        "a": "f32[64,64]",
        "z": "c64[3,3]",
    },
    tags = ["manual"],
)

jax_cc_library(
    name = "sensitive",
    program = ":sensitive_hlo",
    tags = ["manual"],
)

[
    rebuilt_binary(
        name = name,
        binary = binary,
        flags = [
            "-Ofast",
            "-ffast-math",
            "-Werror",
        ],
        tags = ["manual"],
    )
    for name, binary in {
        "ofast_hlo_runner": "//cc_consumer:hlo_runner",
        "ofast_sensitive_run": ":sensitive_run",
    }.items()
]

pytest_test(
    name = "ofast_test",
    data = [
        "functions.py",
        ":denormal_hlo.txt",
        ":ofast_hlo_runner",
        ":ofast_sensitive_run",
        ":sensitive_run",
    ],
    tags = ["manual"],
)

jax_cc_library(
    name = "affine",
    program = "//tests/native:affine_hlo",
    tags = ["manual"],
)

rebuilt_binary(
    name = "affine_run.wasm",
    binary = ":affine_run",
    platform = "wasm32",
    tags = ["manual"],
)

pytest_test(
    name = "wasm_runner_test",
    data = [":affine_run.wasm"],
    tags = ["manual"],
)

compiled_sources(
    name = "sources",
    tags = ["manual"],
    targets = [
        ":affine_run",
        ":sensitive_run",
        "//cc_consumer:example",
        "//cc_consumer:hlo_runner",
        "//cc_consumer/native:microkernels_x86_64_v2",
        "//cc_consumer/native:microkernels_x86_64_v3",
        "//cc_consumer/native:microkernels_x86_64_v4",
        "//cc_consumer/native:runtime",
        "//cc_consumer/native/hosted:custom_calls",
        "//cc_consumer/native/hosted:embedded_program",
        "//cc_consumer/native/hosted:weights",
        "//tests/classes:firmware",
        "//tests/classes:native_loaded_run",
        "//tests/classes:xla_loaded_run",
        "//tests/native:everything_threaded_run",
    ],
)

pytest_test(
    name = "matrix_test",
    timeout = "eternal",
    data = [
        ":sources",
        "@clang//:clang++",
        "@rules_jax_libraries//:header_files",
    ],
    tags = ["manual"],
)
