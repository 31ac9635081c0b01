"""The functions that this benchmark compiles. `python functions.py FILE.npz` writes weights."""

import sys

import jax
import numpy as np

WIDTH, LAYERS = 256, 4


def halve(state: dict[str, jax.Array]) -> dict[str, jax.Array]:
    return {name: leaf / 2 for name, leaf in state.items()}


def perceptron(params: list[dict[str, jax.Array]], x: jax.Array) -> jax.Array:
    for layer in params:
        x = jax.nn.relu(x @ layer["w"] + layer["b"])
    return x


if __name__ == "__main__":
    rng, shapes = np.random.default_rng(0), {"w": (WIDTH, WIDTH), "b": (WIDTH,)}
    weights = {
        f"{layer}.{name}": rng.normal(0, 0.1, shape).astype(np.float32)
        for layer in range(LAYERS)
        for name, shape in shapes.items()
    }
    np.savez(sys.argv[1], allow_pickle=False, **weights)
