load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//:build_defs.bzl", "jax_report", "jax_to_hlo")
load("//bazel/private/python:py_tool.bzl", "py_tool")

exports_files(
    [
        "calls.py",
        "measure.py",
    ],
    visibility = [
        "//benchmarks:__subpackages__",
        "//tests/targets:__pkg__",
    ],
)

SHARED = [
    "functions.py",
    "measure.py",
    "//cc_consumer:hlo_runner",
    "//cc_consumer:xla_tool",
    "//jax_to_ir:tool",
    "//models:prog.py",
]

[
    py_tool(
        name = name,
        data = SHARED + [name + ".py"] + data,
        hermetic = False,
        module = "benchmarks." + name,
        tags = ["manual"],
    )
    for name, data in {
        "builds": ["@minilm//:files"],
        "calls": [],
        "conversion": ["//models/bert:minilm_files"],
        "libraries": [
            ":smallest_rollout",
            "//models:rollout_hlo",
            "//models:rollout_run",
        ],
        "reports": [
            "//jax_to_ir:native_tool",
            "//jax_to_ir:report_tool",
            "//models/bert:encoder.py",
            "@minilm//:files",
        ],
        "scaling": [
            ":mjx_report",
            "//benchmarks/speed:mjx_step_hlo",
            "//cc_consumer/native:headers",
            "//jax_to_ir:native_tool",
        ],
        "serving": [
            ":minilm_apart",
            ":serve",
            "//benchmarks/speed:minilm_128_hlo",
            "//benchmarks/speed:minilm_16_hlo",
            "//benchmarks/speed:mlp_1_hlo",
            "//benchmarks/speed:mlp_64_hlo",
            "//benchmarks/speed:rollout_hlo",
            "//models:checkpoints.py",
            "//models/bert:encoder.py",
            "@minilm//:files",
        ],
        "without_bazel": [],
        "workers": [],
    }.items()
]

jax_report(
    name = "mjx_report",
    program = "//benchmarks/speed:mjx_step_hlo",
    tags = ["manual"],
)

cc_binary(
    name = "smallest_rollout",
    srcs = ["smallest_rollout.cc"],
    deps = ["//models:rollout"],
)

cc_binary(
    name = "serve",
    srcs = ["serve.cc"],
    deps = ["//cc_consumer:program"],
)

jax_to_hlo(
    name = "minilm_apart",
    srcs = ["//models/bert:encoder.py"],
    constants = {"heads": 12},
    embed_weights = False,
    fn = "models.bert.encoder.embed",
    input_shapes = {
        "ids": "s32[1,128]",
        "mask": "s32[1,128]",
    },
    tags = ["manual"],
    weights = {"params": "@minilm//:model.safetensors"},
)
