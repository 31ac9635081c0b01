load("@rules_cc//cc:defs.bzl", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")

package(default_visibility = ["//:__subpackages__"])

jax_to_hlo(
    name = "controller_hlo",
    srcs = ["//models:cartpole.py"],
    fn = "models.cartpole.control",
    input_shapes = {
        "state": "f32[4]",
        "plan": "f32[25]",
    },
)

jax_cc_library(
    name = "controller",
    class_name = "cartpole::Controller",
    program = ":controller_hlo",
)

jax_parity_test(
    name = "controller_test",
    target = ":controller",
)

jax_to_hlo(
    name = "plant_hlo",
    srcs = ["//models:cartpole.py"],
    fn = "models.cartpole.simulate",
    input_shapes = {
        "state": "f32[4]",
        "force": "f32[]",
    },
)

jax_cc_library(
    name = "plant",
    class_name = "cartpole::Plant",
    program = ":plant_hlo",
)

# A test, so that it must end with the pole upright. `bazel run` shows its output.
cc_test(
    name = "balance",
    size = "small",
    srcs = ["balance.cc"],
    deps = [
        ":controller",
        ":plant",
    ],
)
