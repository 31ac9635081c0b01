"""A package that uses each generating rule, on code that is open to its environment."""

from tests.integration.outsider import LOAD

MODEL = """\
import os, time
import jax, jax.numpy as jnp, numpy as np

DRAWN = jax.random.normal(jax.random.key(0), (40, 300)) * np.exp(np.linspace(0, 1, 300))

def fn(x):  # A comment.
    for name in {"sin", "cos", "tanh", "abs", "exp2"}:
        x = getattr(jnp, name)(x) * (1 + len(os.environ.get("JAX_SURPRISE", "")) + time.timezone)
    x = x * jax.lax.fori_loop(0, 9, lambda i, v: v[::-1] + jnp.sin(v * i), x[0])
    return {"é": jnp.sort(x @ DRAWN) * 0.25, "noise": jax.random.uniform(jax.random.key(1), (2,))}
"""
BUILD = """\
[
    jax_to_ir(
        name = format.lower() + ("_in_worker" if worker else ""),
        srcs = ["model.py"],
        fn = "every.model.fn",
        format = format,
        input_shapes = {"x": "f32[2000,40]"},
        worker = worker,
    )
    for format in ["HLO", "STABLEHLO", "TF"]
    for worker in [False, True]
]
jax_cc_library(name = "library", program = ":hlo", threads = 3)
jax_report(name = "report", program = ":hlo")
filegroup(name = "dumps", srcs = [":report"], output_group = "passes")
filegroup(
    name = "every",
    srcs = [name + ".json" for name in ["hlo", "stablehlo", "tf"]] +
           [name + "_in_worker" for name in ["hlo", "stablehlo", "tf"]] +
           [name + suffix + extension for suffix in ["", "_in_worker"]
            for name, extension in {"hlo": ".txt", "stablehlo": ".mlir", "tf": ".txt"}.items()] +
           ["library.h", ":report", ":dumps"],
)
"""
GENERATING = {"Genrule": 7, "JaxExport": 6, "JaxCcGenerate": 1, "JaxReport": 2}


def add_to(workspace):
    workspace.write("every/model.py", MODEL)
    workspace.write("every/BUILD", LOAD + BUILD)


def outputs(workspace):
    folder = workspace.path / "bazel-bin/every"
    files = (
        path
        for path in folder.rglob("*")
        if path.is_file() and path.suffix not in (".flags", ".params")
    )
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
