"""jax_to_cc, which makes a native library without Bazel."""
