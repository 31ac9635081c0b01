load("@rules_jax//:build_defs.bzl", "jax_parity_test", "jax_to_hlo")
load("@rules_python//python:defs.bzl", "py_library")

py_library(
    name = "vision",
    srcs = ["src/vision/patches.py"],
    data = ["@packages"],
    imports = ["src"],
)

py_library(
    name = "model",
    srcs = ["model.py"],
    deps = [":vision"],
)

jax_to_hlo(
    name = "features",
    fn = "model.features",
    input_shapes = {"image": "f32[4,6]"},
    worker = True,
    deps = [":model"],
)

jax_parity_test(
    name = "features_test",
    target = ":features",
)
