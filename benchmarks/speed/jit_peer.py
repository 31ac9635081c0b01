"""jax.jit behind part of hlo_runner's command line."""

import contextlib
import functools
import json
import sys
from pathlib import Path

sys.path.sort(key=lambda root: "jax_newest" not in root)

import jax  # noqa: E402
from jax.experimental import checkify  # noqa: E402

from benchmarks.speed import least_work, python_peer  # noqa: E402
from jax_to_ir.parity import npy_files  # noqa: E402
from jax_to_ir.signature import dotted_names, pytrees  # noqa: E402
from models.checkpoints import read_tree  # noqa: E402


def main() -> None:
    flags, name, arguments = python_peer.parse("jit_peer")
    # Waiting for a result is quicker when the calling thread computes it.
    jax.config.update("jax_cpu_enable_async_dispatch", False)

    with contextlib.redirect_stdout(sys.stderr):  # MJX prints as it is imported.
        fn = dotted_names.import_object(name)
    if flags.weights:
        # Both checkpoints have that many heads. The errors of GPT-2's checks are dropped.
        checked = checkify.checkify(functools.partial(fn, heads=12))
        fn = lambda *arrays: checked(*arrays)[1]  # noqa: E731
        arguments.insert(0, read_tree(flags.weights))
    call = functools.partial(jax.jit(fn), *jax.device_put(arguments))
    results = jax.block_until_ready(call())
    for name, value in pytrees.named_leaves(results, "out")[0] if flags.output_dir else []:
        npy_files.save(Path(flags.output_dir), name, value)
    if flags.costs:
        Path(flags.costs).write_text(json.dumps(least_work.of(fn, arguments)))
    key = next(iter(results)) if isinstance(results, dict) else None
    array = (lambda: call()[key]) if key else call
    python_peer.time_rounds(lambda: array().block_until_ready(), flags.benchmark)


if __name__ == "__main__":
    main()
