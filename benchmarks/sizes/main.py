"""Libraries with symbolic dimensions against libraries of exactly one size, and against peers."""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import measure
from benchmarks.speed import contenders, rounds
from jax_to_ir.command import flag_parser
from jax_to_ir.parity import npy_files
from jax_to_ir.signature import shapes

HERE = Path(__file__).absolute().parent
ROUNDS, SECONDS = 25, 0.02
LENGTHS = (4, 8, 16, 32, 64, 128, 256)


def draw(described: Mapping[str, str], values: Sequence[int]) -> dict[str, Any]:
    rng, sizes, inputs = np.random.default_rng(0), dict(zip("nm", values, strict=False)), {}
    integers = {"ids": (1000, 20000), "mask": (1, 2), "species": (0, 10)}
    for name, text in described.items():
        spec = shapes.parse(text).with_sizes(sizes)
        shape = tuple(map(int, spec.shape))
        if spec.dtype == "s32":
            inputs[name] = rng.integers(*integers.get(name, (0, sizes["n"])), shape, np.int32)
        else:
            inputs[name] = rng.standard_normal(shape, np.float32) / (10 if name == "state" else 1)
    return inputs


def timed(library: str, inputs: Mapping[str, Any], directory: Path, cores: int) -> list[Any]:
    for name, values in inputs.items():
        npy_files.save(directory, name, values)
    flags = [f"--input_dir={directory}", f"--benchmark={SECONDS}", "--benchmark_rounds"]
    return [HERE / f"{library}_run", *flags, f"--threads={cores}"]


def against_exact(row: str, described: Mapping[str, str], values: Sequence[int]) -> str:
    libraries = {"any": row, "exact": "_".join([row, *map(str, values)])}
    with tempfile.TemporaryDirectory() as scratch:
        inputs = draw(described, values)
        commands = {key: timed(each, inputs, Path(scratch), 1) for key, each in libraries.items()}
        timings = rounds.time_commands(commands, 1, ROUNDS)
    return f"{values}: {timings['any'].median_us:,.1f} µs, {timings['any'].over(timings['exact'])}"


def costs(fn: str, described: Mapping[str, str], **sizes: object) -> np.ndarray[Any, Any]:
    """The seconds to build it, the bytes of its own code, and its scratch memory."""
    if "ids" in described:
        (weights,) = measure.ROOT.parent.glob("*minilm/model.safetensors")
        sizes |= {"constants": {"heads": 12}, "weights": {"params": str(weights)}}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        seconds = measure.export_for_library(fn, input_shapes=described, **sizes).seconds
        seconds += measure.generate_library("--method_name=Run").seconds
        headers = f"-I{os.environ['BUILD_WORKSPACE_DIRECTORY']}"
        seconds += measure.run(["c++", "-std=c++17", "-O2", headers, "-c", "f.cc"]).seconds
        code_bytes = measure.code_bytes("f.o", "kernels.o", "data.o")
        scratch_bytes = re.findall(r"_SCRATCH_BYTES (\d+)", Path("f.h").read_text())[0]
        return np.array([seconds, code_bytes, int(scratch_bytes)])


def against_peers(described: Mapping[str, str], cores: int) -> str:
    """Each peer gets a model of exactly each length, which is where it is fastest."""
    totals: dict[str, Any] = {}
    for length in LENGTHS:
        with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
            inputs, directory = draw(described, (1, length)), Path(scratch)
            ours = timed("minilm", inputs, directory, cores)
            measure.run([ours[0], f"--input_dir={directory}", f"--output_dir={directory}"])
            expected = {"out": np.load(directory / "out.npy")}
            work = contenders.Work(f"minilm_{length}", "", cores, directory, inputs, expected)
            running = {"ours": stack.enter_context(rounds.started(ours, cores))}
            for name in ("ONNX Runtime", "OpenVINO"):
                peer = contenders.MAKERS[name](work)
                assert peer and peer.first_result()
                running[name] = stack.enter_context(peer.started(SECONDS))
            for name, timing in rounds.take_turns(running, ROUNDS).items():
                totals[name] = totals.get(name, 0) + np.array(timing.medians)
    timings = {name: rounds.Timing(list(each)) for name, each in totals.items()}
    own, (name, fastest) = timings.pop("ours"), min(timings.items(), key=lambda t: t[1].median_us)
    return f"{own.median_us / 1e3:.1f} ms, {own.over(fastest)} of {name}"


def main() -> None:
    flags, _ = flag_parser.parse("sizes [FLAG]...", {"only": ([], "A row to run, or `peers`.")})
    work = json.loads((HERE / "work.json").read_text())
    for row, (fn, described, timed_at, bounds) in work.items():
        if flags.only and row not in flags.only:
            continue
        largest = dict(zip("nm", bounds, strict=False))
        symbolic = costs(fn, described, constraints=[f"{k} <= {n}" for k, n in largest.items()])
        ratios = symbolic / costs(fn, described, dims=largest)
        times = (against_exact(row, described, values) for values in timed_at)
        measure.row(row, " | ".join([*times, *(f"{ratio:.2f}" for ratio in ratios)]))
    if not flags.only or "peers" in flags.only:
        mixes = (against_peers(work["minilm"][1], cores) for cores in (1, 2))
        measure.row(f"MiniLM at the lengths {LENGTHS}", " | ".join(mixes))


if __name__ == "__main__":
    main()
