load("//bazel:py_tool.bzl", "py_tool")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "sources",
    srcs = glob([
        "**/*.py",
        "native/templates/*",
    ]),
)

py_tool(
    name = "tool",
    module = "jax_to_ir",
)

py_tool(
    name = "tool_with_tensorflow",
    data = ["@rules_jax_tensorflow"],
    module = "jax_to_ir",
)

py_tool(
    name = "parity",
    module = "jax_to_ir.parity",
)

py_tool(
    name = "native_tool",
    module = "jax_to_ir.native",
)
