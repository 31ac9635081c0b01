load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load(":copts.bzl", "RUNTIME_COPTS")

package(default_visibility = ["//visibility:public"])

exports_files([
    "array.h",
    "kernels/bit_packing.cc",
    "pool.cc",
    "pool.h",
    "shared_constants.h",
])

filegroup(
    name = "runtime_sources",
    srcs = [
        "bfloat16.cc",
        "blocks.h",
        "convolutions.cc",
        "copy.cc",
        "cpu.cc",
        "factorizations.cc",
        "ffi.cc",
        "fft.cc",
        "launch.cc",
        "loops.h",
        "openblas.cc",
        "parallel.h",
        "products.cc",
        "reductions.cc",
        "sort.cc",
        "types.h",
    ] + glob([
        "*.inc",
        "loops_*.cc",
    ]),
)

filegroup(
    name = "headers",
    srcs = [
        "ffi.h",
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
        "pool.cc",
        "weights.cc",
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
        "ffi.h",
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
    srcs = ["embedded_program.cc"],
    hdrs = ["embedded_program.h"],
    copts = COPTS,
    deps = [
        ":library",
        "//cc_consumer:program",
    ],
)
