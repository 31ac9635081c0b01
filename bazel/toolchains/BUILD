# The pinned C++ toolchains for aarch64 Linux, WebAssembly and Cortex-M4. To use them, call
# register_toolchains("@rules_jax//bazel/toolchains:all"). Each is fetched when a build first uses it.

load("//bazel/private/toolchains:cross_toolchains.bzl", "CROSS_TOOLCHAINS", "toolchain_repository_name")

package(default_visibility = ["//visibility:public"])

[
    toolchain(
        name = platform,
        exec_compatible_with = [
            "@platforms//cpu:x86_64",
            "@platforms//os:linux",
        ],
        target_compatible_with = entry.constraints,
        toolchain = "@%s//:cc_toolchain" % toolchain_repository_name(platform),
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
    for platform, entry in CROSS_TOOLCHAINS.items()
]
