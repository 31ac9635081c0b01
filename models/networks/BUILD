load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//:build_defs.bzl", "jax_parity_test", "jax_to_hlo", "jax_to_ir")
load("//bazel/private/python:py_tool.bzl", "py_tool")

package(default_visibility = ["//:__subpackages__"])

exports_files(
    glob(["*.py"]),
    visibility = ["//:__subpackages__"],
)

FORMATS = [
    "hlo",
    "stablehlo",
    "tf",
]

# Only HLO is part of `//...`. The other formats are tested by :other_formats.
TAGS = {format: [] if format == "hlo" else ["manual"] for format in FORMATS}

# Stands in for a training run.
py_tool(
    name = "save_checkpoint",
    data = [
        "flax_model.py",
        "@networks_packages",
    ],
    module = "models.networks.flax_model",
)

genrule(
    name = "checkpoint",
    outs = ["classifier.npz"],
    cmd = "$(execpath :save_checkpoint) $@",
    tools = [":save_checkpoint"],
)

[
    jax_to_ir(
        name = "flax_" + format,
        srcs = ["flax_model.py"],
        fn = "models.networks.flax_model.classify",
        format = format.upper(),
        input_shapes = {"images": "f32[2,8,8,1]"},
        tags = TAGS[format],
        weights = {"params": ":classifier.npz"},
        deps = ["@networks_packages"],
    )
    for format in FORMATS
]

[
    jax_to_ir(
        name = "equinox_" + format,
        srcs = ["equinox_model.py"],
        fn = "models.networks.equinox_model.MODEL",
        format = format.upper(),
        input_shapes = {"sequence": "f32[5,3]"},
        tags = TAGS[format],
        deps = ["@networks_packages"],
    )
    for format in FORMATS
]

jax_to_hlo(
    name = "equinox_parameters",
    srcs = ["equinox_model.py"],
    fn = "models.networks.equinox_model.apply",
    input_shapes = {
        "model": "like:models.networks.equinox_model.MODEL",
        "sequence": "f32[5,3]",
    },
    deps = ["@networks_packages"],
)

jax_to_hlo(
    name = "initial_state",
    srcs = ["training.py"],
    fn = "models.networks.training.initial_state",
    input_shapes = [],
    deps = ["@networks_packages"],
)

[
    jax_to_ir(
        name = name,
        srcs = ["training.py"],
        fn = "models.networks.training.step",
        format = format,
        input_shapes = {"state": "like:models.networks.training.initial_state"},
        tags = TAGS[format.lower()],
        deps = ["@networks_packages"],
    )
    for name, format in {
        "step": "HLO",
        "step_stablehlo": "STABLEHLO",
        "step_tf": "TF",
    }.items()
]

cc_binary(
    name = "train",
    srcs = ["train.cc"],
    data = [
        ":initial_state",
        ":step",
    ],
    deps = ["//cc_consumer:program"],
)

[
    jax_parity_test(
        name = name + "_test",
        target = name,
    )
    for name in [
        "equinox_hlo",
        "equinox_parameters",
        "flax_hlo",
        "step",
    ]
]

OTHER_FORMATS = [model + "_" + format for model in [
    "equinox",
    "flax",
    "step",
] for format in [
    "stablehlo",
    "tf",
]]

[
    jax_parity_test(
        name = name + "_test",
        tags = ["manual"],
        target = name,
    )
    for name in OTHER_FORMATS
]

test_suite(
    name = "other_formats",
    tags = ["manual"],
    tests = [name + "_test" for name in OTHER_FORMATS],
)
