"""The size and start-up of a small native library. benchmarks/speed has its calls."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import measure

INPUTS = ["state=[0,0.1,0,0]", f"forces={[1] * 100}"]


def milliseconds(*command: Any) -> float:
    start = time.perf_counter()
    subprocess.run([*command, *INPUTS], stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    root = measure.ROOT
    commands = [
        [root / "models/rollout_run"],
        [root / "cc_consumer/hlo_runner", root / "models/rollout_hlo.pb"],
    ]
    rounds = [[milliseconds(*command) for command in commands] for _ in range(15)]
    native, runner = (statistics.median(times) for times in zip(*rounds, strict=True))
    measure.row(
        "process start to first result", f"{native:.1f} ms, {native / runner:.3f}× `hlo_runner`"
    )
    with tempfile.TemporaryDirectory() as scratch:
        stripped = Path(scratch, "stripped")
        subprocess.run(["strip", "-o", stripped, root / "benchmarks/smallest_rollout"], check=True)
        measure.row("stripped executable of the rollout", f"{stripped.stat().st_size / 1e3:.0f} KB")


if __name__ == "__main__":
    main()
