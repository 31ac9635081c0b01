load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo", "jax_tune")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//cc_consumer/native:copts.bzl", "RUNTIME_COPTS")
load("//cc_consumer/native:microkernels.bzl", "INSTRUCTION_SETS", "microkernel_library")
load("//tests/support:pytest.bzl", "pytest_test")
load(":objects.bzl", "objects")

package(default_visibility = ["//tests:__subpackages__"])

exports_files(["functions.py"])

# A library that these load finds the runtime and libm in them.
RUNNER_LINKOPTS = [
    "-rdynamic",
    "-Wl,--no-gc-sections",
    "-Wl,--no-as-needed",
    "-lm",
]

RUNNER_DEPS = [
    "//cc_consumer:ffi",
    "//cc_consumer:runfiles",
    "//cc_consumer/lapack",
    "//cc_consumer/native:message",
    "//cc_consumer/runner:library_tool",
]

objects(
    name = "core_objects",
    libraries = [
        "//cc_consumer/native:bit_packing",
        "//cc_consumer/native:library",
        "//cc_consumer/native:runtime",
    ] + ["//cc_consumer/native:microkernels_" + name for name in INSTRUCTION_SETS],
)

objects(
    name = "class_objects",
    libraries = [
        "//cc_consumer/native:checks",
        "//cc_consumer/native:methods",
        "//cc_consumer/native/hosted:weights",
    ],
)

objects(
    name = "hosted_objects",
    libraries = [
        "//cc_consumer/native/hosted:ffi",
        "//cc_consumer/native/hosted:openblas",
    ],
)

cc_binary(
    name = "library_runner",
    srcs = [
        "library_runner.cc",
        ":class_objects",
        ":core_objects",
        ":hosted_objects",
    ],
    linkopts = RUNNER_LINKOPTS,
    deps = RUNNER_DEPS,
)

SANITIZERS = [
    "-O1",  # With -O2, the instrumented microkernels take four times as long to compile.
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
]

SANITIZED_INSTRUCTION_SETS = [
    "portable",
    "x86_64_v2",
    "x86_64_v3",
    "x86_64_v4",
]

[
    microkernel_library(
        name = "sanitized_" + name,
        copts = SANITIZERS,
        instruction_set = name,
        tags = ["manual"],
        alwayslink = True,
    )
    for name in SANITIZED_INSTRUCTION_SETS
]

cc_binary(
    name = "sanitized_runner",
    srcs = [
        "library_runner.cc",
        ":class_objects",
        "//cc_consumer/native:headers",
        "//cc_consumer/native:sources",
        "//cc_consumer/native/hosted:ffi.cc",
        "//cc_consumer/native/hosted:openblas.cc",
    ],
    copts = RUNTIME_COPTS + SANITIZERS,
    linkopts = RUNNER_LINKOPTS + SANITIZERS,
    tags = ["manual"],
    deps = ["sanitized_" + name for name in SANITIZED_INSTRUCTION_SETS] + RUNNER_DEPS,
)

jax_to_hlo(
    name = "everything_hlo",
    srcs = ["functions.py"],
    fn = "tests.native.functions.everything",
    input_shapes = {
        "a": "f32[200,200]",
        "key": "key<fry>[]",
    },
)

jax_to_hlo(
    name = "accumulate_hlo",
    srcs = ["functions.py"],
    fn = "tests.native.functions.accumulate",
    input_shapes = {
        "step": "f32[3]",
        "state": "f32[3]",
    },
)

py_tool(
    name = "write_weights",
    data = [
        "write_weights.py",
        "@test_packages",
    ],
    module = "tests.native.write_weights",
)

genrule(
    name = "weights",
    outs = ["affine.safetensors"],
    cmd = "$(execpath :write_weights) $@",
    tools = [":write_weights"],
)

jax_to_hlo(
    name = "affine_hlo",
    srcs = ["functions.py"],
    embed_weights = False,
    fn = "tests.native.functions.affine",
    input_shapes = {"x": "f32[3]"},
    weights = {"params": "affine.safetensors"},
)

jax_to_hlo(
    name = "affine_of_each_hlo",
    srcs = ["functions.py"],
    embed_weights = False,
    fn = "tests.native.functions.affine_of_each",
    input_shapes = {"xs": ["f32[3]"] * 40},
    weights = {"params": "affine.safetensors"},
)

jax_cc_library(
    name = "affine_of_each",
    program = ":affine_of_each_hlo",
)

# Name: (program, class, backend, level of x86-64).
LIBRARIES = {
    "accumulate": ("accumulate_hlo", None, "native", "v3"),
    "accumulate_v2": ("accumulate_hlo", "v2::Accumulate", "native", "v2"),
    "accumulate_v4": ("accumulate_hlo", "v4::Accumulate", "native", "v4"),
    "accumulate_xla": ("accumulate_hlo", "xla_backend::Accumulate", "xla", "v3"),
    "affine": ("affine_hlo", None, "native", "v3"),
    "affine_xla": ("affine_hlo", None, "xla", "v3"),
    "bert": ("//models/bert:small_hlo", None, "native", "v3"),
    "everything": ("everything_hlo", None, "native", "v3"),
    "normalize": ("//models/custom_call:normalize_hlo", None, "native", "v3"),
    "normalize_xla": ("//models/custom_call:normalize_hlo", None, "xla", "v3"),
    "training": ("//models/networks:step", None, "native", "v3"),
}

[
    jax_cc_library(
        name = name,
        backend = backend,
        class_name = class_name,
        cpu = "x86-64-" + level,
        program = program,
    )
    for name, (program, class_name, backend, level) in LIBRARIES.items()
]

[
    jax_parity_test(
        name = name + "_test",
        target = name,
    )
    for name in LIBRARIES
    if not name.startswith("accumulate")
]

jax_cc_library(
    name = "everything_threaded",
    program = "everything_hlo",
    threads = 2,
)

jax_parity_test(
    name = "everything_threaded_test",
    target = "everything_threaded",
)

jax_to_hlo(
    name = "normalized_layer_hlo",
    srcs = ["functions.py"],
    cc_deps = ["//models/custom_call:rms_norm"],
    custom_calls = {"rms_norm": "RmsNorm"},
    fn = "tests.native.functions.normalized_layer",
    input_shapes = {"x": "f32[2,2]"},
)

jax_cc_library(
    name = "normalized_layer",
    program = ":normalized_layer_hlo",
)

jax_tune(
    name = "normalize_tune",
    target = ":normalized_layer",
)

[
    cc_test(
        name = name,
        size = "small",
        srcs = [
            "pool_test.cc",
            "//cc_consumer/native:pool.h",
            "//cc_consumer/native/hosted:pool.cc",
            "//cc_consumer/native/os:os.h",
            "//cc_consumer/native/os:" + os,
        ],
        copts = ["-fsanitize=thread"],
        linkopts = ["-fsanitize=thread"],
        deps = [
            "//cc_consumer/native:arch",
            "@googletest//:gtest_main",
        ],
    )
    for name, os in {
        "pool_test": "linux.cc",
        "posix_pool_test": "posix.cc",
    }.items()
]

pytest_test(name = "accuracy_test")

pytest_test(name = "long_programs_test")

[
    pytest_test(
        name = name + "_test",
        data = [
            "instruction_sets.py",
            ":sanitized_runner",
        ],
        tags = ["manual"],
    )
    for name in [
        "attention",
        "batches",
        "fusion",
        "linear_algebra",
        "matmul",
        "straight_line",
    ]
]

pytest_test(
    name = "tuning_test",
    data = [
        ":normalize_tune",
        "//tests/stored:profile_format1.json",
    ],
)

cc_test(
    name = "library_test",
    size = "small",
    srcs = ["library_test.cc"],
    copts = COPTS + ["-Werror"],
    data = ["affine.safetensors"],
    deps = [
        ":accumulate",
        ":accumulate_v2",
        ":accumulate_v4",
        ":accumulate_xla",
        ":affine",
        ":affine_of_each",
        ":everything",
        ":everything_threaded",
        ":normalize",
        "//cc_consumer:runfiles",
        "//cc_consumer/native:library",
        "//tests/support:real_time",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

pytest_test(
    name = "operations_test",
    data = [
        ":sanitized_runner",
        "//models:rollout_run",
        "//tests/program:linalg_test.py",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "least_squares_test",
    extended = "least_squares_extended_test",
    tags = ["manual"],
)

pytest_test(
    name = "spectral_test",
    data = [":sanitized_runner"],
    extended = "spectral_extended_test",
    tags = ["manual"],
)

py_tool(
    name = "spectral_signs",
    data = [
        "spectral_signs.py",
        "//tests/support:driver",
    ],
    module = "tests.native.spectral_signs",
    tags = ["manual"],
)

pytest_test(
    name = "header_test",
    data = ["@clang//:clang++"],
    tags = ["manual"],
)

pytest_test(
    name = "spellings_test",
    data = [
        ":sanitized_runner",
        "//tests/differential:fuzzer",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "routes_test",
    data = [
        ":sanitized_runner",
        "//tests/differential:judge.py",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "stacks_test",
    data = [
        ":sanitized_runner",
        "//models/llama:model.py",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "gradients_test",
    data = [
        "instruction_sets.py",
        ":sanitized_runner",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "large_arrays_test",
    tags = ["manual"],
)

pytest_test(name = "simplify_test")
