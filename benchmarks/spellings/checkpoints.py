"""checkpoints.py LISTED STACKED: writes the same seeded bf16 layers in those two forms."""

import sys

import jax.numpy as jnp
import numpy as np
from safetensors.numpy import save_file

LAYERS, WIDTH = 8, 256


def write(listed_path: str, stacked_path: str) -> None:
    rng = np.random.default_rng(0)
    shapes = {"up": (4 * WIDTH, WIDTH), "bias": (4 * WIDTH,), "down": (WIDTH, 4 * WIDTH)}
    stacked = {
        name: rng.normal(0, 0.03, (LAYERS, *shape)).astype(jnp.bfloat16)
        for name, shape in shapes.items()
    }
    listed = {f"layers.{i}.{name}": stacked[name][i] for name in shapes for i in range(LAYERS)}
    save_file(listed, listed_path)
    save_file(stacked, stacked_path)


if __name__ == "__main__":
    write(*sys.argv[1:])
