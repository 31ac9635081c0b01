load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel/private/python:py_tool.bzl", "py_tool", "py_tool_test")
load(":llama.bzl", "llama")

package(default_visibility = ["//:__subpackages__"])

exports_files(["model.py"])

llama(
    name = "smollm2",
    weights = "@smollm2//:model.safetensors",
)

cc_binary(
    name = "generate",
    srcs = ["generate.cc"],
    tags = ["manual"],
    deps = [":smollm2"],
)

[
    rule(
        name = name,
        args = [
            "--binary=$(rootpath :generate)",
            "--weights=$(rootpath @smollm2//:model.safetensors)",
            "--tokenizer=$(rootpath @smollm2//:tokenizer.json)",
        ] + flags,
        data = [
            "chat.py",
            "model.py",
            ":generate",
            "//models:checkpoints.py",
            "@gpt2_packages",
            "@smollm2//:model.safetensors",
            "@smollm2//:tokenizer.json",
        ],
        module = "models.llama.chat",
        tags = ["manual"],
    )
    for rule, name, flags in [
        (py_tool, "chat", []),
        (
            py_tool_test,
            "chat_test",
            ["--compare"],
        ),
    ]
]
