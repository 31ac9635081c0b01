"""A call through Program, timed against a jax.jit call on arrays that it already holds."""

import functools
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from benchmarks import measure
from jax_to_ir.parity import npy_files
from jax_to_ir.signature import dotted_names, pytrees

ROUNDS = 3


def jit_microseconds(call: Callable[[], Any]) -> float:
    times, end = [], time.perf_counter() + 1
    while (start := time.perf_counter()) < end:
        result = call()
        result = next(iter(result.values())) if isinstance(result, dict) else result
        (result[0] if isinstance(result, tuple) else result).block_until_ready()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def compare(label: str, name: str, inputs: dict[str, np.ndarray], **constants: float) -> None:
    jitted = jax.jit(functools.partial(dotted_names.import_object(name), **constants))
    call = functools.partial(jitted, *map(jax.device_put, inputs.values()))
    shapes = {key: f"f32{list(value.shape)}" for key, value in inputs.items()}
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        flags = [f"--fn={name}", f"--input_shapes={shapes}", f"--constants={constants}"]
        flags += [f"--imports={measure.ROOT}", f"--ir_dest={directory}/program"]
        subprocess.run([*measure.TOOL, *flags], check=True)
        for output, value in pytrees.named_leaves(call(), "out")[0]:
            npy_files.save(directory, output, value)
        command = [str(measure.ROOT / "cc_consumer/hlo_runner"), f"{directory}/program"]
        command += [f"{key}=@{npy_files.save(directory, key, v)}" for key, v in inputs.items()]
        command += [f"--expect_dir={directory}", "--atol=1e-4", "--benchmark"]
        rounds = [
            (json.loads(subprocess.check_output(command))["median_us"], jit_microseconds(call))
            for _ in range(ROUNDS)
        ]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    measure.row(label, f"{ours / theirs:.2f}× `jax.jit` ({ours:,.1f} µs against {theirs:,.1f})")


def main() -> None:
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> np.ndarray:
        return rng.normal(size=shape).astype(np.float32)

    compare("`fn`", "models.prog.fn", {"x": normal(8, 128), "y": normal(128, 32)}, z=3.14159)
    for size in (12, 256):
        root = normal(size, size)
        a = (root @ root.T / size + np.eye(size)).astype(np.float32)
        for name in ("cholesky", "solve", "eigh"):
            inputs = {"a": a, "b": normal(size)} if name == "solve" else {"a": a}
            compare(f"{name}, {size}×{size}", f"benchmarks.functions.{name}", inputs)


if __name__ == "__main__":
    main()
