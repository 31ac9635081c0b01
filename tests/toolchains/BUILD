load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tests/support:pytest.bzl", "pytest_test")
load(":for_platform.bzl", "for_platform")

# All here is built for other platforms, which fetches their toolchains. So it has the tag `manual`.
package(
    default_testonly = True,
    default_visibility = ["//tests:__pkg__"],
)

BOARD = select({
    "//bazel/private/platforms:cortex_m4": ["//bazel/emulator/mps2_an386"],
    "//conditions:default": [],
})

cc_library(
    name = "probe_library",
    srcs = ["probe_library.cc"],
    hdrs = ["probe_library.h"],
    tags = ["manual"],
)

cc_library(
    name = "probe_registration",
    srcs = ["probe_registration.cc"],
    tags = ["manual"],
    deps = [":probe_library"],
    alwayslink = True,
)

cc_binary(
    name = "probe",
    srcs = ["probe.cc"],
    tags = ["manual"],
    deps = [
        ":probe_library",
        ":probe_registration",
    ] + BOARD,
)

cc_binary(
    name = "deep_stack",
    srcs = ["deep_stack.cc"],
    tags = ["manual"],
    deps = BOARD,
)

cc_binary(
    name = "libprobe.so",
    srcs = ["shared_library.cc"],
    linkshared = True,
    tags = ["manual"],
)

cc_binary(
    name = "uses_shared_library",
    srcs = ["uses_shared_library.cc"],
    tags = ["manual"],
)

cc_binary(
    name = "rollout_firmware",
    srcs = ["rollout_firmware.cc"],
    tags = ["manual"],
    deps = [
        "//bazel/emulator/mps2_an386:startup",
        "//models:rollout",
    ],
)

PROBES = [
    ":deep_stack",
    ":probe",
    "//tests/classes:firmware",
]

[
    for_platform(
        name = name,
        platform = platform,
        tags = ["manual"],
        targets = targets,
    )
    for name, (platform, targets) in {
        "cortex_m4": ("cortex_m4", PROBES),
        "firmware": (
            "cortex_m4",
            [
                ":rollout_firmware",
                "//models/firmware",
            ],
        ),
        "linux_aarch64": (
            "linux_aarch64",
            PROBES + [
                ":libprobe.so",
                ":uses_shared_library",
                "//models:mlp_run",
            ],
        ),
        "wasm32": ("wasm32", PROBES),
        "web": (
            "wasm32",
            ["//models/web"],
        ),
    }.items()
]

pytest_test(
    name = "emulators_test",
    data = [
        "programs.py",
        ":linux_aarch64",
    ],
    extended = "emulators_extended_test",
    extended_data = [
        ":cortex_m4",
        ":wasm32",
    ],
    tags = ["manual"],
)

# Needs `qemu-system-arm` on the system, which .ci/extended installs.
pytest_test(
    name = "firmware_test",
    data = [
        "programs.py",
        ":firmware",
        "//models:cartpole.py",
    ],
    tags = ["manual"],
)

# Needs `chromium` on the system, which .ci/extended installs.
pytest_test(
    name = "web_test",
    data = [
        "programs.py",
        ":web",
        "//models:cartpole.py",
        "@browser_packages",
    ],
    tags = ["manual"],
)
