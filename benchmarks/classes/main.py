"""What a class costs: calls and compilation with many leaves, and loaded or shared weights."""

import functools
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp

from benchmarks import calls, measure
from benchmarks.classes import functions

HERE = measure.ROOT / "benchmarks/classes"
ROUNDS = 101
BATCHES = (1, 8, 64)
CALLERS = {
    "class": "bool Call(Class2000& f, Class2000::State& s) { return f.Halve(s, s).ok(); }",
    "program": "bool Call(Program2000& f, Program2000::Inputs& i, Program2000::Outputs& o) "
    "{ return f.Run(i, o).ok(); }",
}


def microseconds(library: str, *arguments: str) -> float:
    command = [str(HERE / f"{library}_run"), "--benchmark=0.02", *arguments]
    return float(json.loads(subprocess.check_output(command))["median_us"])


def ratio(first: Callable[[], float], second: Callable[[], float]) -> str:
    """The median of rounds that alternate, and the quartiles."""
    low, middle, high = statistics.quantiles(first() / second() for _ in range(ROUNDS))
    return f"{middle:.2f}× ({low:.2f} to {high:.2f})"


def many_leaves(kind: str) -> None:
    def call(leaves: int) -> float:
        inputs = [f"state.leaf{index}=[1,2,3,4]" for index in range(leaves)]
        return microseconds(f"{kind}{leaves}", *inputs, *["--method=Halve"] * (kind == "class"))

    measure.row(f"{kind}: 2,000 leaves against 200", ratio(lambda: call(2000), lambda: call(200)))
    state = {f"leaf{index}": jnp.arange(1.0, 5.0) for index in range(2000)}
    jitted = functools.partial(jax.jit(functions.halve), state)
    jitted()
    theirs, ours = calls.jit_microseconds(jitted), statistics.median(call(2000) for _ in range(9))
    measure.row(f"{kind}: against `jax.jit`", f"1/{theirs / ours:.0f} ({ours:.0f} µs)")
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "caller.cc")
        source.write_text(f'#include "benchmarks/classes/{kind}2000.h"\n{CALLERS[kind]}\n')
        command = ["g++", "-O2", "-std=c++17", f"-I{measure.ROOT}", "-c", source]
        usage = measure.run(command, cwd=scratch)
    measure.row(f"{kind}: compiling a caller", f"{usage.seconds:.1f} s, {usage.largest_mb:.0f} MB")


def shared_weights() -> None:
    for batch in BATCHES:
        arguments = [f"--method=Batch{batch}", f"x={[[1] * functions.WIDTH] * batch}"]
        weights = f"--weights={HERE / 'weights.npz'}"
        loaded = functools.partial(microseconds, "loaded", weights, *arguments)
        embedded = functools.partial(microseconds, "embedded", *arguments)
        measure.row(f"loaded against embedded weights, batch {batch}", ratio(loaded, embedded))
    stored = (HERE / "embedded.data.o").stat().st_size / (HERE / "weights.npz").stat().st_size
    measure.row(f"constants of {len(BATCHES)} methods against their weights", f"{stored:.2f}×")


if __name__ == "__main__":
    os.sched_setaffinity(0, measure.pinned_cores(1))
    for each in CALLERS:
        many_leaves(each)
    shared_weights()
