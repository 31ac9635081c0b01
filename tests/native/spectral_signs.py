"""Prints how often the runtime's eigh and svd give jax.jit's signs, for docs/accuracy.md."""

import contextlib
import dataclasses
import tempfile

import jax
import numpy as np
from jax import lax

from jax_to_ir.native import targets
from tests.support.driver import Driver

SIZES = (3, 6, 10, 20, 25, 26, 50, 100)
MATRICES = 200


def vectors(matrices):
    return [(lax.linalg.eigh(a)[0], lax.linalg.svd(a)[0]) for a in matrices]


def percentages(driver, dtype):
    """For eigh and for svd, the share of the matrices of each size whose every vector matches."""
    rng = np.random.default_rng(0)
    parts = [rng.normal(size=(2, MATRICES, n, n)) for n in SIZES]
    inputs = {"matrices": [(x + 1j * y if dtype[0] == "c" else x).astype(dtype) for x, y in parts]}
    target = dataclasses.replace(targets.DEFAULT, has_openblas=False)
    ours = driver.run(driver.build_library(driver.export(vectors, inputs), cpu=target), inputs)
    pairs = zip(ours.values(), jax.tree.leaves(jax.jit(vectors)(**inputs)), strict=True)
    shares = [f"{(np.abs(a - b).max((1, 2)) < 0.02).mean():.1%}" for a, b in pairs]
    return {"eigh": shares[::2], "svd": shares[1::2]}


def main():
    jax.config.update("jax_enable_x64", True)
    print(f"| size | {' | '.join(map(str, SIZES))} |\n|---|{'---:|' * len(SIZES)}")
    with (
        tempfile.TemporaryDirectory() as directory,
        contextlib.closing(Driver(directory)) as driver,
    ):
        for name, dtype in {"f32": "f4", "c64": "c8", "f64": "f8"}.items():
            for operation, shares in percentages(driver, dtype).items():
                print(f"| `{operation}` in `{name}` | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
