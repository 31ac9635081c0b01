"""What a checkpoint holds, in any format."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from jax_to_ir.signature.shapes import ArraySpec


@dataclasses.dataclass(frozen=True)
class StoredArray:
    key: str
    spec: ArraySpec
    load: Callable[[], np.ndarray]
    # It was saved from a Python number, whose 64 bits nobody chose.
    is_weakly_typed: bool = False


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    arrays: list[StoredArray]
    # The same arrays as a pytree, if the format records one.
    tree: Any = None
