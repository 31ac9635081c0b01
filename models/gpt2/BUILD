load("//bazel/private/python:py_tool.bzl", "py_tool", "py_tool_test")
load(":gpt2.bzl", "gpt2")

package(default_visibility = ["//:__subpackages__"])

exports_files(["model.py"])

COMPARE = [
    "compare.py",
    "model.py",
    "//models:checkpoints.py",
    "@gpt2_packages",
]

py_tool(
    name = "seeded_weights",
    data = [
        "seeded_weights.py",
        "@gpt2_packages",
    ],
    module = "models.gpt2.seeded_weights",
)

genrule(
    name = "small_weights",
    outs = ["small.safetensors"],
    cmd = "$(execpath :seeded_weights) $@",
    tools = [":seeded_weights"],
)

gpt2(
    name = "small",
    heads = 4,
    layers = 2,
    vocabulary = 256,
    weights = ":small.safetensors",
    width = 64,
)

py_tool_test(
    name = "small_tokens_test",
    args = [
        "--binary=$(rootpath :small_generate)",
        "--weights=$(rootpath :small.safetensors)",
        "--heads=4",
    ],
    data = COMPARE + [
        ":small.safetensors",
        ":small_generate",
    ],
    module = "models.gpt2.compare",
)

# These download the checkpoint, which has 353 MB.
gpt2(
    name = "distilgpt2",
    # The results of jax.jit are themselves 3e-5 from those in 64 bits.
    atol = 1e-4,
    heads = 12,
    layers = 6,
    tags = ["manual"],
    vocabulary = 50257,
    weights = "@distilgpt2//:model.safetensors",
    width = 768,
)

py_tool(
    name = "continue",
    args = [
        "--binary=$(rootpath :distilgpt2_generate)",
        "--weights=$(rootpath @distilgpt2//:model.safetensors)",
        "--tokenizer=$(rootpath @distilgpt2//:tokenizer.json)",
        "--heads=12",
    ],
    data = COMPARE + [
        ":distilgpt2_generate",
        "@distilgpt2//:model.safetensors",
        "@distilgpt2//:tokenizer.json",
    ],
    module = "models.gpt2.compare",
    tags = ["manual"],
)
