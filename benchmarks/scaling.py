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


def export(fn: str, *flags: str) -> Usage:
    outputs = ["--ir_dest=program", "--manifest_dest=manifest"]
    return measure.run([*measure.TOOL, f"--imports={ROOT}", f"--fn={fn}", *flags, *outputs])


def generate() -> Usage:
    (llvm,) = ROOT.parent.glob("*rules_jax_native/site-packages")
    flags = ["--program=program", "--manifest=manifest", "--backend=native", "--class_name=Model"]
    flags += ["--platform=linux_x86_64", "--cpu=x86-64-v3", f"--llvm={llvm}", "--threads=1"]
    flags += ["--header=f.h", "--source=f.cc", "--main=main.cc", "--kernels=kernels.o"]
    flags += ["--data=data.o", "--openblas_calls=calls"]
    return measure.run([ROOT / "jax_to_ir/native_tool", measure.TOOL[1], *flags])


def compile_source() -> Usage:
    return measure.run(["g++", "-std=c++17", "-O1", "-fstack-usage", f"-I{ROOT}", "-c", "f.cc"])


def large_weights() -> None:
    rng = np.random.default_rng(0)
    weights = {f"w{i}": rng.standard_normal((_WIDTH, _WIDTH), np.float32) for i in range(_LAYERS)}
    np.savez("weights.npz", allow_pickle=False, **weights)
    del weights
    megabytes = os.path.getsize("weights.npz") / 1e6
    flags = [f"--input_shapes={{'x': 'f32[8,{_WIDTH}]'}}", "--weights={'params': 'weights.npz'}"]
    stages = {
        "export": export("benchmarks.functions.layers", *flags),
        "generate": generate(),
        "compile": compile_source(),
        "link": measure.run(["g++", "-shared", "-o", "f.so", "kernels.o", "data.o"]),
    }
    text = ["--fn=unused", flags[0], "--text_of=program", "--ir_human_dest=text"]
    for name, usage in (stages | {"write the text": measure.run([*measure.TOOL, *text])}).items():
        memory = f"{usage.total_mb / megabytes:.1f}× the weights in all processes"
        measure.row(f"{megabytes:.0f} MB of weights: {name}", f"{usage.seconds:.1f} s, {memory}")


def long_programs() -> None:
    seconds, frames = [], []
    for layers in (200, 2000):
        flags = ["--input_shapes={'x': 'f32[32,32]'}", f"--constants={{'layers': {layers}}}"]
        usages = export("benchmarks.functions.chain", *flags), generate(), compile_source()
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
