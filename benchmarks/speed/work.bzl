"""Each row of the comparison, as a program, libraries and a report."""

load("//:build_defs.bzl", "jax_cc_library", "jax_report", "jax_to_hlo", "jax_to_stablehlo", "jax_tune")

visibility("private")

_CARTPOLE = {"state": "f32[4]", "forces": "f32[100]"}  # buildifier: disable=unsorted-dict-items
_OWN = "benchmarks.speed.models."
_BERT = "models.bert.encoder.embed"

# Name: (function, inputs, whether it is also run on two cores).
# buildifier: disable=unsorted-dict-items
_WORK = {
    "mlp_1": ("models.mlp.predict", {"x": "f32[1,64]"}, False),
    "rollout": ("models.cartpole.rollout", _CARTPOLE, False),
    "rollout_gradient": ("models.cartpole.cost_and_gradient", _CARTPOLE, False),
    "kalman": (_OWN + "kalman", {"measurements": "f32[100,3]"}, False),
    "gru": (_OWN + "gru", {"x": "f32[50,32]"}, False),
    "mlp_64": ("models.mlp.predict", {"x": "f32[64,64]"}, True),
    "convnet": (_OWN + "convnet", {"x": "f32[1,32,32,3]"}, True),
    "minilm_16": (_BERT, {"ids": "s32[1,16]", "mask": "s32[1,16]"}, True),
    "minilm_128": (_BERT, {"ids": "s32[1,128]", "mask": "s32[1,128]"}, True),
    "softmax": (_OWN + "softmax", {"x": "f32[128,1000]"}, False),
    "layer_norm": (_OWN + "layer_norm", {"x": "f32[128,768]"}, False),
    "byte_product": (_OWN + "byte_product", {"x": "s8[64,512]"}, False),
    "separable": (_OWN + "separable", {"x": "f32[1,28,28,24]"}, False),
    "mixer": (_OWN + "mixer", {"x": "f32[2,49,160]"}, False),
    "decoder": (_OWN + "decoder", {"x": "f32[1,48,256]"}, False),
    "particles": (_OWN + "particles", {"x": "f32[96,3]"}, False),
}

def work(name):
    """Declares every row, and a filegroup of them with a list in `name.json`.

    Args:
      name: The filegroup.
    """
    files, manual = [name + ".json"], ["manual"]
    for row, (fn, shapes, is_large) in _WORK.items():
        arguments = dict(
            srcs = ["models.py", "//models:cartpole.py", "//models:mlp.py", "//models/bert:encoder.py"],
            fn = fn,
            input_shapes = shapes,
            tags = manual,
        )
        if fn == _BERT:
            arguments.update(constants = {"heads": 12}, weights = {"params": "@minilm//:model.safetensors"})
        jax_to_hlo(name = row + "_hlo", **arguments)
        jax_to_stablehlo(name = row + "_portable", lapack = "never", check_with_xla = False, **arguments)
        jax_report(name = row + "_report", program = row + "_hlo", tags = manual)
        libraries = {row: {}} | ({row + "_2": {"threads": 2}} if is_large else {})
        for profile in native.glob([row + ".profile.json"], allow_empty = True):
            libraries[row + "_tuned"] = {"profile": profile}
        for library, options in libraries.items():
            jax_cc_library(name = library, program = row + "_hlo", tags = manual, **options)
        jax_tune(name = row + "_tune", target = row, tags = manual)
        files += [library + "_run" for library in libraries] + [row + "_portable", row + "_report.json"]
    native.genrule(
        name = name + "_list",
        outs = [name + ".json"],
        cmd = "echo '%s' > $@" % json.encode([[row, fn] for row, (fn, _, _) in _WORK.items()]),
    )
    native.filegroup(name = name, srcs = files, tags = manual)
