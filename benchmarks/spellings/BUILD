load("//bazel/private/python:py_tool.bzl", "py_tool")
load(":spellings.bzl", "spellings")

exports_files(
    ["functions.py"],
    visibility = ["//benchmarks/sizes:__pkg__"],
)

py_tool(
    name = "checkpoints",
    data = ["checkpoints.py"],
    module = "benchmarks.spellings.checkpoints",
    tags = ["manual"],
)

genrule(
    name = "weights",
    outs = [
        "listed.safetensors",
        "stacked.safetensors",
    ],
    cmd = "$(execpath :checkpoints) $(OUTS)",
    tags = ["manual"],
    tools = [":checkpoints"],
)

spellings(name = "groups")

py_tool(
    name = "spellings",
    data = [
        "main.py",
        ":groups",
        ":weights",
        "//benchmarks:measure.py",
        "//benchmarks/speed:rounds.py",
    ],
    hermetic = False,
    module = "benchmarks.spellings.main",
    tags = ["manual"],
)
