# For --platforms. Any platform with the same constraints works as well as these.

package(default_visibility = ["//visibility:public"])

platform(
    name = "linux_x86_64",
    constraint_values = [
        "@platforms//cpu:x86_64",
        "@platforms//os:linux",
    ],
)

platform(
    name = "linux_aarch64",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:linux",
    ],
)

platform(
    name = "macos_arm64",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:macos",
    ],
)

platform(
    name = "wasm32",
    constraint_values = [
        "@platforms//cpu:wasm32",
        "@platforms//os:wasi",
    ],
)

# With its single-precision FPU (fpv4-sp-d16) and the hard-float calling convention.
platform(
    name = "cortex_m4",
    constraint_values = [
        "@platforms//cpu:armv7e-mf",
        "@platforms//os:none",
    ],
)
