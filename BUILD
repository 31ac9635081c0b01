exports_files(["build_defs.bzl"])

# The pinned TensorFlow, for the `deps` of an export whose `fn` is a tf.function.
alias(
    name = "tensorflow",
    actual = "@rules_jax_tensorflow",
    tags = ["manual"],
    visibility = ["//visibility:public"],
)

exports_files(
    ["docs/reference.md"],
    visibility = ["//tests:__subpackages__"],
)
