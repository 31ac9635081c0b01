load("//bazel/private/python:py_tool.bzl", "py_tool", "py_worker")

# The rules reach most of these through private attributes, which need no wider visibility.
package(default_visibility = ["//:__subpackages__"])

filegroup(
    name = "sources",
    srcs = glob([
        "**/*.py",
        "**/templates/*",
    ]) + [
        "//bazel/private:targets.bzl",
        "//cc_consumer/native/shared:constants.h",
    ],
)

# This and the next are public because a genrule in the user's package names them.
py_tool(
    name = "tool",
    module = "jax_to_ir",
    visibility = ["//visibility:public"],
)

py_tool(
    name = "tool_with_tensorflow",
    data = ["@rules_jax_tensorflow"],
    module = "jax_to_ir",
    visibility = ["//visibility:public"],
)

py_tool(
    name = "parity_tool",
    module = "jax_to_ir.parity",
)

py_tool(
    name = "safetensors_tool",
    module = "jax_to_ir.command.to_safetensors",
)

# It needs the directory that `bazel run` was typed in.
py_tool(
    name = "safetensors_command",
    hermetic = False,
    module = "jax_to_ir.command.to_safetensors",
)

py_tool(
    name = "native_tool",
    data = ["@rules_jax_native"],
    module = "jax_to_ir.native",
)

py_worker(
    name = "worker",
    module = "jax_to_ir",
)

py_worker(
    name = "worker_with_tensorflow",
    data = ["@rules_jax_tensorflow"],
    module = "jax_to_ir",
)

py_tool(
    name = "report_tool",
    data = ["@rules_jax_native"],
    module = "jax_to_ir.report",
)

py_tool(
    name = "compare",
    arguments = ["compare"],
    data = ["@rules_jax_native"],
    hermetic = False,
    module = "jax_to_ir.report",
    visibility = ["//visibility:public"],
)

# It needs the user's PATH, for the C++ compiler.
py_tool(
    name = "tune_tool",
    data = ["@rules_jax_native"],
    hermetic = False,
    module = "jax_to_ir.tune",
)

py_tool(
    name = "debugger_tool",
    data = ["@rules_jax_native"],
    module = "jax_to_ir.debugger",
)
