"""Converts a JAX function to HLO, a TensorFlow GraphDef or portable StableHLO."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jax_to_ir.command.cli import main, set_up_flags
    from jax_to_ir.export.api import (
        jax_to_hlo,
        jax_to_ir,
        jax_to_stablehlo,
        jax_to_tf,
        parse_shape_str,
        tf_wrap_with_input_names,
    )
    from jax_to_ir.loader.library import load_library
    from jax_to_ir.loader.methods import LibraryError

__all__ = [
    "LibraryError",
    "jax_to_hlo",
    "jax_to_ir",
    "jax_to_stablehlo",
    "jax_to_tf",
    "load_library",
    "main",
    "parse_shape_str",
    "set_up_flags",
    "tf_wrap_with_input_names",
]
_MODULES = {
    **dict.fromkeys(("main", "set_up_flags"), "command.cli"),
    **dict.fromkeys(("LibraryError", "load_library"), "loader.library"),
}


def __getattr__(name: str) -> Any:
    # Lazy, so that the command can start XLA and choose its packages before it imports jax.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _MODULES.get(name, "export.api")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
