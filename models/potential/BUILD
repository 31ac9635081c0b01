load("@rules_cc//cc:defs.bzl", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_report", "jax_to_stablehlo")

package(default_visibility = ["//:__subpackages__"])

exports_files(["model.py"])

jax_to_stablehlo(
    name = "energy_and_forces",
    srcs = ["model.py"],
    constraints = [
        "atoms <= 4096",
        "edges <= 65536",
    ],
    fn = "models.potential.model.energy_and_forces",
    input_shapes = [
        ("positions", "f32[atoms,3]"),
        ("species", "s32[atoms]"),
        ("senders", "s32[edges]"),
        ("receivers", "s32[edges]"),
    ],
)

jax_cc_library(
    name = "potential",
    programs = {"Evaluate": ":energy_and_forces"},
)

jax_parity_test(
    name = "potential_test",
    tags = ["manual"],
    target = ":potential",
)

jax_report(
    name = "potential_report",
    program = ":potential",
)

# A test, so that the energy must fall. `bazel run` shows its output.
cc_test(
    name = "relax",
    size = "small",
    srcs = ["relax.cc"],
    deps = [":potential"],
)
