load("//bazel/private/python:py_tool.bzl", "py_tool")
load(":work.bzl", "work")

FUNCTIONS = [
    "functions.py",
    "//benchmarks/speed:models.py",
    "//benchmarks/speed:quadrotor.py",
    "//benchmarks/spellings:functions.py",
    "//models:cartpole.py",
    "//models:mlp.py",
    "//models/bert:encoder.py",
    "//models/potential:model.py",
]

work(
    name = "work",
    srcs = FUNCTIONS,
)

py_tool(
    name = "sizes",
    data = FUNCTIONS + [
        "main.py",
        ":work",
        "//benchmarks:measure.py",
        "//benchmarks/speed:onnx_peers",
        "//jax_to_ir:native_tool",
        "//jax_to_ir:tool",
    ],
    hermetic = False,
    module = "benchmarks.sizes.main",
    tags = ["manual"],
)
