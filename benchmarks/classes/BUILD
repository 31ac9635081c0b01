load("//:build_defs.bzl", "jax_cc_library", "jax_to_hlo")
load("//bazel/private/python:py_tool.bzl", "py_tool")

LEAVES = [
    200,
    2000,
]

BATCHES = [
    1,
    8,
    64,
]

KINDS = [
    "embedded",
    "loaded",
]

[
    (
        jax_to_hlo(
            name = "halve%d" % leaves,
            srcs = ["functions.py"],
            fn = "benchmarks.classes.functions.halve",
            input_shapes = {"state": {"leaf%d" % index: "f32[4]" for index in range(leaves)}},
            tags = ["manual"],
        ),
        jax_cc_library(
            name = "class%d" % leaves,
            programs = {"Halve": ":halve%d" % leaves},
            tags = ["manual"],
        ),
        jax_cc_library(
            name = "program%d" % leaves,
            program = ":halve%d" % leaves,
            tags = ["manual"],
        ),
    )
    for leaves in LEAVES
]

py_tool(
    name = "write_weights",
    data = ["functions.py"],
    module = "benchmarks.classes.functions",
    tags = ["manual"],
)

genrule(
    name = "weights",
    outs = ["weights.npz"],
    cmd = "$(execpath :write_weights) $@",
    tags = ["manual"],
    tools = [":write_weights"],
)

[
    jax_to_hlo(
        name = "%s%d" % (kind, batch),
        srcs = ["functions.py"],
        embed_weights = kind == "embedded",
        fn = "benchmarks.classes.functions.perceptron",
        input_shapes = {"x": "f32[%d,256]" % batch},
        tags = ["manual"],
        weights = {"params": ":weights.npz"},
    )
    for kind in KINDS
    for batch in BATCHES
]

[
    jax_cc_library(
        name = kind,
        programs = {"Batch%d" % batch: ":%s%d" % (kind, batch) for batch in BATCHES},
        tags = ["manual"],
    )
    for kind in KINDS
]

py_tool(
    name = "classes",
    data = [
        "functions.py",
        "main.py",
        ":class2000.h",
        ":class2000_run",
        ":class200_run",
        ":embedded.data.o",
        ":embedded_run",
        ":loaded_run",
        ":program2000.h",
        ":program2000_run",
        ":program200_run",
        ":weights.npz",
        "//benchmarks:calls.py",
        "//benchmarks:measure.py",
        "//cc_consumer:result.h",
        "//cc_consumer/native:array.h",
        "//cc_consumer/native:c_interface.h",
        "//cc_consumer/native:instance.h",
        "//cc_consumer/native:loading.h",
        "//cc_consumer/native:parameters.h",
        "//cc_consumer/native:pool.h",
    ],
    hermetic = False,
    module = "benchmarks.classes.main",
    tags = ["manual"],
)
