load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel/private/python:py_tool.bzl", "py_tool")
load(":work.bzl", "work")

package(default_visibility = ["//benchmarks:__pkg__"])

exports_files(
    [
        "quadrotor.py",
        "rounds.py",
    ],
    visibility = ["//benchmarks:__subpackages__"],
)

exports_files(
    ["models.py"],
    visibility = [
        "//benchmarks/sizes:__pkg__",
        "//tests/targets:__pkg__",
    ],
)

work(name = "work")

filegroup(
    name = "onnx_peers",
    srcs = glob(["*.py"]) + [
        ":onnx_peer",
        ":openvino_peer",
        ":peak_memory",
        "//models:mlp.py",
        "@minilm//:files",
        "@peers_packages",
    ],
    tags = ["manual"],
    visibility = ["//benchmarks:__subpackages__"],
)

py_tool(
    name = "speed",
    data = [
        ":casadi_peer",
        ":handwritten_rollout",
        ":handwritten_sampling_control",
        ":handwritten_stencil",
        ":jit_peer",
        ":onnx_peers",
        ":peak",
        ":pinned_jit_peer",
        ":work",
        "//benchmarks:measure.py",
        "//models:cartpole.py",
        "//models:checkpoints.py",
        "//models/bert:encoder.py",
        "//models/gpt2:model.py",
        "//models/potential:model.py",
        "//models/robot:hopper.py",
        "//models/robot:hopper.xml",
        "//models/robot:policy.py",
        "@distilgpt2//:model.safetensors",
        "@pytorch//:python",
    ],
    hermetic = False,
    module = "benchmarks.speed.main",
    tags = ["manual"],
)

py_tool(
    name = "jit_peer",
    data = [
        "@blackjax_packages",
        "@jax_newest_packages",
    ],
    hermetic = False,
    module = "benchmarks.speed.jit_peer",
    tags = ["manual"],
)

py_tool(
    name = "pinned_jit_peer",
    data = ["@robot_packages"],
    hermetic = False,
    module = "benchmarks.speed.jit_peer",
    tags = ["manual"],
)

[
    cc_binary(
        name = name + "_peer",
        srcs = [name + "_peer.cc"],
        linkopts = ["-ldl"],
        tags = ["manual"],
        deps = ["//cc_consumer/runner"] + headers,
    )
    for name, headers in {
        "casadi": [],
        "onnx": ["@onnxruntime_headers"],
        "openvino": ["@openvino_headers"],
    }.items()
]

BY_HAND = {
    "rollout": "//models:rollout",
    "sampling_control": ":sampling_control",
    "stencil": ":stencil",
}

[
    cc_library(
        name = name + "_main",
        hdrs = ["by_hand.h"],
        tags = ["manual"],
        textual_hdrs = [library + "_run.cc"],
        deps = [
            library,
            "//cc_consumer/runner:library_tool",
        ],
    )
    for name, library in BY_HAND.items()
]

[
    cc_binary(
        name = "handwritten_" + name,
        srcs = ["handwritten_%s.cc" % name],
        copts = [
            "-O3",
            "-march=x86-64-v3",
        ],
        tags = ["manual"],
        deps = [name + "_main"],
    )
    for name in BY_HAND
]

cc_binary(
    name = "peak",
    srcs = ["peak.cc"],
    copts = [
        "-O2",
        "-ffp-contract=fast",
        "-march=native",
    ],
    linkopts = ["-pthread"],
    tags = ["manual"],
)

cc_binary(
    name = "peak_memory",
    srcs = ["peak_memory.cc"],
    visibility = ["//benchmarks:__subpackages__"],
)
