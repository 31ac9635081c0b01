load("@rules_cc//cc:defs.bzl", "cc_library")
load("//:build_defs.bzl", "jax_parity_test", "jax_to_ir")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "rms_norm",
    srcs = ["rms_norm.cc"],
    hdrs = ["rms_norm.h"],
    # Also for the copy that the build loads, which --cxxopt does not reach.
    copts = ["-std=c++17"],
    deps = ["//cc_consumer:ffi"],
)

FORMATS = [
    "hlo",
    "stablehlo",
    "tf",
]

[
    jax_to_ir(
        name = "normalize_" + format,
        srcs = ["model.py"],
        cc_deps = [":rms_norm"],
        custom_calls = {"rms_norm": "RmsNorm"},
        fn = "models.custom_call.model.normalize",
        format = format.upper(),
        input_shapes = {"x": "f32[2,2]"},
    )
    for format in FORMATS
]

[
    jax_parity_test(
        name = "normalize_%s_test" % format,
        target = "normalize_" + format,
    )
    for format in FORMATS
]
