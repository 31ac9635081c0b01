"""Our libraries against jax.jit, ONNX Runtime, IREE and hand-written C++, in one run."""

import argparse
import dataclasses
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import contenders, page
from benchmarks.speed.contenders import HERE, Work
from benchmarks.speed.page import Result
from jax_to_ir.parity import npy_files
from jax_to_ir.signature import dtypes


def prepare(name: str, fn: str, directory: Path) -> tuple[Work, int]:
    """With the results of jax.jit to check the others by, and its FLOPs."""
    report, rng = json.loads((HERE / f"{name}_report.json").read_text()), np.random.default_rng(0)
    special: dict[str, Any] = {
        "state": lambda shape: np.array([0, 0.1, 0, 0]),
        "ids": lambda shape: rng.integers(1000, 20000, shape),
        "mask": np.ones,
    }
    inputs = {}
    for port in report["parameters"]:
        default = (
            (lambda shape: rng.integers(-127, 128, shape))
            if port["dtype"] == "s8"
            else rng.standard_normal
        )
        inputs[port["name"]] = special.get(port["name"], default)(port["shape"]).astype(
            dtypes.to_numpy(port["dtype"])
        )
        npy_files.save(directory, port["name"], inputs[port["name"]])
    work = Work(name, fn, 1, directory, inputs, {})
    subprocess.run(
        [*contenders.jit(work).command, *work.assignments, f"--output_dir={directory}"], check=True
    )
    expected = {port["name"]: np.load(work.path(port["name"])) for port in report["results"]}
    return dataclasses.replace(work, expected=expected), report["flops"]["total"]


def measure(work: Work, flops: int, flags: argparse.Namespace) -> Iterator[Result]:
    ready = {}
    for name, make in contenders.MAKERS.items():
        if name in flags.without:
            continue
        try:
            if contender := make(work):
                contender.first_result()  # It also brings the files into memory.
                ready[name] = (contender, *contender.first_result())
        except (AssertionError, RuntimeError, subprocess.SubprocessError) as error:
            if name.startswith(contenders.OURS):
                raise
            print(
                f"{work.name}, {name}: {error} {getattr(error, 'stderr', '')!s:.600}",
                file=sys.stderr,
            )
            yield Result(
                work.name,
                work.cores,
                name,
                failure="wrong results"
                if isinstance(error, AssertionError)
                else "fails to compile or run",
            )
    rounds = [
        {name: c.microseconds(flags.seconds) for name, (c, _, _) in ready.items()}
        for _ in range(flags.rounds)
    ]
    for name, (contender, startup, memory) in ready.items():
        medians, tails = zip(*(times[name] for times in rounds), strict=True)
        size = sum(path.stat().st_size for path in contender.files) / 1e6
        p99 = statistics.median(tails) if tails[0] else None
        yield Result(
            work.name,
            work.cores,
            name,
            statistics.median(medians),
            p99,
            startup * 1e3,
            memory,
            size,
            flops,
        )


def peak_gflops(cores: int) -> float:
    """Of that many cores at once."""
    processes = [
        subprocess.Popen(["taskset", "-c", core, HERE / "peak_flops"], stdout=subprocess.PIPE)
        for core in contenders.pinned_cores(cores)
    ]
    return sum(float(process.communicate()[0]) for process in processes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", action="append", help="a row to run; then the page is not written"
    )
    parser.add_argument("--without", action="append", default=[], choices=list(contenders.MAKERS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.3)
    flags = parser.parse_args()
    results, peaks_of_two = [], []
    for name, fn in json.loads((HERE / "work.json").read_text()):
        if flags.only and name not in flags.only:
            continue
        with tempfile.TemporaryDirectory() as directory:
            work, flops = prepare(name, fn, Path(directory))
            for cores in (1, 2) if (HERE / f"{name}_2_run").exists() else (1,):
                if cores == 2:
                    peaks_of_two.append(peak_gflops(2))
                results += (
                    row := list(measure(dataclasses.replace(work, cores=cores), flops, flags))
                )
                print(
                    f"{name} on {cores}:",
                    ", ".join(f"{r.contender} {r.failure or f'{r.median_us:,.1f}'}" for r in row),
                    flush=True,
                )
    if not flags.only and not flags.without:
        docs = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "docs")
        page.write(results, peak_gflops(1), peaks_of_two, docs)


if __name__ == "__main__":
    main()
