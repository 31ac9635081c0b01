load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load(":copts.bzl", "RUNTIME_COPTS")

package(default_visibility = ["//visibility:public"])

exports_files([
    "array.h",
    "kernels/bit_packing.cc",
    "hosted/pool.cc",
    "pool.h",
    "shared_constants.h",
])

filegroup(
    name = "runtime_sources",
    srcs = [
        "arch/x86/bfloat16.cc",
        "kernels/blocking.h",
        "kernels/convolution.cc",
        "kernels/strided_copy.cc",
        "arch/x86/cpu.cc",
        "kernels/factorizations.cc",
        "hosted/ffi.cc",
        "kernels/fft.cc",
        "kernels/launch.cc",
        "kernels/microkernels.h",
        "hosted/openblas.cc",
        "kernels/parallel_for.h",
        "kernels/matmul.cc",
        "kernels/reduce.cc",
        "kernels/sort.cc",
        "kernels/scalars.h",
    ] + glob([
        "kernels/microkernels/*.h",
        "arch/x86/loops_*.cc",
    ]),
)

filegroup(
    name = "headers",
    srcs = [
        "hosted/ffi.h",
        "library.h",
        "kernels/bit_packing.h",
        "kernels/xla_abi.h",
        "pool.h",
        "runtime.h",
    ],
)

cc_library(
    name = "library",
    srcs = [
        "library.cc",
        "hosted/pool.cc",
        "hosted/weights.cc",
    ],
    hdrs = [
        "array.h",
        "library.h",
        "pool.h",
    ],
    copts = COPTS + ["-O2"],
    linkopts = ["-pthread"],
    linkstatic = True,
    deps = ["//cc_consumer/formats"],
)

cc_library(
    name = "summation",
    hdrs = ["kernels/summation.h"],
    deps = [":shared_constants"],
)

cc_library(
    name = "shared_constants",
    hdrs = ["shared_constants.h"],
)

cc_library(
    name = "xla_abi",
    hdrs = ["kernels/xla_abi.h"],
)

cc_library(
    name = "bit_packing",
    srcs = ["kernels/bit_packing.cc"],
    hdrs = ["kernels/bit_packing.h"],
    copts = COPTS + ["-O2"],
    linkstatic = True,
)

# An archive, so that a binary gets only the operations that it calls.
cc_library(
    name = "runtime",
    srcs = [":runtime_sources"],
    hdrs = [
        "hosted/ffi.h",
        "runtime.h",
    ],
    copts = RUNTIME_COPTS,
    linkstatic = True,
    deps = [
        ":bit_packing",
        ":library",
        ":shared_constants",
        ":summation",
        ":xla_abi",
        "//cc_consumer:ffi",
        "//cc_consumer:runfiles",
        "//cc_consumer/lapack",
    ],
)

cc_library(
    name = "embedded_program",
    srcs = ["hosted/embedded_program.cc"],
    hdrs = ["hosted/embedded_program.h"],
    copts = COPTS,
    deps = [
        ":library",
        "//cc_consumer:program",
    ],
)
