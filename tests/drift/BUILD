load("//:build_defs.bzl", "jax_parity_test", "jax_to_ir")

# `./bazelw test //tests/drift`: each model, exported by each jax, on our XLA, against that jax.

JAXES = {
    "newest": ["@jax_newest_packages"],
    "oldest": ["@jax_oldest_packages"],
    "pinned": [],
}

CARTPOLE = {
    "state": "f32[4]",
    "forces": "f32[100]",
}

MODELS = {
    "bert": dict(
        srcs = ["//models/bert:encoder.py"],
        constants = {"heads": 4},
        fn = "models.bert.encoder.embed",
        input_shapes = {
            "ids": "s32[2,8]",
            "mask": "s32[2,8]",
        },
        weights = {"params": "//models/bert:small.npz"},
    ),
    "everything": dict(
        srcs = ["//tests/native:functions.py"],
        fn = "tests.native.functions.everything",
        input_shapes = {
            "a": "f32[200,200]",
            "key": "key<fry>[]",
        },
    ),
    "gradient": dict(
        srcs = ["//models:cartpole.py"],
        fn = "models.cartpole.cost_and_gradient",
        input_shapes = CARTPOLE,
    ),
    "mlp": dict(
        srcs = ["//models:mlp.py"],
        fn = "models.mlp.predict",
        input_shapes = {"x": "f32[1,64]"},
    ),
    "rollout": dict(
        srcs = ["//models:cartpole.py"],
        fn = "models.cartpole.rollout",
        input_shapes = CARTPOLE,
    ),
}

CASES = {
    "%s_%s_%s" % (
        model,
        format.lower(),
        jax,
    ): dict(
        arguments,
        format = format,
        deps = deps,
    )
    for model, arguments in MODELS.items()
    for format in [
        "HLO",
        "STABLEHLO",
    ]
    for jax, deps in JAXES.items()
}

[
    jax_to_ir(
        name = name,
        tags = ["manual"],
        **arguments
    )
    for name, arguments in CASES.items()
]

[
    jax_parity_test(
        name = name + "_test",
        tags = ["manual"],
        target = name,
    )
    for name in CASES
]

test_suite(
    name = "drift",
    tags = ["manual"],
    tests = [name + "_test" for name in CASES],
)
