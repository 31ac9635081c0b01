load("@rules_cc//cc:defs.bzl", "cc_test")
load("//:build_defs.bzl", "jax_cc_library", "jax_parity_test", "jax_report", "jax_to_stablehlo")
load("//bazel/private/cc:copts.bzl", "COPTS")
load("//bazel/private/python:py_tool.bzl", "py_tool")
load("//tests/support:pytest.bzl", "pytest_test")

package(default_visibility = ["//tests:__subpackages__"])

py_tool(
    name = "write_weights",
    data = ["cloud.py"],
    module = "tests.symbolic.cloud",
)

genrule(
    name = "weights",
    outs = ["weights.npz"],
    cmd = "$(execpath :write_weights) $@",
    tools = [":write_weights"],
)

# Name: (inputs, constraints).
METHODS = {
    "advance": (
        {
            "state": {
                "position": "f32[n,3]",
                "steps": "s32[]",
                "velocity": "f32[n,3]",
            },
            "dt": "f32[]",
        },
        ["n <= 100"],
    ),
    "embed": (
        {"points": "f32[n,3]"},
        ["n <= 5000"],
    ),
    "norm": (
        {"x": "f32[2]"},
        [],
    ),
    "pairs": (
        {
            "x": "f32[n]",
            "y": "f32[m]",
        },
        [
            "n <= 30",
            "m <= 40",
        ],
    ),
    "quads": (
        {"x": "f32[n]"},
        [
            "n <= 64",
            "n % 4 == 0",
        ],
    ),
}

[
    jax_to_stablehlo(
        name = name,
        srcs = ["cloud.py"],
        constraints = constraints,
        embed_weights = name != "embed",
        fn = "tests.symbolic.cloud." + name,
        input_shapes = shapes,
        weights = {"params": "weights.npz"} if name == "embed" else {},
    )
    for name, (shapes, constraints) in METHODS.items()
]

[
    jax_cc_library(
        name = backend + "_cloud",
        backend = backend,
        class_name = backend + "::Cloud",
        programs = {name.capitalize(): name for name in METHODS},
        threads = threads,
    )
    for backend, threads in {
        "native": 2,
        "xla": 1,
    }.items()
]

jax_cc_library(
    name = "single",
    program = ":pairs",
)

[
    jax_parity_test(
        name = name + "_test",
        tags = tags,
        target = name,
    )
    for name, tags in {
        "native_cloud": [],
        "xla_cloud": ["manual"],
    }.items()
]

jax_report(
    name = "report",
    program = ":single",
)

cc_test(
    name = "class_test",
    size = "small",
    srcs = ["class_test.cc"],
    copts = COPTS + ["-Werror"],
    data = [":weights"],
    deps = [
        ":native_cloud",
        ":single",
        ":xla_cloud",
        "//cc_consumer:runfiles",
        "//tests/support:real_time",
        "//tests/support:results",
        "@googletest//:gtest_main",
    ],
)

pytest_test(
    name = "cases_test",
    data = ["functions.py"],
    extended = "cases_extended_test",
    tags = ["manual"],
)

pytest_test(
    name = "commands_test",
    data = [
        "cloud.py",
        ":native_cloud_run",
        ":single_run",
        ":weights",
        ":xla_cloud_run",
    ],
)

pytest_test(name = "sizes_test")
