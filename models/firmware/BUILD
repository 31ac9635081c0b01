load("@rules_cc//cc:defs.bzl", "cc_binary")

package(default_visibility = ["//:__subpackages__"])

# For a real board, replace :startup with its start-up code and linker script.
cc_binary(
    name = "firmware",
    srcs = ["firmware.cc"],
    deps = [
        "//bazel/emulator/mps2_an386:startup",
        "//models/control:controller",
        "//models/control:plant",
    ],
)
