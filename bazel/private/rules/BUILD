load("//bazel/private:targets.bzl", "XLA_PLATFORM")
load("//bazel/private/platforms:host.bzl", "HOST_HAS_XLA")
load("//bazel/private/platforms:platforms.bzl", "on_platforms")
load(":jax_program.bzl", "for_native_setting")

filegroup(
    name = "sources",
    srcs = glob(["*.bzl"]),
    visibility = ["//tests:__subpackages__"],
)

for_native_setting(
    name = "for_native",
    build_setting_default = False,
    visibility = ["//visibility:public"],
)

config_setting(
    name = "is_for_native",
    flag_values = {":for_native": "True"},
    visibility = ["//visibility:public"],
)

# For jax_parity_test. It is empty where XLA does not run.
filegroup(
    name = "program_runner",
    srcs = on_platforms(
        ["//cc_consumer:hlo_runner"] if HOST_HAS_XLA else [],
        platform = XLA_PLATFORM,
    ),
    tags = ["manual"],
)
