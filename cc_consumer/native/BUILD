load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:copts.bzl", "COPTS")

package(default_visibility = ["//visibility:public"])

exports_files([
    "array.h",
    "pool.cc",
    "pool.h",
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
        "packing.h",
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

exports_files(["packing.cc"])

cc_library(
    name = "packing",
    srcs = ["packing.cc"],
    hdrs = ["packing.h"],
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
    copts = COPTS + [
        "-O2",
        "-ftree-vectorize",
        "-ffp-contract=fast",
        "-fno-fast-math",
    ],
    linkstatic = True,
    deps = [
        ":library",
        ":packing",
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
