# A TensorFlow function as the source of a library.
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")

jax_to_hlo(
    name = "predict",
    srcs = ["classifier.py"],
    constants = {"temperature": "2.0"},
    fn = "models.tf_function.classifier.model.predict",
    input_shapes = {"ids": "s32[4,16]"},
    tags = ["manual"],
    deps = ["//:tensorflow"],
)

jax_cc_library(
    name = "classifier",
    programs = {"Predict": ":predict"},
    tags = ["manual"],
)

[
    jax_parity_test(
        name = target + "_test",
        tags = ["manual"],
        target = target,
        visibility = ["//tests:__pkg__"],
    )
    for target in [
        "classifier",
        "predict",
    ]
]
