load("@rules_cc//cc:defs.bzl", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_to_hlo")
load("//bazel/private/cc:copts.bzl", "COPTS")

FUNCTIONS = {
    "append": {
        "cache": "f32[128,256]",
        "position": "s32[]",
    },
    "count": {
        "counter": "like:tests.failures.functions.counter",
        "step": "f32[]",
    },
    "integrate": {
        "state": "f32[4]",
        "step": "f32[]",
    },
    "report": {"x": "f32[]"},
}

BACKENDS = [
    "native",
    "xla",
]

[
    jax_to_hlo(
        name = name + "_hlo",
        srcs = ["functions.py"],
        fn = "tests.failures.functions." + name,
        input_shapes = shapes,
        deps = ["@ode_packages"],
    )
    for name, shapes in FUNCTIONS.items()
]

[
    jax_cc_library(
        name = backend + "_methods",
        backend = backend,
        class_name = "on_%s::Methods" % backend,
        programs = {name.title(): name + "_hlo" for name in FUNCTIONS},
    )
    for backend in BACKENDS
]

[
    jax_cc_library(
        name = "%s_%s" % (backend, name),
        backend = backend,
        class_name = "on_%s::%s" % (
            backend,
            name.title(),
        ),
        program = name + "_hlo",
    )
    for backend in BACKENDS
    for name in [
        "append",
        "integrate",
    ]
]

jax_parity_test(
    name = "parity_test",
    inputs = {"Report.x": "-1"},
    target = ":native_methods",
)

cc_test(
    name = "failures_test",
    size = "small",
    srcs = ["failures_test.cc"],
    copts = COPTS + ["-Werror"],
    deps = [
        "%s_%s" % (backend, name)
        for backend in BACKENDS
        for name in [
            "append",
            "integrate",
            "methods",
        ]
    ] + [
        "//tests/support:real_time",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)
