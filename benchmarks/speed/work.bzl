"""Each row of the comparison, as a program and libraries."""

load("//:build_defs.bzl", "jax_cc_library", "jax_to_hlo", "jax_to_stablehlo", "jax_tune")

visibility("private")

_CARTPOLE = {"state": "f32[4]", "forces": "f32[100]"}  # buildifier: disable=unsorted-dict-items
_QUADROTOR = {"x": "f32[13]", "u": "f32[4]"}  # buildifier: disable=unsorted-dict-items
_CACHE = "f32[6,12,127,64]"
_OWN = "benchmarks.speed.models."
_NETWORKS = "benchmarks.speed.networks."
_SIMULATION = "benchmarks.speed.simulation."
_TRAINING = "benchmarks.speed.training."
_BERT = "models.bert.encoder.embed"

# Name: (function, inputs, whether it is also run on two cores).
# buildifier: disable=unsorted-dict-items
_ALSO_FOR_IREE = {
    "mlp_1": ("models.mlp.predict", {"x": "f32[1,64]"}, False),
    "rollout": ("models.cartpole.rollout", _CARTPOLE, False),
    "rollout_gradient": ("models.cartpole.cost_and_gradient", _CARTPOLE, False),
    "gru": (_OWN + "gru", {"x": "f32[50,32]"}, False),
    "particles": (_OWN + "particles", {"x": "f32[96,3]"}, False),
    "mlp_64": ("models.mlp.predict", {"x": "f32[64,64]"}, True),
    "convnet": (_OWN + "convnet", {"x": "f32[1,32,32,3]"}, True),
    "softmax": (_OWN + "softmax", {"x": "f32[128,1000]"}, False),
    "layer_norm": (_OWN + "layer_norm", {"x": "f32[128,768]"}, False),
    "byte_product": (_OWN + "byte_product", {"x": "s8[64,512]"}, False),
    "separable": (_OWN + "separable", {"x": "f32[1,28,28,24]"}, False),
    "mixer": (_OWN + "mixer", {"x": "f32[2,49,160]"}, False),
    "decoder": (_OWN + "decoder", {"x": "f32[1,48,256]"}, False),
    "minilm_16": (_BERT, {"ids": "s32[1,16]", "mask": "s32[1,16]"}, True),
}

# buildifier: disable=unsorted-dict-items
_WORK = _ALSO_FOR_IREE | {
    "minilm_128": (_BERT, {"ids": "s32[1,128]", "mask": "s32[1,128]"}, True),
    "encoder": (_NETWORKS + "encoder", {"x": "f32[1,1500,384]"}, True),
    "resnet18": (_NETWORKS + "resnet18", {"x": "f32[1,224,224,3]"}, True),
    "mobilenet_v2": (_NETWORKS + "mobilenet_v2", {"x": "f32[1,224,224,3]"}, True),
    "gpt2_prefill": ("benchmarks.speed.gpt2.prefill", {"ids": "s32[128]"}, True),
    "gpt2_decode": ("benchmarks.speed.gpt2.decode", {"ids": "s32[1]", "keys": _CACHE, "values": _CACHE}, True),
    "token_f32": (_NETWORKS + "token_f32", {"x": "f32[1,1024]"}, False),
    "token_bf16": (_NETWORKS + "token_bf16", {"x": "f32[1,1024]"}, False),
    "token_int8": (_NETWORKS + "token_int8", {"x": "f32[1,1024]"}, True),
    "token_int4": (_NETWORKS + "token_int4", {"x": "f32[1,1024]"}, False),
    "quadrotor_step": ("benchmarks.speed.quadrotor.step", _QUADROTOR, False),
    "quadrotor_jacobian": ("benchmarks.speed.quadrotor.jacobian", _QUADROTOR, False),
    "quadrotor_hessian": ("benchmarks.speed.quadrotor.hessian", _QUADROTOR | {"multipliers": "f32[13]"}, False),
    "kalman": (_OWN + "kalman", {"measurements": "f32[100,3]"}, False),
    "mjx_step": ("benchmarks.speed.robot.step", {"qpos": "f32[6]", "qvel": "f32[6]", "action": "f32[3]"}, False),
    "mjx_batch": ("benchmarks.speed.robot.steps", {"qpos": "f32[256,6]", "qvel": "f32[256,6]", "action": "f32[256,3]"}, False),
    "forces": (_SIMULATION + "forces", {"positions": "f32[500,3]", "senders": "s32[10000]", "receivers": "s32[10000]"}, True),
    "sampling_control": (_SIMULATION + "sampling_control", {"state": "f32[4]", "plan": "f32[30,2]", "seed": "s32[]"}, False),
    "ilqr": (_SIMULATION + "ilqr", {"state": "f32[4]", "plan": "f32[30,2]"}, False),
    "stencil": (_SIMULATION + "stencil", {"field": "f32[256,256]"}, False),
    "hamiltonian_step": (_SIMULATION + "hamiltonian_step", {"weights": "f32[32,16]", "seed": "s32[]"}, False),
    "nuts_step": ("benchmarks.speed.nuts.step", {"position": "f32[16]", "seed": "s32[]"}, False),
    "normal": (_SIMULATION + "normal", {"seed": "s32[]"}, True),
    "cumsum": (_SIMULATION + "cumsum", {"x": "f32[360,4096]"}, True),
    "polar": (_SIMULATION + "polar", {"x": "f32[2,256,256]"}, False),
    "transformer_gradient": (_TRAINING + "transformer_gradient", {"x": "f32[8,64,128]", "shift": "f32[]"}, True),
    "convnet_gradient": (_TRAINING + "convnet_gradient", {"x": "f32[16,32,32,3]", "shift": "f32[]"}, True),
    "optax_step": ("benchmarks.speed.optimizer.step", {"x": "f32[8,64,128]", "shift": "f32[]"}, True),
    "fft_1024": (_OWN + "fft", {"x": "c64[64,1024]"}, False),
    "fft_10007": (_OWN + "fft", {"x": "c64[10007]"}, False),
    "rfft2_256": (_OWN + "rfft2", {"x": "f32[256,256]"}, False),
    "solve_512": (_OWN + "solve", {"positive": "f32[512,512]", "x": "f32[512]"}, False),
    "cholesky_1024": (_OWN + "cholesky", {"positive": "f32[1024,1024]"}, False),
    "qr_256": (_OWN + "qr", {"positive": "f32[256,256]"}, False),
    "complex_matmul_256": (_OWN + "product", {"x": "c64[256,256]", "y": "c64[256,256]"}, False),
}

def _sources(fn):
    """The arguments of the export that say where the function and its weights are."""
    module = fn.rpartition(".")[0]
    if module == "models.bert.encoder":
        return {"constants": {"heads": 12}, "srcs": ["//models/bert:encoder.py"], "weights": {"params": "@minilm//:model.safetensors"}}
    if module == "benchmarks.speed.gpt2":
        return {
            "constants": {"heads": 12},
            "embed_weights": False,
            "srcs": ["gpt2.py", "//models/gpt2:model.py"],
            "weights": {"params": "@distilgpt2//:model.safetensors"},
        }
    if module == "benchmarks.speed.robot":
        return {
            "data": ["//models/robot:hopper.xml"],
            "deps": ["@robot_packages"],
            "srcs": ["robot.py", "//models/robot:hopper.py", "//models/robot:policy.py"],
        }
    if module == "benchmarks.speed.simulation":
        return {"srcs": ["simulation.py", "//models/potential:model.py"]}
    if module == "benchmarks.speed.optimizer":
        return {"deps": ["@robot_packages"], "srcs": ["optimizer.py", "training.py", "training_weights.py"]}
    if module == "benchmarks.speed.training":
        return {"srcs": ["training.py", "training_weights.py"]}
    if module == "benchmarks.speed.nuts":
        return {"deps": ["@blackjax_packages"], "srcs": ["nuts.py", "simulation.py", "//models/potential:model.py"]}
    return {"srcs": [("//models:" if module.startswith("models") else "") + module.rpartition(".")[2] + ".py"]}

def work(name):
    """Declares every row, and a filegroup of them with a list in `name.json`.

    Args:
      name: The filegroup.
    """
    files, manual = [name + ".json"], ["manual"]
    for row, (fn, shapes, is_large) in _WORK.items():
        arguments = _sources(fn) | {"fn": fn, "input_shapes": shapes, "tags": manual}
        jax_to_hlo(name = row + "_hlo", **arguments)
        if row in _ALSO_FOR_IREE:
            jax_to_stablehlo(name = row + "_portable", lapack = "never", check_with_xla = False, **arguments)
            files.append(row + "_portable")

        # A class packs the weights that it loads once.
        program = {"programs": {"Forward": row + "_hlo"}} if "embed_weights" in arguments else {"program": row + "_hlo"}
        libraries = {row: 1} | ({row + "_2": 2} if is_large else {})
        for library, threads in libraries.items():
            jax_cc_library(name = library, class_name = "Benchmarked", threads = threads, tags = manual, **program)
        jax_tune(name = row + "_tune", target = row, tags = manual)
        files += [library + "_run" for library in libraries] + [row + "_hlo.json"]
    native.genrule(
        name = name + "_list",
        outs = [name + ".json"],
        cmd = "echo '%s' > $@" % json.encode([[row, fn] for row, (fn, _, _) in _WORK.items()]),
    )
    native.filegroup(name = name, srcs = files, tags = manual)
