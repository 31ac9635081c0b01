load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")

cc_library(
    name = "lapack",
    srcs = [
        "call.h",
        "factorizations.h",
        "lapack.cc",
        "spectral.h",
    ],
    hdrs = ["lapack.h"],
    copts = COPTS + ["-O1"],
    linkopts = ["-ldl"],
    visibility = ["//:__subpackages__"],
    deps = ["@rules_jax_ffi//:ffi"],
)

# The XLA library has its own copy, which the pinned compiler builds.
filegroup(
    name = "sources",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//cc_consumer/xla:__pkg__"],
)

exports_files(
    ["lapack.h"],
    visibility = ["//cc_consumer/xla:__pkg__"],
)
