"""A tf.function as the function to export. TensorFlow compiles it, and jax2tf embeds the result."""

import logging
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.export import user_function
from jax_to_ir.export.spec import Spec

Call = Callable[[Mapping[str, Any]], Any]

# TensorFlow's compiler drops these operations, or gives them another meaning, without a word.
_REFUSED = {
    r"Assign\w*|Resource(Scatter|(Sparse)?Apply|StridedSliceAssign|CountUpTo)\w*|Rng\w*Skip": (
        "changes a tf.Variable, but a program keeps nothing between calls. Take the state as an "
        "argument, and return its new value"
    ),
    r"Random(?!IndexShuffle)\w*|(Parameterized)?TruncatedNormal|Multinomial": (
        "draws random numbers from TensorFlow's hidden state. Take a seed as an argument, and use "
        "the tf.random.stateless functions"
    ),
    r"Assert|CheckNumerics\w*|Print(V2)?": (
        "has a check or a print, which TensorFlow's compiler would drop. Remove it, or return the "
        "value"
    ),
}


def is_one(fn: Any) -> bool:
    """The user's module has imported TensorFlow if so, and we never pay for that otherwise."""
    tf = sys.modules.get("tensorflow")
    is_function = tf and isinstance(fn, tf.types.experimental.Callable)
    return bool(is_function or (tf and isinstance(fn, tf.Module) and callable(fn)))


def from_jax(spec: Spec, call: Call) -> Call:
    """`call` takes TensorFlow's values by name, and the result takes JAX's."""
    import tensorflow as tf
    from jax.experimental import jax2tf

    # It warns of every variable.
    logging.getLogger("jax.experimental.jax2tf.call_tf").setLevel(logging.ERROR)
    constants = jax.tree.map(
        lambda value: np.asarray(value) if isinstance(value, jax.Array) else value, spec.constants
    )
    place = user_function.location_of(spec.fn)

    def call_from_jax(values: Mapping[str, Any]) -> Any:
        arguments = {name: value for name, value in values.items() if name not in constants}
        arrays, structure = jax.tree.flatten(arguments)
        if any(jax.export.is_symbolic_dim(size) for each in arrays for size in each.shape):
            raise UserError(f"{place}: a tf.function needs fixed sizes, so set them in `dims`")

        def flat(*tensors: Any) -> Any:
            return call({**jax.tree.unflatten(structure, tensors), **constants})

        specs = [tf.TensorSpec(each.shape, each.dtype) for each in arrays]
        _check(place, tf.function(flat, autograph=False).get_concrete_function(*specs))
        return jax2tf.call_tf(flat, has_side_effects=False)(*arrays)

    return call_from_jax


def _check(place: str, traced: Any) -> None:
    graph = traced.graph.as_graph_def()
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    for pattern, problem in _REFUSED.items():
        if found := [node.op for node in nodes if re.fullmatch(pattern, node.op)]:
            raise UserError(f"{place}: with {found[0]}, this function {problem}")
    for result in traced.outputs:
        dtype = np.dtype(result.dtype.as_numpy_dtype)
        if dtype.kind != "O" and jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise UserError(
                f"{place}: a result is {dtype}, which JAX would narrow to 32 bits. Set x64 = True "
                "(--x64), or cast it"
            )
