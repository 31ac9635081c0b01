# The Cortex-M4 board that //bazel/emulator runs. A cc_binary depends on one of these libraries.

load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

_CORTEX_M4 = [
    "@platforms//cpu:armv7e-mf",
    "@platforms//os:none",
]

# Calls main(argc, argv) and reports its status. There is no heap and no stdio: a program that
# uses either does not link. semihosting.h reads and writes the host's files.
cc_library(
    name = "startup",
    srcs = [
        "semihosting.cc",
        "startup.cc",
    ],
    hdrs = ["semihosting.h"],
    additional_linker_inputs = ["memory.ld"],
    linkopts = [
        "-nostartfiles",
        "-T$(location memory.ld)",
    ],
    target_compatible_with = _CORTEX_M4,
    alwayslink = True,
)

# The same, with a heap and with stdio on the host's files.
cc_library(
    name = "mps2_an386",
    srcs = ["c_library.cc"],
    linkopts = ["-specs=rdimon.specs"],
    target_compatible_with = _CORTEX_M4,
    deps = [":startup"],
    alwayslink = True,
)
