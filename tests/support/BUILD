load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//tests:__subpackages__"])

exports_files(
    [
        "marks.py",
        "progress.py",
        "refused_by_xla.py",
    ],
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "batch_runner",
    srcs = ["batch_runner.cc"],
    deps = [
        "//cc_consumer/formats",
        "//cc_consumer/runner:program_tool",
    ],
)

filegroup(
    name = "driver",
    srcs = [
        "cross.py",
        "driver.py",
        "marks.py",
        "progress.py",
    ],
    data = [
        ":batch_runner",
        "//cc_consumer:hlo_runner",
        "//cc_consumer:xla_tool",
        "//cc_consumer/native:headers",
        "//cc_consumer/runner:main_headers",
        "//tests/native:library_runner",
        "@rules_jax_ffi//:ffi_headers",
        "@rules_jax_native",
        "@rules_jax_tensorflow",
    ],
)

cc_library(
    name = "results",
    testonly = True,
    hdrs = ["results.h"],
    deps = ["@googletest//:gtest"],
)

cc_library(
    name = "real_time",
    testonly = True,
    srcs = ["real_time.cc"],
    hdrs = ["real_time.h"],
    linkstatic = True,
    deps = ["@googletest//:gtest"],
)
