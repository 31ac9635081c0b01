"""Times each spelling against the first of its group, on one core and on two."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import measure
from benchmarks.speed import rounds
from jax_to_ir.parity import npy_files

HERE = Path(__file__).absolute().parent
ROUNDS, SECONDS = 25, 0.02


def command(library: str, spelling: dict[str, Any], directory: Path) -> list[Any]:
    rng, flags = np.random.default_rng(0), []
    directory.mkdir()
    for name, described in spelling["inputs"].items():
        shape = json.loads(described[described.index("[") :])
        values = np.array([1, 4]) if name == "chosen" else rng.standard_normal(shape, np.float32)
        npy_files.save(directory, name, values)
    if spelling["weights"] and not spelling["embed"]:
        flags.append(f"--weights={HERE / spelling['weights']}.safetensors")
    flags += [f"--input_dir={directory}", f"--benchmark={SECONDS}", "--benchmark_rounds"]
    return [HERE / f"{library}_run", *flags]


def main() -> None:
    for group, members in json.loads((HERE / "groups.json").read_text()):
        with tempfile.TemporaryDirectory() as scratch:
            commands = {
                name: command(f"{group}_{name}", each, Path(scratch, name))
                for name, each in members
            }
            timings = [
                rounds.time_commands(
                    {name: [*each, f"--threads={cores}"] for name, each in commands.items()},
                    cores,
                    ROUNDS,
                )
                for cores in (1, 2)
            ]
        first, *others = commands
        measure.row(
            f"{group}, {first}", " | ".join(f"{t[first].median_us:.1f} µs" for t in timings)
        )
        for name in others:
            measure.row(
                f"{group}, {name}", " | ".join(str(t[name].over(t[first])) for t in timings)
            )


if __name__ == "__main__":
    main()
