"""The user's FFI handlers, for a tool that runs the function in JAX."""

import ctypes
from collections.abc import Mapping, Sequence


def register(custom_calls: Mapping[str, str], library_paths: Sequence[str]) -> None:
    """`custom_calls` has the C symbol of each target."""
    import jax

    libraries = [ctypes.CDLL(path) for path in library_paths]
    for target, symbol in custom_calls.items():
        for library in [library for library in libraries if hasattr(library, symbol)][:1]:
            jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(getattr(library, symbol)))
