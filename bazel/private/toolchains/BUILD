load("//bazel/private/platforms:host.bzl", "HOST_PLATFORM")
load(":emulator.bzl", "emulator")

HOST = "//bazel/private/platforms:" + HOST_PLATFORM

# `emulator BINARY ARGS...` runs a binary of the target platform on the build host.
emulator(
    name = "emulator",
    data = select({
        "//bazel/private/platforms:wasm32": ["emulators/wasi.cjs"],
        "//conditions:default": [],
    }),
    installation = select({
        "//bazel/private/platforms:linux_aarch64": "@rules_jax_qemu_aarch64//:prefix",
        "//bazel/private/platforms:wasm32": "@rules_jax_node//:prefix",
        "//conditions:default": None,
    } | {HOST: None}),
    script = select({
        "//bazel/private/platforms:cortex_m4": "emulators/cortex_m4.sh",
        "//bazel/private/platforms:linux_aarch64": "emulators/linux_aarch64.sh",
        "//bazel/private/platforms:wasm32": "emulators/wasm32.sh",
        "//conditions:default": "emulators/none.sh",
    } | {HOST: "emulators/host.sh"}),
    visibility = ["//:__subpackages__"],
)
