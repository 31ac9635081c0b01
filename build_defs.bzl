"""The public rules of rules_jax. docs/reference.md is their reference."""

load("//bazel/private/rules:jax_binary_folder.bzl", _jax_binary_folder = "jax_binary_folder")
load("//bazel/private/rules:jax_budget_test.bzl", _jax_budget_test = "jax_budget_test")
load("//bazel/private/rules:jax_cc_library.bzl", _jax_cc_library = "jax_cc_library")
load("//bazel/private/rules:jax_parity_test.bzl", _jax_parity_test = "jax_parity_test")
load("//bazel/private/rules:jax_report.bzl", _jax_report = "jax_report")
load(
    "//bazel/private/rules:jax_to_ir.bzl",
    _jax_to_hlo = "jax_to_hlo",
    _jax_to_ir = "jax_to_ir",
    _jax_to_stablehlo = "jax_to_stablehlo",
    _jax_to_tf = "jax_to_tf",
)
load("//bazel/private/rules:jax_to_safetensors.bzl", _jax_to_safetensors = "jax_to_safetensors")
load("//bazel/private/rules:jax_tune.bzl", _jax_tune = "jax_tune")
load("//bazel/private/rules:providers.bzl", _JaxProgramInfo = "JaxProgramInfo")

JaxProgramInfo = _JaxProgramInfo
jax_binary_folder = _jax_binary_folder
jax_budget_test = _jax_budget_test
jax_cc_library = _jax_cc_library
jax_parity_test = _jax_parity_test
jax_report = _jax_report
jax_to_hlo = _jax_to_hlo
jax_to_ir = _jax_to_ir
jax_to_safetensors = _jax_to_safetensors
jax_to_stablehlo = _jax_to_stablehlo
jax_to_tf = _jax_to_tf
jax_tune = _jax_tune
