load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel/private:targets.bzl", "PLATFORMS")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//tests/support:pytest.bzl", "pytest_test")
load(":cross_kit.bzl", "cross_kit")

# All here fetches a cross toolchain, so it has the tag `manual`.
package(default_visibility = ["//tests:__subpackages__"])

cc_library(
    name = "raw_runner",
    srcs = ["raw_runner.cc"],
    copts = COPTS,
    tags = ["manual"],
    deps = [
        "//cc_consumer/native:checks",
        "//cc_consumer/native:methods",
    ],
    alwayslink = True,
)

MORE_LIBRARIES = {
    "cortex_m4": ["//bazel/emulator/mps2_an386"],
    "linux_aarch64": ["//cc_consumer/native/hosted:pool"],
    "wasm32": [],
}

[
    cross_kit(
        name = platform,
        libraries = [
            ":raw_runner",
            "//cc_consumer/native:checks",
            "//cc_consumer/native:runtime",
            "//cc_consumer/native:microkernels_" + PLATFORMS[platform]["microkernels"],
        ] + more,
        tags = ["manual"],
    )
    for platform, more in MORE_LIBRARIES.items()
]

pytest_test(
    name = "operations_test",
    data = [
        ":linux_aarch64",
        "@ode_packages",
    ],
    extended = "operations_extended_test",
    extended_data = [
        ":cortex_m4",
        ":wasm32",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "harnesses_test",
    data = list(MORE_LIBRARIES) + ["//tests/conformance:harnesses.py"],
    tags = ["manual"],
)
