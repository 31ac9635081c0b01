load("//:build_defs.bzl", "jax_budget_test", "jax_cc_library", "jax_parity_test", "jax_report", "jax_to_hlo", "jax_to_stablehlo", "jax_to_tf")

# Only what the docs name is public.
package(default_visibility = ["//:__subpackages__"])

exports_files(
    glob(["*.py"]),
    visibility = ["//:__subpackages__"],
)

FN_INPUTS = [
    ("y", "f32[128,32]"),
    ("x", "f32[8,128]"),
]

jax_to_hlo(
    name = "fn_hlo",
    srcs = ["prog.py"],
    constants = {"z": "3.14159"},
    fn = "models.prog.fn",
    input_shapes = FN_INPUTS,
    visibility = ["//visibility:public"],
)

jax_to_tf(
    name = "fn_tf",
    srcs = ["prog.py"],
    constants = {"z": "3.14159"},
    fn = "models.prog.fn",
    input_shapes = FN_INPUTS,
)

jax_to_stablehlo(
    name = "fn_stablehlo",
    srcs = ["prog.py"],
    constants = {"z": "3.14159"},
    fn = "models.prog.fn",
    input_shapes = FN_INPUTS,
)

jax_to_hlo(
    name = "mlp_hlo",
    srcs = ["mlp.py"],
    fn = "models.mlp.predict",
    input_shapes = {"x": "f32[1,64]"},
    visibility = ["//visibility:public"],
)

CARTPOLE_INPUTS = {
    "state": "f32[4]",
    "forces": "f32[100]",
}

jax_to_hlo(
    name = "rollout_hlo",
    srcs = ["cartpole.py"],
    fn = "models.cartpole.rollout",
    input_shapes = CARTPOLE_INPUTS,
)

jax_to_hlo(
    name = "rollout_gradient_hlo",
    srcs = ["cartpole.py"],
    fn = "models.cartpole.cost_and_gradient",
    input_shapes = CARTPOLE_INPUTS,
    visibility = ["//visibility:public"],
)

[
    jax_parity_test(
        name = program + "_test",
        target = program,
    )
    for program in [
        "fn_hlo",
        "fn_stablehlo",
        "fn_tf",
        "mlp_hlo",
        "rollout_gradient_hlo",
        "rollout_hlo",
    ]
]

[
    jax_cc_library(
        name = name,
        class_name = "models::" + name.title().replace("_", ""),
        program = name + "_hlo",
        visibility = ["//visibility:public" if name == "rollout" else "//:__subpackages__"],
    )
    for name in [
        "fn",
        "mlp",
        "rollout",
        "rollout_gradient",
    ]
]

[
    jax_parity_test(
        name = name + "_native_test",
        target = name,
    )
    for name in [
        "fn",
        "mlp",
        "rollout",
        "rollout_gradient",
    ]
]

jax_report(
    name = "rollout_report",
    program = ":rollout_hlo",
)

jax_report(
    name = "rollout_gradient_report",
    baseline = ":rollout_report",
    program = ":rollout_gradient_hlo",
)

jax_budget_test(
    name = "rollout_budget_test",
    max_flops = 20000,
    max_memory_bytes = 8192,
    report = ":rollout_report",
)
