load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_report", "jax_to_ir", "jax_to_stablehlo")
load("//bazel/private/python:py_tool.bzl", "py_tool")

package(default_visibility = ["//:__subpackages__"])

exports_files(
    ["encoder.py"],
    visibility = ["//:__subpackages__"],
)

py_tool(
    name = "seeded_weights",
    data = ["seeded_weights.py"],
    module = "models.bert.seeded_weights",
)

genrule(
    name = "small_weights",
    outs = ["small.npz"],
    cmd = "$(execpath :seeded_weights) $@",
    tools = [":seeded_weights"],
)

# Name: (format, sizes, whether the weights are embedded).
SMALL = {
    "small_hlo": ("HLO", "2,8", True),
    "small_stablehlo": ("STABLEHLO", "batch,tokens", False),
    "small_tf": ("TF", "batch,8", True),
}

[
    jax_to_ir(
        name = name,
        srcs = ["encoder.py"],
        constants = {"heads": 4},
        embed_weights = embed,
        fn = "models.bert.encoder.embed",
        format = format,
        input_shapes = {
            "ids": "s32[%s]" % sizes,
            "mask": "s32[%s]" % sizes,
        },
        weights = {"params": ":small.npz"},
    )
    for name, (format, sizes, embed) in SMALL.items()
]

[
    jax_parity_test(
        name = name + "_test",
        target = name,
    )
    for name in SMALL
]

jax_report(
    name = "small_report",
    program = ":small_hlo",
)

# The published MiniLM, for any batch of any length. This downloads its checkpoint, of 90 MB.
jax_to_stablehlo(
    name = "embed",
    srcs = ["encoder.py"],
    constants = {"heads": 12},
    constraints = [
        "batch <= 8",
        "length <= 512",
    ],
    fn = "models.bert.encoder.embed",
    input_shapes = {
        "ids": "s32[batch,length]",
        "mask": "s32[batch,length]",
    },
    tags = ["manual"],
    weights = {"params": "@minilm//:model.safetensors"},
)

jax_cc_library(
    name = "any_size",
    class_name = "MiniLm",
    programs = {"Embed": ":embed"},
    tags = ["manual"],
    threads = 2,
)

jax_parity_test(
    name = "any_size_test",
    tags = ["manual"],
    target = ":any_size",
)

filegroup(
    name = "minilm_files",
    srcs = [
        "encoder.py",
        "minilm.py",
    ],
    data = [
        "//cc_consumer:hlo_runner",
        "//cc_consumer:xla_tool",
        "//jax_to_ir:tool_with_tensorflow",
        "@minilm_packages",
    ],
    tags = ["manual"],
)

# Downloads the checkpoint and its ONNX twin, 90 MB each.
py_tool(
    name = "minilm",
    data = [":minilm_files"],
    hermetic = False,
    module = "models.bert.minilm",
    tags = ["manual"],
)
