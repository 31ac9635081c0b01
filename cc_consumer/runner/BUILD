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

# For //cc_consumer:debugger.
filegroup(
    name = "program_tool_sources",
    srcs = glob(
        ["*"],
        exclude = [
            "BUILD",
            "class_tool.*",
            "custom_calls.cc",
            "debugger.*",
            "library_tool.cc",
            "linked_function.*",
            "process_wasi.cc",
        ],
    ),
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
        "options.cc",
        "outputs.cc",
        "outputs.h",
        "runner.cc",
        "trace.cc",
    ] + on_platforms(
        ["process_wasi.cc"],
        os = "wasi",
        otherwise = ["process_posix.cc"],
    ),
    hdrs = [
        "options.h",
        "process.h",
        "runner.h",
        "trace.h",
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
        "nan_watch.cc",
        "nan_watch.h",
        "program_tool.cc",
        "value_dump.cc",
        "value_dump.h",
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
        "class_tool.cc",
        "debugger.cc",
        "debugger.h",
        "library_tool.cc",
        "linked_function.cc",
        "linked_function.h",
    ],
    hdrs = [
        "class_tool.h",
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
        "class_tool.h",
        "library_tool.h",
    ],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "program_trace",
    srcs = ["program_trace.cc"],
    hdrs = [
        "intermediate.h",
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
