"""Native libraries on one core: their size, start-up and calls."""

import functools
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

from benchmarks import calls, measure
from jax_to_ir import npy_files, pytrees
from models import cartpole, mlp


def arguments(directory: Path, fn: Any, inputs: dict[str, np.ndarray]) -> list[str]:
    """Those that run a binary on `inputs`, and check its results against jax.jit."""
    for name, value in pytrees.named_leaves(jax.jit(fn)(*inputs.values()), "out")[0]:
        npy_files.save(directory, name, value)
    words = [f"{name}=@{npy_files.save(directory, name, value)}" for name, value in inputs.items()]
    return [*words, f"--expect_dir={directory}", "--rtol=1e-4", "--atol=1e-4"]


def call_microseconds(binary: str, words: list[str]) -> float:
    output = subprocess.check_output([measure.ROOT / binary, *words, "--benchmark"])
    return float(json.loads(output)["median_us"])


def process_microseconds(command: list[Any]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return (time.perf_counter() - start) * 1e6


def compare(what: str, peer: str, ours: Any, theirs: Any, rounds: int = calls.ROUNDS) -> None:
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    a, b = (statistics.median(times) for times in zip(*pairs, strict=True))
    measure.row(what, f"{a / b:.3g}× {peer} ({a:,.1f} µs against {b:,.1f})")


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rng = np.random.default_rng(0)
    cart = {"state": np.array([0, 0.1, 0, 0], "f"), "forces": rng.normal(size=100).astype("f")}
    work: dict[str, Any] = {
        "mlp": (mlp.predict, {"x": rng.normal(size=(1, 64)).astype("f")}),
        "rollout_gradient": (cartpole.cost_and_gradient, cart),
        "rollout": (cartpole.rollout, cart),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, (fn, inputs) in work.items():
            words = arguments(Path(scratch, name), fn, inputs)
            ours = functools.partial(call_microseconds, f"models/{name}_run", words)
            call = functools.partial(jax.jit(fn), *map(jax.device_put, inputs.values()))
            compare(name, "`jax.jit`", ours, functools.partial(calls.jit_microseconds, call))
        by_hand = functools.partial(call_microseconds, "benchmarks/handwritten_rollout", words)
        compare("rollout", "hand-written C++", ours, by_hand)

        native = [measure.ROOT / "models/rollout_run", *words]
        runner = [measure.ROOT / "cc_consumer/hlo_runner", measure.ROOT / "models/rollout_hlo.pb"]
        starts = [functools.partial(process_microseconds, c) for c in (native, runner + words)]
        compare("process start to first result", "`hlo_runner`", starts[0], starts[1], rounds=15)

        stripped = Path(scratch, "stripped")
        subprocess.run(
            ["strip", "-o", stripped, measure.ROOT / "benchmarks/smallest_rollout"], check=True
        )
        measure.row("stripped executable of the rollout", f"{stripped.stat().st_size / 1e3:.0f} KB")


if __name__ == "__main__":
    main()
