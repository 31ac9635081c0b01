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
        "builds": [],
        "calls": [],
        "conversion": ["//models/bert:minilm_files"],
    }.items()
]
