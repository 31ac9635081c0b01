"""Our libraries against jax.jit, the other runtimes and hand-written C++."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from absl.flags import FlagValues

from benchmarks.speed import contenders, page, rounds
from benchmarks.speed.contenders import CONTROL, HERE, OURS, Work
from jax_to_ir.command import flag_parser
from jax_to_ir.parity import npy_files
from jax_to_ir.signature import dtypes


def _input(name: str, dtype: str, shape: list[int], rng: np.random.Generator) -> Any:
    if name == "state":
        return np.array([0, 0.1, 0, 0])
    if name == "ids":
        return rng.integers(1000, 20000, shape)
    if name in ("receivers", "seed", "senders"):
        return np.array(rng.integers(0, 500, shape))
    if name == "mask":
        return np.ones(shape)
    if dtype == "s8":
        return rng.integers(-127, 128, shape)
    values = rng.standard_normal(shape)
    if name == "positive":
        return values @ values.T / len(values) + np.eye(len(values))
    if name == "position":  # Near the mode, where a sampler spends its time.
        return values / 20 + 1.7 * (np.arange(shape[-1]) == 0)
    if name in ("qpos", "qvel"):  # The robot's foot is then on the floor.
        return values / 20 - 0.19 * (np.arange(shape[-1]) == 1)
    return values + 1j * rng.standard_normal(shape) if dtype == "c64" else values


def prepare(name: str, fn: str, directory: Path) -> Work:
    """With the results of jax.jit to check the others by."""
    manifest, rng = json.loads((HERE / f"{name}_hlo.json").read_text()), np.random.default_rng(0)
    inputs = {}
    for port in manifest["inputs"]:
        if not port["name"].startswith("params."):
            values = _input(port["name"], port["dtype"], port["shape"], rng)
            inputs[port["name"]] = np.array(values, dtypes.to_numpy(port["dtype"]))
            npy_files.save(directory, port["name"], inputs[port["name"]])
    work = Work(name, fn, 1, directory, inputs, {})
    command = [*contenders.jit(work).command, *work.assignments, f"--output_dir={directory}"]
    costs = directory / "costs.json"
    subprocess.run([*command, f"--costs={costs}"], check=True, stdout=subprocess.DEVNULL)
    names = [port["name"] for port in manifest["outputs"] if "check" not in port]
    expected = {name: np.load(work.path(name)) for name in names}
    return dataclasses.replace(work, expected=expected, least=json.loads(costs.read_text()))


def measure(work: Work, flags: FlagValues) -> page.Row:
    ready, failures = {}, {}
    for name, make in contenders.MAKERS.items():
        try:
            if name not in flags.without and (contender := make(work)):
                # This brings its files into memory, where those of these two are already.
                if name not in ("jax.jit", CONTROL):
                    contender.first_result()
                ready[name] = (contender, *contender.first_result())
        except (AssertionError, RuntimeError, subprocess.SubprocessError) as error:
            if name == OURS:
                raise
            print(
                f"{work.name}, {name}: {error} {getattr(error, 'stderr', '')!s:.600}",
                file=sys.stderr,
            )
            is_wrong = isinstance(error, AssertionError)
            failures[name] = "wrong results" if is_wrong else "fails to compile or run"
    with contextlib.ExitStack() as stack:
        started = {
            n: stack.enter_context(c.started(flags.seconds)) for n, (c, _, _) in ready.items()
        }
        limits = contenders.at_peak(work, flags.seconds / 2)
        started |= {limit: stack.enter_context(each) for limit, each in limits.items()}
        timings = rounds.take_turns(started, flags.rounds)
    results = {
        name: page.Result(
            timings[name],
            startup * 1e3,
            memory,
            sum(p.stat().st_size for p in contender.files) / 1e6,
        )
        for name, (contender, startup, memory) in ready.items()
    }
    shares = {limit: timings[limit].over(timings[OURS]).median for limit in limits}
    name = work.name + (f", {work.cores} cores" if work.cores > 1 else "")
    return page.Row(name, results, failures, shares)


def main() -> None:
    peers = [name for name in contenders.MAKERS if name not in (OURS, CONTROL)]
    definitions: flag_parser.Definitions = {
        "only": ([], "A row to run. The results are then not written."),
        "without": ([], f"A peer to leave out: {', '.join(peers)}."),
        "rounds": (25, "How often each is timed."),
        "seconds": (0.02, "The length of a round."),
    }
    flags, _ = flag_parser.parse("speed [FLAG]...", definitions)
    if unknown := set(flags.without) - set(peers):
        flag_parser.refuse("speed [FLAG]...", f"there is no peer {min(unknown)}")
    rows = []
    for name, fn in json.loads((HERE / "work.json").read_text()):
        if flags.only and name not in flags.only:
            continue
        with tempfile.TemporaryDirectory() as directory:
            work = prepare(name, fn, Path(directory))
            for cores in (1, 2) if (HERE / f"{name}_2_run").exists() else (1,):
                rows.append(measure(dataclasses.replace(work, cores=cores), flags))
                print(
                    *map(",".join, rows[-1].details() if flags.only else ()),
                    rows[-1].summary(),
                    sep="\n",
                    flush=True,
                )
    if not flags.only and not flags.without:
        page.write(rows, Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "docs"))


if __name__ == "__main__":
    main()
