load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel/private/cc:runtime_libraries.bzl", "runtime_libraries")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "c_api",
    hdrs = ["c_api.h"],
)

cc_library(
    name = "undeclared",
    hdrs = ["undeclared.h"],
    deps = ["@rules_jax_xla//:xla"],
)

filegroup(
    name = "sources",
    srcs = glob([
        "**/*.cc",
        "**/*.h",
    ]),
)

# unit.cc includes these.
cc_library(
    name = "parts",
    textual_hdrs = [":sources"],
)

# Built only through :runtime, in the one configuration that it chooses.
cc_binary(
    name = "librules_jax_xla.so",
    srcs = ["unit.cc"],
    copts = [
        "-std=c++17",
        "-O1",
        "-w",
    ],
    linkopts = ["-Wl,--no-undefined"],
    linkshared = True,
    tags = ["manual"],
    deps = [
        ":c_api",
        ":parts",
        "//cc_consumer:huge_pages",
        "//cc_consumer/lapack",
        "//cc_consumer/native:bit_packing",
        "//cc_consumer/native:summation",
        "@rules_jax_xla//:xla",
    ],
)

runtime_libraries(
    name = "runtime",
    libraries = [
        ":librules_jax_xla.so",
        "@rules_jax_xla//:shared_libraries",
    ],
)

exports_files(
    ["c_api.h"],
    visibility = ["//tests:__subpackages__"],
)
