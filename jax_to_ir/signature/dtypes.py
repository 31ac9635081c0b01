"""Element types, by XLA's names."""

import re
from typing import Any

import ml_dtypes  # noqa: F401  Teaches NumPy the names below.
import numpy as np

_BITS = (1, 2, 4, 8, 16, 32, 64)
_FLOAT8 = ("e3m4", "e4m3", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")

NUMPY_NAMES = {
    "pred": "bool",
    **{f"s{bits}": f"int{bits}" for bits in _BITS},
    **{f"u{bits}": f"uint{bits}" for bits in _BITS},
    "f4e2m1fn": "float4_e2m1fn",
    **{f"f8{kind}": f"float8_{kind}" for kind in _FLOAT8},
    "bf16": "bfloat16",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "c64": "complex64",
    "c128": "complex128",
}

# JAX knows these, but StableHLO has no 1-bit integers.
UNSUPPORTED = ("s1", "u1")

# For each type of PRNG key: its implementation in jax.random, and how many u32 make one.
KEYS = {"key<fry>": ("threefry2x32", 2), "key<rbg>": ("rbg", 4), "key<urbg>": ("unsafe_rbg", 4)}

# What JAX turns each 64-bit type into unless x64 is on.
NARROWED = {"s64": "s32", "u64": "u32", "f64": "f32", "c128": "c64"}

SPELLINGS = {
    **{name: name for name in (*NUMPY_NAMES, *KEYS)},
    **{numpy_name: name for name, numpy_name in NUMPY_NAMES.items()},
    # Not i1, which is a boolean in MLIR and an integer in JAX.
    **{f"i{bits}": f"s{bits}" for bits in _BITS[1:]},
    **{f"ui{bits}": f"u{bits}" for bits in _BITS},
    "bool_": "pred",
}


def to_numpy(name: str) -> np.dtype[Any]:
    return np.dtype(NUMPY_NAMES[name])


def name_of(dtype: Any) -> str | None:
    """XLA's name for a NumPy or JAX dtype, or None if programs cannot take or return it."""
    # JAX lowers float0, the type of an integer's gradient, to booleans.
    if getattr(dtype, "names", None) == ("float0",):
        return "pred"
    return SPELLINGS.get(getattr(dtype, "name", None) or str(dtype))


def bits_of(name: str) -> int:
    digits = re.search(r"\d+", name)
    return int(digits[0]) if digits else 8
