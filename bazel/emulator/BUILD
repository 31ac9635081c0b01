# For `bazel run --platforms=... --run_under=@rules_jax//bazel/emulator TARGET`.
alias(
    name = "emulator",
    actual = "//bazel/private/toolchains:emulator",
    visibility = ["//visibility:public"],
)
