load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_jax//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")

jax_to_hlo(
    name = "step",
    srcs = ["spring.py"],
    constants = {"dt": "0.5"},
    fn = "spring.step",
    input_shapes = [
        ("position", "f32[2]"),
        ("velocity", "f32[2]"),
    ],
)

jax_parity_test(
    name = "step_test",
    target = ":step",
)

cc_binary(
    name = "main",
    srcs = ["main.cc"],
    data = [":step"],
    deps = ["@rules_jax//cc_consumer:program"],
)

jax_cc_library(
    name = "spring",
    program = ":step",
)

jax_parity_test(
    name = "spring_test",
    target = ":spring",
)

cc_binary(
    name = "linked",
    srcs = ["linked.cc"],
    deps = [":spring"],
)
