"""The public rules of rules_jax. docs/rules.md is their reference."""

load("//bazel:jax_cc_library.bzl", _jax_cc_library = "jax_cc_library")
load("//bazel:jax_parity_test.bzl", _jax_parity_test = "jax_parity_test")
load(
    "//bazel:jax_to_ir.bzl",
    _jax_to_hlo = "jax_to_hlo",
    _jax_to_ir = "jax_to_ir",
    _jax_to_stablehlo = "jax_to_stablehlo",
    _jax_to_tf = "jax_to_tf",
)
load("//bazel:providers.bzl", _JaxProgramInfo = "JaxProgramInfo")

JaxProgramInfo = _JaxProgramInfo
jax_cc_library = _jax_cc_library
jax_parity_test = _jax_parity_test
jax_to_hlo = _jax_to_hlo
jax_to_ir = _jax_to_ir
jax_to_stablehlo = _jax_to_stablehlo
jax_to_tf = _jax_to_tf
