# The freestanding core of the runtime. It needs only memcpy and the like, and a few functions of
# libm. What needs more is in hosted/. Each library is an archive, so a binary gets only the objects
# that it calls.
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load(":copts.bzl", "RUNTIME_COPTS")
load(":microkernels.bzl", "INSTRUCTION_SETS", "microkernel_library")

package(default_visibility = [
    "//bazel/private/rules:__pkg__",
    "//cc_consumer:__subpackages__",
    "//tests:__subpackages__",
])

exports_files([
    "array.h",
    "c_interface.h",
    "instance.h",
    "library.h",
    "loading.h",
    "parameters.h",
    "pool.h",
    "print.h",
])

# The XLA library uses these too, so an edit to one recompiles it.
exports_files(
    [
        "kernels/bit_packing.cc",
        "kernels/bit_packing.h",
    ],
    visibility = ["//cc_consumer/xla:__pkg__"],
)

KERNEL_SOURCES = glob(
    [
        "arch/*/*.cc",
        "kernels/*.cc",
        "kernels/factorizations/*",
        "kernels/spectral/*",
    ],
    exclude = ["kernels/bit_packing.cc"],
)

# What a generated library needs with either backend.
cc_library(
    name = "library",
    srcs = ["library.cc"],
    hdrs = [
        "array.h",
        "library.h",
        "overlaps.h",
        "pool.h",
    ],
    copts = COPTS + ["-O2"],
    linkstatic = True,
    deps = [
        ":arch",
        ":shared_constants",
    ],
)

# It has state, so neither :library nor :runtime may depend on it.
cc_library(
    name = "message",
    srcs = ["message.cc"],
    hdrs = ["message.h"],
    copts = COPTS + ["-O2"],
    linkstatic = True,
    deps = [":arch"],
)

# What a library with `programs` needs besides. Where there is a heap, loaded weights use it.
cc_library(
    name = "methods",
    srcs = glob(["methods/*.cc"]),
    hdrs = glob(["methods/*.h"]) + [
        "c_interface.h",
        "instance.h",
        "loading.h",
        "parameters.h",
    ],
    copts = COPTS + ["-O2"],
    linkstatic = True,
    deps = [
        ":library",
        ":message",
        "//cc_consumer:result",
    ],
)

cc_library(
    name = "checks",
    srcs = [
        "checks.cc",
        "float_text.cc",
        "float_text.h",
        "print.cc",
    ],
    hdrs = [
        "checks.h",
        "print.h",
    ],
    copts = COPTS + ["-Os"],
    linkstatic = True,
    deps = [":message"],
)

# For //cc_consumer:sources.
filegroup(
    name = "checks_sources",
    srcs = glob([
        "arch/**/*.h",
        "checks.*",
        "float_text.*",
        "message.*",
        "print.*",
    ]),
)

cc_library(
    name = "runtime",
    srcs = KERNEL_SOURCES,
    hdrs = ["runtime.h"],
    copts = RUNTIME_COPTS,
    linkstatic = True,
    deps = [
        ":arch",
        ":bit_packing",
        ":kernel_headers",
        ":library",
    ],
)

[
    microkernel_library(
        name = "microkernels_" + instruction_set,
        instruction_set = instruction_set,
    )
    for instruction_set in INSTRUCTION_SETS
]

filegroup(
    name = "microkernel_sources",
    srcs = glob(["kernels/microkernels/*"]),
)

cc_library(
    name = "kernel_headers",
    hdrs = glob(["kernels/*.h"]),
    deps = [
        ":arch",
        ":shared_constants",
    ],
)

cc_library(
    name = "arch",
    hdrs = glob(["arch/**/*.h"]),
)

cc_library(
    name = "shared_constants",
    hdrs = ["//cc_consumer/native/shared:constants.h"],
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

# For tests that compile generated sources, or the runtime under a sanitizer.

filegroup(
    name = "headers",
    srcs = glob([
        "*.h",
        "arch/**/*.h",
        "kernels/*.h",
        "methods/*.h",
    ]) + [
        "//cc_consumer:result.h",
        "//cc_consumer/native/hosted:headers",
        "//cc_consumer/native/shared:constants.h",
    ],
    visibility = [
        "//benchmarks:__pkg__",
        "//tests:__subpackages__",
    ],
)

filegroup(
    name = "methods_sources",
    srcs = glob(["methods/*.cc"]),
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "sources",
    srcs = KERNEL_SOURCES + [
        "kernels/bit_packing.cc",
        "library.cc",
    ],
    visibility = ["//tests:__subpackages__"],
)
