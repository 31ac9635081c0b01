"""Part of hlo_runner's command line, for a peer whose times include Python's call."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from absl.flags import FlagValues

from jax_to_ir.command import flag_parser


def parse(command: str) -> tuple[FlagValues, str, list[np.ndarray]]:
    """The flags, the function's name and its inputs."""
    definitions: flag_parser.Definitions = {
        **flag_parser.set_by_rules("weights", "output_dir", "costs"),
        "benchmark": (0.0, ""),
        "benchmark_rounds": (True, ""),
    }
    flags, (name, *inputs) = flag_parser.parse(f"{command} FN INPUT... [FLAG]...", definitions)
    return flags, name, [np.load(word.partition("=@")[2]) for word in inputs]


def time_rounds(call: Callable[[], object], seconds: float) -> None:
    """One for each line of the input."""
    for _ in sys.stdin if seconds else ():
        times: list[float] = []
        end = time.perf_counter() + 1.1 * seconds
        while (start := time.perf_counter()) < end or len(times) < 2:
            call()
            times.append((time.perf_counter() - start) * 1e6)
        median, p99 = np.percentile(times[len(times) // 11 + 1 :], [50, 99])
        print(json.dumps({"median_us": median, "p99_us": p99, "calls": len(times)}), flush=True)
