load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//models/llama:llama.bzl", "llama")

py_tool(
    name = "quantize",
    data = [
        "int8.py",
        "//models/llama:model.py",
    ],
    module = "benchmarks.llama.int8",
    tags = ["manual"],
)

genrule(
    name = "int8_weights",
    srcs = ["@smollm2//:model.safetensors"],
    outs = ["int8.safetensors"],
    cmd = "$(execpath :quantize) $< $@",
    tags = ["manual"],
    tools = [":quantize"],
)

llama(
    name = "int8",
    srcs = ["int8.py"],
    extend = "benchmarks.llama.int8.extend",
    weights = ":int8.safetensors",
)

[
    cc_binary(
        name = "timed_" + kind,
        srcs = ["timed.cc"],
        local_defines = ['MODEL_HEADER=\\"%s/%s.h\\"' % (package, library)],
        tags = ["manual"],
        deps = [
            "//%s:%s" % (package, library),
            "//cc_consumer/runner",
        ],
    )
    for kind, package, library in [
        ("bf16", "models/llama", "smollm2"),
        ("int8", "benchmarks/llama", "int8"),
    ]
]

py_tool(
    name = "llama",
    data = [
        "llama_cpp_peer.py",
        "main.py",
        ":int8.safetensors",
        ":int8_run",
        ":timed_bf16",
        ":timed_int8",
        "//benchmarks:measure.py",
        "//benchmarks/speed:peak_memory",
        "//benchmarks/speed:rounds.py",
        "//models/llama:smollm2_run",
        "@llama_cpp_packages",
        "@smollm2//:model.safetensors",
    ],
    hermetic = False,
    module = "benchmarks.llama.main",
    tags = ["manual"],
)
