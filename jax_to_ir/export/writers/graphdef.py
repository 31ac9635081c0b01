"""A TensorFlow GraphDef, through jax2tf. Nothing else imports TensorFlow."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.export import jax_internals, open_sizes
from jax_to_ir.export.lowering import Program
from jax_to_ir.export.writers import manifest
from jax_to_ir.signature import dtypes, stamp

# The types that TensorFlow can feed to, and fetch from, its XLA operation on the CPU.
_DTYPES = (
    *("pred", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64"),
    *("bf16", "f16", "f32", "f64", "c64", "c128"),
    *("f8e4m3fn", "f8e4m3fnuz", "f8e4m3b11fnuz", "f8e5m2", "f8e5m2fnuz"),
)
_NODE_NAME = re.compile(r"[A-Za-z0-9.]([A-Za-z0-9_./-]*[A-Za-z0-9_.-])?")
_RESERVED = re.compile(rf"jax2tf_out(_\d+)?|{stamp.NAME}")


def check(program: Program) -> None:
    """Refuses what a GraphDef cannot hold, before the slow import of TensorFlow."""
    for leaf in (*program.inputs, *program.outputs):
        if leaf.spec.physical.dtype not in _DTYPES:
            raise UserError(
                f"{leaf.name} is {leaf.spec}, and TensorFlow cannot pass {leaf.spec.dtype}. "
                "Convert it inside the function, or use jax_to_hlo or jax_to_stablehlo"
            )
    for leaf in program.inputs:
        if not _NODE_NAME.fullmatch(leaf.name) or _RESERVED.fullmatch(leaf.name):
            raise UserError(
                f"TensorFlow cannot name an input {leaf.name!r}. Use letters, digits and `_./-`, "
                "start with a letter and avoid jax2tf_out, or use jax_to_hlo or jax_to_stablehlo"
            )


def write(program: Program, fields: manifest.Manifest, stablehlo: Path, binary: Path) -> None:
    """Adds to `fields` the node of each output."""
    tf = _tensorflow()
    from jax.experimental import jax2tf

    specs = [leaf.spec.physical for leaf in program.inputs]
    converted = jax2tf.convert(
        jax_internals.with_module(program.exported, stablehlo.read_bytes()).call,
        polymorphic_shapes=[
            ",".join(map(str, spec.shape)) if spec.symbols else None for spec in specs
        ],
        polymorphic_constraints=open_sizes.constraints_for_jax(program.spec),
        with_gradient=False,
        native_serialization_platforms=["cpu"],
        native_serialization_disabled_checks=[jax_internals.any_custom_call()],
    )
    names = [leaf.name for leaf in program.inputs]
    with tf.Graph().as_default() as graph:
        _reserve(graph, names)
        placeholders = [
            tf.compat.v1.placeholder(
                dtypes.to_numpy(spec.dtype),
                [size if isinstance(size, int) else None for size in spec.shape],
                name=f"args_{index}",
            )
            for index, spec in enumerate(specs)
        ]
        results = with_input_names(converted, names)(*placeholders)
        for entry, result in zip(fields["outputs"], results, strict=True):
            entry["node"] = result.op.name
        tf.constant(stamp.encode(fields), name=stamp.NAME)

    graph_def = graph.as_graph_def()
    graph_def.ClearField("debug_info")
    binary.write_bytes(graph_def.SerializeToString(deterministic=True))


def write_unsealed_text_of(binary: Path, text: Path) -> None:
    graph_def = _tensorflow().compat.v1.GraphDef.FromString(binary.read_bytes())
    from google.protobuf import text_format

    (stamps,) = (n.attr["value"].tensor.string_val for n in graph_def.node if n.name == stamp.NAME)
    stamps[0] = stamp.unsealed(stamps[0])
    with text.open("w", encoding="utf-8") as file:
        text_format.PrintMessage(graph_def, file)


def with_input_names(function: Callable[..., Any], names: Sequence[str]) -> Callable[..., Any]:
    """Passes each argument through an Identity operation, at which it can be fed by name."""
    tf = _tensorflow()

    def named(*arguments: Any) -> Any:
        if tf.executing_eagerly():
            return function(*arguments)
        graph = tf.compat.v1.get_default_graph()
        taken = {operation.name for operation in graph.get_operations()}
        _reserve(graph, names)
        # A final slash makes a name exact. Without it, TensorFlow would rename x to x_1 after X.
        exact = not graph.get_name_scope()
        identities = [
            tf.identity(argument, name=f"{name}/" if exact and name not in taken else name)
            for argument, name in zip(arguments, names, strict=False)
        ]
        return function(*identities)

    return named


def _reserve(graph: Any, names: Sequence[str]) -> None:
    """Keeps the graph's other operations from taking these names."""
    for name in names:
        graph.unique_name(name)


def _tensorflow() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    try:
        import tensorflow
    except ImportError as error:
        raise UserError(
            f"Conversion to TF graph requires TensorFlow to be installed ({error}). "
            "pip installs it with the extra: jax-to-ir[tensorflow]"
        ) from None
    return tensorflow
