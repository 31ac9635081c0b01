load(":cross_toolchains.bzl", "CROSS_TOOLCHAINS")
load(":emulator.bzl", "emulator")

package(default_visibility = ["//visibility:public"])

[
    config_setting(
        name = platform,
        constraint_values = entry.constraints,
    )
    for platform, entry in CROSS_TOOLCHAINS.items()
]

config_setting(
    name = "linux_x86_64",
    constraint_values = [
        "@platforms//cpu:x86_64",
        "@platforms//os:linux",
    ],
)

# `emulator BINARY ARGS...` runs a binary of the target platform on the build host.
emulator(
    name = "emulator",
    data = select({
        ":wasm32": ["emulators/wasi.cjs"],
        "//conditions:default": [],
    }),
    installation = select({
        ":linux_aarch64": "@rules_jax_qemu_aarch64//:prefix",
        ":wasm32": "@rules_jax_node//:prefix",
        "//conditions:default": None,
    }),
    script = select({
        ":cortex_m4": "emulators/cortex_m4.sh",
        ":linux_aarch64": "emulators/linux_aarch64.sh",
        ":linux_x86_64": "emulators/host.sh",
        ":wasm32": "emulators/wasm32.sh",
        "//conditions:default": "emulators/none.sh",
    }),
)
