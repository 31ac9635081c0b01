load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//:build_defs.bzl", "jax_to_ir")
load("//bazel/private:copts.bzl", "COPTS")

[
    jax_to_ir(
        name = "accumulate_" + format.lower(),
        srcs = ["functions.py"],
        fn = "tests.cc.functions.accumulate",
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
        fn = "tests.cc.functions.scale_rows",
        format = format,
        input_shapes = {"x": "f32[n]"},
    )
    for format in [
        "STABLEHLO",
        "TF",
    ]
]

cc_library(
    name = "check",
    hdrs = ["check.h"],
    visibility = ["//tests:__subpackages__"],
)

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
        ":check",
        "//cc_consumer:program",
        "//models/custom_call:rms_norm",
    ],
)

cc_test(
    name = "cache_test",
    size = "small",
    srcs = ["cache_test.cc"],
    copts = COPTS + ["-Werror"],
    deps = [
        ":check",
        "//cc_consumer:program",
        "//cc_consumer/formats",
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

PLUGIN = "plugin_packages/site-packages/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"

[
    cc_test(
        name = "serving_%s_test" % name,
        size = "medium",
        srcs = [
            "sanitizer_options.cc",
            "serving_test.cc",
            "//cc_consumer:sources",
        ],
        args = [PLUGIN],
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
        deps = [
            ":check",
            "//cc_consumer:ffi",
            "//cc_consumer/xla:c_api",
            "@bazel_tools//tools/cpp/runfiles",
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
    srcs = ["serving_test.cc"],
    args = [
        PLUGIN,
        "1000000",
        "1000",
    ],
    data = SERVING_DATA,
    tags = ["manual"],
    deps = [
        ":check",
        "//cc_consumer:ffi",
        "//cc_consumer:program",
    ],
)
