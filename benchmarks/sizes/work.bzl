"""Each function as a library of any size, and as libraries of exactly some sizes."""

load("//:build_defs.bzl", "jax_cc_library", "jax_to_stablehlo")

visibility("private")

_SPEED = "benchmarks.speed.models."
_ATOMS = {"positions": "f32[n,3]", "receivers": "s32[m]", "senders": "s32[m]", "species": "s32[n]"}

# Name: (function, inputs, the values of n and m to time, and their bounds).
_WORK = {
    "audio": ("benchmarks.sizes.functions.audio", {"samples": "f32[n,256]"}, [[16], [333]], [3000]),
    "convnet": (_SPEED + "separable", {"x": "f32[1,n,m,24]"}, [[16, 16], [75, 101]], [256, 256]),
    "gru": (_SPEED + "gru", {"x": "f32[n,32]"}, [[16], [333]], [1000]),
    "jacobians": ("benchmarks.spellings.functions.vmap_jacobian", {"x": "f32[n,6]"}, [[16], [333]], [4096]),
    "kalman": (_SPEED + "kalman", {"measurements": "f32[n,3]"}, [[16], [333]], [1000]),
    "layer_norm": (_SPEED + "layer_norm", {"x": "f32[n,768]"}, [[16], [333]], [1024]),
    "minilm": ("models.bert.encoder.embed", {"ids": "s32[n,m]", "mask": "s32[n,m]"}, [[1, 16], [3, 41]], [32, 512]),
    "mlp": ("models.mlp.predict", {"x": "f32[n,64]"}, [[16], [333]], [1024]),
    "particles": (_SPEED + "particles", {"x": "f32[n,3]"}, [[16], [333]], [1000]),
    "potential": ("models.potential.model.energy_and_forces", _ATOMS, [[16, 100], [300, 6001]], [4096, 65536]),
    "ranks": ("benchmarks.sizes.functions.ranks", {"x": "f32[n,3]"}, [[16], [3333]], [100000]),
    "rollout": ("models.cartpole.cost_and_gradient", {"forces": "f32[n]", "state": "f32[4]"}, [[16], [333]], [1000]),
    "softmax": (_SPEED + "softmax", {"x": "f32[n,m]"}, [[16, 16], [100, 333]], [1024, 1024]),
}

def work(name, srcs):
    """Declares the libraries, and a filegroup of their binaries with a list in `name.json`.

    Args:
      name: The filegroup.
      srcs: The sources of all the functions.
    """
    files, manual = [name + ".json"], ["manual"]
    for row, (fn, shapes, timed, bounds) in _WORK.items():
        variants = {row: {"constraints": ["%s <= %d" % pair for pair in zip(["n", "m"], bounds)]}}
        variants |= {"_".join([row] + [str(size) for size in sizes]): {"dims": dict(zip(["n", "m"], sizes))} for sizes in timed}
        model = {"constants": {"heads": 12}, "weights": {"params": "@minilm//:model.safetensors"}} if row == "minilm" else {}
        for library, sizes in variants.items():
            jax_to_stablehlo(name = library + "_export", srcs = srcs, fn = fn, input_shapes = shapes, tags = manual, **(sizes | model))
            jax_cc_library(name = library, class_name = "Sized", programs = {"Run": library + "_export"}, threads = 2, tags = manual)
            files.append(library + "_run")
    native.genrule(name = name + "_list", outs = [name + ".json"], cmd = "echo '%s' > $@" % json.encode(_WORK))
    native.filegroup(name = name, srcs = files, tags = manual)
