"""Keeps large constants in a file beside the module, because each step of MLIR would copy them.

A custom call stands for each. cc_consumer/xla/hlo.cc and the native compiler restore the values."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jax_to_ir.export import jax_internals
from jax_to_ir.export.jax_internals import ir, stablehlo
from jax_to_ir.export.mlir import operations
from jax_to_ir.signature.call_targets import CONSTANT

# A program with fewer bytes of constants keeps them all, so that XLA checks it just as it will run.
LEAST_TOTAL_BYTES = 32 << 20
_LEAST_BYTES = 256 << 10


@contextlib.contextmanager
def moved_to(path: Path) -> Iterator[None]:
    """It applies to what JAX lowers inside."""
    with path.open("wb") as file:

        def stand_in(value: np.ndarray[Any, Any], tensor_type: Any) -> Any:
            # MLIR packs booleans and what has fewer than 8 bits.
            is_plain = value.dtype.kind in "iufc" or value.dtype.name == "bfloat16"
            if value.nbytes < _LEAST_BYTES or not is_plain:
                return None
            offset = ir.StringAttr.get(str(file.tell()))
            file.write(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return stablehlo.custom_call([tensor_type], [], CONSTANT, backend_config=offset)

        with jax_internals.replacing_constants(stand_in):
            yield


def fill_with_zeros(module: ir.Module) -> None:
    """Each is behind a barrier, or XLA would simplify away the operations that read it."""
    for call in operations.walk(module.operation):
        if call.name == "stablehlo.custom_call" and operations.target_of(call) == CONSTANT:
            zeros = operations.zeros_for(call)
            with call.context, call.location, ir.InsertionPoint(call):
                hidden = stablehlo.OptimizationBarrierOp([zeros]).results[0]
            operations.replace(call, [hidden])
