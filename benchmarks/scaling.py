"""The generator and the debugger on large weights, long programs and a step of MJX."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import measure
from benchmarks.measure import ROOT, Usage

_LAYERS, _WIDTH = 30, 2048


def compile_source() -> Usage:
    return measure.run(["g++", "-std=c++17", "-O1", "-fstack-usage", f"-I{ROOT}", "-c", "f.cc"])


def large_weights() -> None:
    rng = np.random.default_rng(0)
    weights = {f"w{i}": rng.standard_normal((_WIDTH, _WIDTH), np.float32) for i in range(_LAYERS)}
    np.savez("weights.npz", allow_pickle=False, **weights)
    del weights
    megabytes = os.path.getsize("weights.npz") / 1e6
    options = {"input_shapes": {"x": f"f32[8,{_WIDTH}]"}, "weights": {"params": "weights.npz"}}
    flags = [f"--{name}={value}" for name, value in options.items()]
    hlo = [*measure.TOOL, f"--imports={ROOT}", "--fn=benchmarks.functions.layers", *flags]
    stages = {
        "export for a library": measure.export_for_library(
            "benchmarks.functions.layers", **options
        ),
        "generate": measure.generate_library(),
        "compile": compile_source(),
        "link": measure.run(["g++", "-shared", "-o", "f.so", "kernels.o", "data.o"]),
        "export HLO": measure.run([*hlo, "--ir_dest=hlo"]),
        "write its text": measure.run([*hlo, "--text_of=hlo", "--ir_human_dest=text"]),
    }
    for name, usage in stages.items():
        memory = f"{usage.total_mb / megabytes:.1f}× the weights in all processes"
        measure.row(f"{megabytes:.0f} MB of weights: {name}", f"{usage.seconds:.1f} s, {memory}")


def long_programs() -> None:
    seconds, frames = [], []
    for layers in (200, 2000):
        exporting = measure.export_for_library(
            "benchmarks.functions.chain",
            input_shapes={"x": "f32[32,32]"},
            constants={"layers": layers},
        )
        usages = exporting, measure.generate_library(), compile_source()
        seconds.append([usage.seconds for usage in usages])
        lines = Path("f.su").read_text().splitlines()
        frames.append(max(int(line.split("\t")[1]) for line in lines))
    for name, short, long in zip(("export", "generate", "compile"), *seconds, strict=True):
        measure.row(f"2,000 layers over 200: {name}", f"{long / short:.1f}× ({long:.1f} s)")
    measure.row("The largest stack frame", f"{frames[1]:,} bytes, against {frames[0]:,}")


def mjx_step() -> None:
    here = ROOT / "benchmarks/speed"
    runner = [str(ROOT / "cc_consumer/hlo_runner"), str(here / "mjx_step_hlo.pb")]
    inputs = ["qpos=[0,-0.19,0,0,0,0]", "qvel=[0,0,0,0,0,0]", "action=[1,0,1]"]
    compiling = measure.run([*runner, *inputs], stdout=subprocess.DEVNULL).seconds
    # The slowest case: it has to look at every value.
    dump = ["--dump_values=values", "--dump_operations=sine"]
    looking = measure.run([*runner, *inputs, *dump], stdout=subprocess.DEVNULL).seconds
    measure.row(
        "Every value of an MJX step", f"{looking:.1f} s, {looking / compiling:.2f}× compiling it"
    )
    report = json.loads((ROOT / "benchmarks/mjx_report.json").read_text())
    line, share = next(iter(report["flops"]["shares"]["by_innermost_source"].items()))
    measure.row("Its FLOPs on the heaviest line", f"{share:.0%}, on {line}")


def main() -> None:
    for benchmark in (large_weights, long_programs, mjx_step):
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            benchmark()


if __name__ == "__main__":
    main()
