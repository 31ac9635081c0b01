"""Arrays as the .npy files that hlo_runner reads and writes."""

from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np

from jax_to_ir.signature import dtypes


def widen(array: Any) -> np.ndarray:
    """The array in a type of NumPy's own that holds all of its values."""
    value = np.asarray(array)
    if value.dtype.names:  # JAX's float0.
        return np.zeros(value.shape, bool)
    if value.dtype.type.__module__ == "numpy":
        return value
    if jnp.issubdtype(value.dtype, jnp.floating):
        return value.astype(np.float32)
    return value.astype(np.int8 if jnp.issubdtype(value.dtype, jnp.signedinteger) else np.uint8)


def path_of(directory: Path, name: str) -> Path:
    escaped = name.replace("%", "%25").replace("/", "%2F").replace("\0", "%00")
    return directory / f"{escaped}.npy"


def save(directory: Path, name: str, array: Any) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    path = path_of(directory, name)
    np.save(path, widen(array))
    return path


def load_as(path: Path, dtype: str) -> np.ndarray:
    array: np.ndarray = np.load(path).astype(dtypes.to_numpy(dtype))
    return array
