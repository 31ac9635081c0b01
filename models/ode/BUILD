load("@rules_cc//cc:defs.bzl", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")

# diffrax is slow to trace and compile, so all here has the tag `manual`.
package(default_visibility = ["//:__subpackages__"])

PROBLEM = {
    "rates": {name: "f64[]" for name in [
        "birth",
        "predation",
        "death",
        "growth",
    ]},
    "start": "f64[2]",
}

[
    jax_to_hlo(
        name = name + "_hlo",
        srcs = ["predators.py"],
        fn = "models.ode.predators." + name,
        input_shapes = shapes,
        tags = ["manual"],
        x64 = True,
        deps = ["@ode_packages"],
    )
    for name, shapes in {
        "gradient": PROBLEM | {"observed": "f64[20,2]"},
        "solve": PROBLEM,
    }.items()
]

jax_cc_library(
    name = "predators",
    class_name = "ode::Predators",
    programs = {
        "Solve": ":solve_hlo",
        "Gradient": ":gradient_hlo",
    },
    tags = ["manual"],
)

jax_parity_test(
    name = "predators_test",
    tags = ["manual"],
    target = ":predators",
)

# A test, so that it must find the rates. `bazel run` shows its output.
cc_test(
    name = "fit",
    size = "small",
    srcs = ["fit.cc"],
    tags = ["manual"],
    deps = [":predators"],
)
