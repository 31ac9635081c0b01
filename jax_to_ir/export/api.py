"""The functions that jax.tools.jax_to_ir has, with its signatures and results."""

import functools
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from jax_to_ir.export import convert
from jax_to_ir.export.spec import Spec, as_pairs
from jax_to_ir.export.writers import graphdef
from jax_to_ir.signature import dtypes, shapes


def jax_to_ir(
    fn: Callable[..., Any],
    input_shapes: Sequence[tuple[str, Any]] | Mapping[str, Any],
    *,
    constants: Mapping[str, Any] | None = None,
    format: str,
) -> tuple[bytes, str]:
    """Converts `fn`, and returns the program in binary and as text.

    Args:
      fn: The function.
      input_shapes: Argument names, in parameter order, each with a shape (a ShapedArray, a
        ShapeDtypeStruct or a string such as "f32[2,3]") or a pytree of shapes.
      constants: Values for the other arguments, which are compiled in.
      format: "HLO", "TF" or "STABLEHLO". jaxlib's XLA writes the HLO, and its stamp says so.
    """
    spec = Spec(fn, as_pairs(input_shapes), constants or {}, format)
    with tempfile.TemporaryDirectory() as directory:
        files = convert.convert(spec, Path(directory), None, [os.getcwd()])
        return files.binary.read_bytes(), files.text.read_text(encoding="utf-8")


jax_to_hlo = functools.partial(jax_to_ir, format="HLO")
jax_to_tf = functools.partial(jax_to_ir, format="TF")
jax_to_stablehlo = functools.partial(jax_to_ir, format="STABLEHLO")


def parse_shape_str(s: str) -> jax.core.ShapedArray:
    """The abstract value of a shape such as "f32[2,3]". Raises ValueError for an invalid one."""
    spec = shapes.parse(s)
    shape = (
        jax.export.symbolic_shape(",".join(map(str, spec.shape))) if spec.symbols else spec.shape
    )
    if spec.dtype in dtypes.KEYS:
        key = jax.eval_shape(lambda: jax.random.key(0, impl=dtypes.KEYS[spec.dtype][0]))
        return jax.core.ShapedArray(shape, key.dtype)
    return jax.core.ShapedArray(shape, dtypes.to_numpy(spec.dtype))


def tf_wrap_with_input_names(
    f: Callable[..., Any], input_shapes: Sequence[tuple[str, Any]]
) -> Callable[..., Any]:
    """Wraps a TensorFlow function so that its graph has a node named after each input."""
    return graphdef.with_input_names(f, [name for name, _ in as_pairs(input_shapes)])
