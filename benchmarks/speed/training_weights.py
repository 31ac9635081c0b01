"""The seeded weights of training.py, which PyTorch reads too."""

from typing import Any

import numpy as np

_RNG = np.random.default_rng(0)


def _weights(*shape: int) -> Any:
    return (_RNG.normal(size=shape) / np.prod(shape[:-1]) ** 0.5).astype(np.float32)


_SHAPES = {"qkv": (128, 384), "out": (128, 128), "up": (128, 512), "down": (512, 128)}
LAYERS = [{name: _weights(*shape) for name, shape in _SHAPES.items()} for _ in range(2)]
FILTERS = [_weights(3, 3, 3, 32), _weights(3, 3, 32, 64), _weights(8 * 8 * 64, 10)]
