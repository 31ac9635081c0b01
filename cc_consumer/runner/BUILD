load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/platforms:platforms.bzl", "on_platforms")

package(default_visibility = ["//:__subpackages__"])

exports_files(
    [
        "custom_calls.cc",
        "custom_calls.h",
    ],
    visibility = ["//cc_consumer:__pkg__"],
)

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
        "nan_watch.cc",
        "observer.cc",
        "options.cc",
        "outputs.cc",
        "outputs.h",
        "runner.cc",
        "trace.cc",
        "value_dump.cc",
    ] + on_platforms(
        ["process_wasi.cc"],
        os = "wasi",
        otherwise = ["process_posix.cc"],
    ),
    hdrs = [
        "intermediate.h",
        "nan_watch.h",
        "observer.h",
        "options.h",
        "process.h",
        "runner.h",
        "trace.h",
        "value_dump.h",
    ],
    copts = COPTS,
    deps = [
        "//cc_consumer:plugin_options",
        "//cc_consumer/formats",
    ],
)

cc_library(
    name = "program_tool",
    srcs = [
        "intermediates.cc",
        "intermediates.h",
        "program_tool.cc",
    ],
    hdrs = ["program_tool.h"],
    copts = COPTS,
    deps = [
        ":custom_calls",
        ":program_trace",
        ":runner",
        "//cc_consumer:program",
    ],
)

# This and the next are public because jax_cc_library's NAME_run depends on them.
cc_library(
    name = "library_tool",
    srcs = [
        "debugger.cc",
        "debugger.h",
        "library_sizes.cc",
        "library_sizes.h",
        "library_tool.cc",
    ],
    hdrs = [
        "library_tool.h",
        "library_trace.h",
    ],
    copts = COPTS,
    visibility = ["//visibility:public"],
    deps = [
        ":runner",
        "//cc_consumer/native:library",
        "//cc_consumer/native:methods",
        "//cc_consumer/native/hosted:weights",
    ] + on_platforms(
        ["//cc_consumer/native/hosted:pool"],
        has_threads = True,
    ),
)

# What a generated `main` includes.
filegroup(
    name = "main_headers",
    srcs = [
        "library_tool.h",
    ],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "program_trace",
    srcs = ["program_trace.cc"],
    hdrs = [
        "program_trace.h",
    ],
    copts = COPTS,
    visibility = ["//visibility:public"],
    deps = [
        ":library_tool",
        "//cc_consumer:program",
        "//cc_consumer/native:message",
    ],
)
