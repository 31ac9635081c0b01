load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_testonly = True)

cc_library(
    name = "probe_library",
    srcs = ["probe_library.cc"],
    hdrs = ["probe_library.h"],
)

cc_library(
    name = "probe_registration",
    srcs = ["probe_registration.cc"],
    deps = [":probe_library"],
    alwayslink = True,
)

cc_binary(
    name = "probe",
    srcs = ["probe.cc"],
    deps = [
        ":probe_library",
        ":probe_registration",
    ] + select({
        "//bazel/private/toolchains:cortex_m4": ["//bazel/emulator/mps2_an386"],
        "//conditions:default": [],
    }),
)
