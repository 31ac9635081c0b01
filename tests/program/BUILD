load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//:build_defs.bzl", "jax_to_ir")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

exports_files(["linalg_test.py"])

[
    jax_to_ir(
        name = "accumulate_" + format.lower(),
        srcs = ["functions.py"],
        fn = "tests.program.functions.accumulate",
        format = format,
        input_shapes = {
            "step": "f32[3]",
            "state": "f32[3]",
        },
    )
    for format in [
        "HLO",
        "STABLEHLO",
        "TF",
    ]
]

[
    jax_to_ir(
        name = "scale_rows_" + format.lower(),
        srcs = ["functions.py"],
        fn = "tests.program.functions.scale_rows",
        format = format,
        input_shapes = {"x": "f32[n]"},
    )
    for format in [
        "STABLEHLO",
        "TF",
    ]
]

cc_test(
    name = "program_test",
    size = "small",
    srcs = ["program_test.cc"],
    copts = COPTS + ["-Werror"],
    data = [
        ":accumulate_hlo",
        ":accumulate_hlo.txt",
        ":accumulate_stablehlo",
        ":accumulate_tf",
        ":scale_rows_stablehlo",
        ":scale_rows_tf",
        "//models:fn_hlo",
        "//models:fn_stablehlo",
        "//models:fn_tf",
        "//models/custom_call:normalize_hlo",
        "//models/custom_call:normalize_stablehlo",
        "//models/custom_call:normalize_tf",
    ],
    deps = [
        "//cc_consumer:program",
        "//models/custom_call:rms_norm",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

jax_to_ir(
    name = "square_hlo",
    srcs = ["functions.py"],
    fn = "tests.program.functions.square",
    format = "HLO",
    input_shapes = {"x": "f32[512,512]"},
)

cc_test(
    name = "fork_test",
    size = "medium",
    srcs = ["fork_test.cc"],
    copts = COPTS + ["-Werror"],
    data = [
        ":scale_rows_tf",
        ":square_hlo",
    ],
    deps = [
        "//cc_consumer:program",
        "//cc_consumer/native/hosted:pool",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "plugin_options_test",
    size = "small",
    srcs = ["plugin_options_test.cc"],
    copts = COPTS + ["-O0"],
    deps = [
        "//cc_consumer:program",
        "//tests/support:results",
        "@googletest//:gtest_main",
        "@rules_jax_xla//:pjrt",
    ],
)

cc_test(
    name = "cache_logic_test",
    size = "small",
    srcs = ["cache_logic_test.cc"],
    copts = COPTS + ["-Werror"],
    deps = [
        "//cc_consumer:program",
        "//cc_consumer/formats",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

cc_binary(
    name = "inflate_runner",
    srcs = ["inflate_runner.cc"],
    copts = COPTS + ["-Werror"],
    deps = ["//cc_consumer/formats"],
)

pytest_test(
    name = "inflate_test",
    data = [":inflate_runner"],
)

cc_test(
    name = "runfiles_test",
    size = "small",
    srcs = ["runfiles_test.cc"],
    copts = COPTS + ["-O0"],
    deps = [
        "//cc_consumer:runfiles",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

SERVING_DATA = [
    ":accumulate_hlo",
    ":accumulate_stablehlo",
    ":scale_rows_stablehlo",
    "//cc_consumer:openblas",
    "//cc_consumer/xla:runtime",
    "//models/custom_call:normalize_hlo",
    "@plugin_packages",
]

cc_test(
    name = "serving_test",
    size = "small",
    srcs = [
        "serving.h",
        "serving_test.cc",
    ],
    copts = COPTS + ["-O0"],
    data = SERVING_DATA,
    deps = [
        "//cc_consumer:ffi",
        "//cc_consumer:program",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

[
    cc_test(
        name = "serving_%s_test" % name,
        size = "medium",
        srcs = [
            "sanitizer_options.cc",
            "serving.h",
            "serving_test.cc",
            "//cc_consumer:sources",
            "//cc_consumer/formats:openssl_sha256",
        ],
        copts = COPTS + [
            "-O0",
            "-fsanitize=" + sanitizer,
        ],
        data = SERVING_DATA,
        linkopts = [
            "-fsanitize=" + sanitizer,
            "-ldl",
            "-pthread",
        ],
        linkstatic = True,
        tags = ["manual"],
        deps = [
            "//cc_consumer:ffi",
            "//cc_consumer/xla:c_api",
            "//tests/support:results",
            "@googletest//:gtest_main",
            "@rules_jax_libraries//:headers",
            "@rules_jax_xla//:pjrt",
        ],
    )
    for name, sanitizer in {
        "asan": "address",
        "tsan": "thread",
    }.items()
]

cc_binary(
    name = "soak",
    testonly = True,
    srcs = [
        "serving.h",
        "soak.cc",
    ],
    data = SERVING_DATA,
    tags = ["manual"],
    deps = [
        "//cc_consumer:ffi",
        "//cc_consumer:program",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

[
    pytest_test(name = name + "_test")
    for name in [
        "cache",
        "damage",
    ]
]

pytest_test(
    name = "dtypes_test",
    tags = ["manual"],
)

pytest_test(
    name = "linalg_test",
    extended = "linalg_extended_test",
    tags = ["manual"],
)

pytest_test(
    name = "foreign_programs_test",
    data = ["@plugin_packages"],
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

[
    cc_binary(
        name = name + ".so",
        srcs = [name + ".cc"],
        linkshared = True,
        deps = ["@rules_jax_xla//:pjrt"],
    )
    for name in [
        "gpu_like_plugin",
        "old_plugin",
    ]
]

pytest_test(
    name = "plugin_test",
    data = [
        ":gpu_like_plugin.so",
        ":old_plugin.so",
        "@plugin_packages",
    ],
)

# Needs an NVIDIA GPU, its driver and the CUDA 13 libraries.
pytest_test(
    name = "gpu_test",
    data = [
        ":gpu_like_plugin.so",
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
