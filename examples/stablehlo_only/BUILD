load("@rules_jax//:build_defs.bzl", "jax_to_stablehlo")

# Fetches no TensorFlow and compiles no C++.
jax_to_stablehlo(
    name = "probabilities",
    srcs = ["model.py"],
    check_with_xla = False,
    fn = "model.probabilities",
    input_shapes = {"logits": "f32[batch,2]"},
)
