load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:py_tool.bzl", "py_tool")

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
        "builds": ["@minilm_packages"],
        "calls": [],
        "conversion": ["//models/bert:minilm_files"],
        "libraries": [
            "calls.py",
            ":handwritten_rollout",
            ":smallest_rollout",
            "//models:cartpole.py",
            "//models:mlp.py",
            "//models:mlp_run",
            "//models:rollout_gradient_run",
            "//models:rollout_hlo",
            "//models:rollout_run",
        ],
    }.items()
]

cc_binary(
    name = "handwritten_rollout",
    srcs = ["handwritten_rollout.cc"],
    copts = [
        "-O3",
        "-march=x86-64-v3",
    ],
    deps = [
        "//cc_consumer/runner:library_tool",
        "//models:rollout",
    ],
)

cc_binary(
    name = "smallest_rollout",
    srcs = ["smallest_rollout.cc"],
    deps = ["//models:rollout"],
)
