load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:copts.bzl", "COPTS")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "custom_calls",
    srcs = ["custom_calls.cc"],
    hdrs = ["custom_calls.h"],
    copts = COPTS,
    deps = [
        "//cc_consumer:program",
        "//cc_consumer/formats",
    ],
)

cc_library(
    name = "runner",
    srcs = [
        "benchmark.cc",
        "benchmark.h",
        "inputs.cc",
        "inputs.h",
        "options.cc",
        "options.h",
        "outputs.cc",
        "outputs.h",
        "runner.cc",
    ],
    hdrs = ["runner.h"],
    copts = COPTS,
    deps = [
        ":custom_calls",
        "//cc_consumer:program",
        "//cc_consumer/formats",
    ],
)
