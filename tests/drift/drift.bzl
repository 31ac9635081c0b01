"""Each model, exported by each jax, on our XLA, against that jax."""

load("//:build_defs.bzl", "jax_parity_test", "jax_to_ir")
load("//tests/support:pytest.bzl", "pytest_test")

visibility("//tests/...")

_JAXES = {
    "newest": ["@jax_newest_packages"],
    "oldest": ["@jax_oldest_packages"],
    "pinned": [],
}

_CARTPOLE = {
    "state": "f32[4]",
    "forces": "f32[100]",
}

_MODELS = {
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
        input_shapes = _CARTPOLE,
    ),
    "mlp": dict(
        srcs = ["//models:mlp.py"],
        fn = "models.mlp.predict",
        input_shapes = {"x": "f32[1,64]"},
    ),
    "rollout": dict(
        srcs = ["//models:cartpole.py"],
        fn = "models.cartpole.rollout",
        input_shapes = _CARTPOLE,
    ),
}

def drift_tests(name):
    """Declares the tests, which only their suite runs.

    Args:
      name: The suite.
    """
    pytest_test(name = "newest_test", data = _JAXES["newest"], tags = ["manual"])
    tests = ["newest_test"]
    for model, arguments in _MODELS.items():
        for format in ["HLO", "STABLEHLO"]:
            for jax, deps in _JAXES.items():
                program = "%s_%s_%s" % (model, format.lower(), jax)
                jax_to_ir(name = program, deps = deps, format = format, worker = True, tags = ["manual"], **arguments)
                jax_parity_test(name = program + "_test", target = program, tags = ["manual"])
                tests.append(program + "_test")
    native.test_suite(name = name, tags = ["manual"], tests = tests)
