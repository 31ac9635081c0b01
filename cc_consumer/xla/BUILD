load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:runtime_libraries.bzl", "runtime_libraries")

package(default_visibility = ["//cc_consumer:__subpackages__"])

cc_library(
    name = "c_api",
    hdrs = ["c_api.h"],
)

# Built only through :runtime, in the one configuration that it chooses.
cc_binary(
    name = "librules_jax_xla.so",
    srcs = [
        "ahead_of_time.cc",
        "c_api.cc",
        "executable.h",
        "graphdef.cc",
        "hlo.cc",
        "hlo.h",
        "local_client.cc",
        "specialize.cc",
        "specialize.h",
        "undeclared.h",
    ],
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
        "//cc_consumer/lapack",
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
