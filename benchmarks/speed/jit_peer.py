"""jax.jit behind part of hlo_runner's command line. Its times include Python's call."""

import contextlib
import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.sort(key=lambda root: "jax_newest" not in root)

import jax  # noqa: E402
import numpy as np  # noqa: E402
from jax.experimental import checkify  # noqa: E402

from jax_to_ir.command import flag_parser
from jax_to_ir.parity import npy_files  # noqa: E402
from jax_to_ir.signature import dotted_names, pytrees  # noqa: E402
from models.checkpoints import read_tree  # noqa: E402


def _time(call: Callable[[], Any], seconds: float) -> str:
    times: list[float] = []
    end = time.perf_counter() + 1.1 * seconds
    while (start := time.perf_counter()) < end or len(times) < 2:
        call().block_until_ready()
        times.append((time.perf_counter() - start) * 1e6)
    median, p99 = np.percentile(times[len(times) // 11 + 1 :], [50, 99])
    return json.dumps({"median_us": median, "p99_us": p99, "calls": len(times)})


def main() -> None:
    definitions: flag_parser.Definitions = {
        **flag_parser.set_by_rules("weights", "output_dir"),
        "benchmark": (0.0, ""),
        "benchmark_rounds": (True, ""),
    }
    flags, (name, *inputs) = flag_parser.parse("jit_peer FN INPUT... [FLAG]...", definitions)
    # Waiting for a result is quicker when the calling thread computes it.
    jax.config.update("jax_cpu_enable_async_dispatch", False)

    with contextlib.redirect_stdout(sys.stderr):  # MJX prints as it is imported.
        fn = dotted_names.import_object(name)
    arguments = [np.load(word.partition("=@")[2]) for word in inputs]
    if flags.weights:
        # Both checkpoints have that many heads. The errors of GPT-2's checks are dropped.
        checked = checkify.checkify(functools.partial(fn, heads=12))
        fn = lambda *arrays: checked(*arrays)[1]  # noqa: E731
        arguments.insert(0, read_tree(flags.weights))
    call = functools.partial(jax.jit(fn), *jax.device_put(arguments))
    results = jax.block_until_ready(call())
    for name, value in pytrees.named_leaves(results, "out")[0] if flags.output_dir else []:
        npy_files.save(Path(flags.output_dir), name, value)
    key = next(iter(results)) if isinstance(results, dict) else None
    for _ in sys.stdin if flags.benchmark else ():
        print(_time((lambda: call()[key]) if key else call, flags.benchmark), flush=True)


if __name__ == "__main__":
    main()
