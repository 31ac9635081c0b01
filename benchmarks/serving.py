"""Loading from a compilation cache, against JAX with its own, and calling from two threads."""

import functools
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

from benchmarks import measure

SERVE, WORK = measure.ROOT / "benchmarks/serve", measure.ROOT / "benchmarks/speed"
(WEIGHTS,) = measure.ROOT.parent.glob("*minilm/model.safetensors")


def number(*command: Any) -> float:
    return float(subprocess.check_output(command))


def load_in_jax(cache: str) -> None:
    """Prints the seconds to read the weights, trace and compile, once JAX itself has started."""
    import jax

    from models.bert import encoder
    from models.checkpoints import read_tree

    jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.devices()
    start, tokens = time.perf_counter(), jax.ShapeDtypeStruct((1, 128), "int32")
    weights = jax.device_put(read_tree(str(WEIGHTS)))
    jax.jit(functools.partial(encoder.embed, heads=12)).lower(weights, tokens, tokens).compile()
    print(time.perf_counter() - start)


def main() -> None:
    contenders = {
        "embedded": lambda cache: number(SERVE, "load", WORK / "minilm_128_hlo.pb", cache),
        "from a file": lambda cache: number(
            SERVE, "load", measure.ROOT / "benchmarks/minilm_apart.pb", cache, WEIGHTS
        ),
        "jax": lambda cache: number(sys.executable, "-B", "-m", "benchmarks.serving", cache),
    }
    rounds: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    for _ in range(3):
        for name, load in contenders.items():
            with tempfile.TemporaryDirectory() as cache:
                rounds[name].append((load(cache), load(cache)))
    medians = {
        name: [statistics.median(t) for t in zip(*pairs, strict=True)]
        for name, pairs in rounds.items()
    }
    in_jax = medians.pop("jax")[1]
    for name, (cold, warm) in medians.items():
        measure.row(
            f"MiniLM from a warm cache, weights {name}",
            f"{warm:.2f} s: {warm / cold:.2f} of the cold time, "
            f"{warm / in_jax:.2f} of JAX's warm time",
        )

    for name in ("mlp_1", "rollout", "mlp_64", "minilm_16"):
        calls = [
            [number(SERVE, "call", WORK / f"{name}_hlo.pb", threads) for threads in "12"]
            for _ in range(3)
        ]
        one, two = (statistics.median(counts) for counts in zip(*calls, strict=True))
        measure.row(
            f"two threads on {name}, a call of {1e6 / one:,.0f} µs",
            f"{two / one:.2f}× the calls of one",
        )


if __name__ == "__main__":
    load_in_jax(sys.argv[1]) if sys.argv[1:] else main()
