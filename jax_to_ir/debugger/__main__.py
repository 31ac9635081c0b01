"""What a library's NAME_run starts. cc_consumer/runner/debugger.cc is the other side.

Both send arrays, each as a line of JSON and then its bytes."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import jax
import numpy as np

from jax_to_ir.command import exits, flag_parser, handlers
from jax_to_ir.debugger.interpreter import Interpreter, Value, leaves
from jax_to_ir.export import jax_internals
from jax_to_ir.hlo.module import own_frame
from jax_to_ir.native import compilation
from jax_to_ir.native.graph import dimensions
from jax_to_ir.native.graph.operations import Array, Operation
from jax_to_ir.native.simplify import structure
from jax_to_ir.native.symbolic.specialization import specialized
from jax_to_ir.native.xla.client import Jaxlib
from jax_to_ir.signature import dtypes, stamp

_FLAGS = flag_parser.set_by_rules("export", "constants", repeated=["custom_call_library"])


def main() -> None:
    flags, _ = flag_parser.parse("jax_debugger FLAG...", _FLAGS)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A handler may print.
    manifest = stamp.read(Path(flags.export)) or {}
    inputs = _read_inputs(manifest, sys.stdin.buffer)
    with Jaxlib() as xla:
        graph, _ = compilation.read_graph(Path(flags.export), Path(flags.constants), manifest, xla)
    if (symbolic := dimensions.of(manifest)).names:
        described = [dim for each in manifest["inputs"] for dim in each["shape"]]
        graph = specialized(
            graph, symbolic.values_in(described, [n for each in inputs for n in each.shape])
        )
    handlers.register(manifest["needs"]["custom_calls"], flags.custom_call_library)
    if manifest["needs"]["lapack"]:
        jax.numpy.linalg.cholesky(np.eye(2))  # JAX loads LAPACK when it first lowers a call of it.

    def send(of: Operation, value: Value, operands: Sequence[Value], loops: Sequence[int]) -> None:
        stack = of.location.stack
        described = {
            "name": of.name if of.parameter is None else manifest["inputs"][of.parameter]["name"],
            "opcode": of.opcode,
            "path": of.location.scope,
            "source": str(own_frame(stack) or ""),
            "library_source": str(stack[-1]) if stack and stack[-1] != own_frame(stack) else "",
            "dtype": dtypes.name_of(value.array.dtype),
            "shape": value.array.shape,
            "operands": [operand.number for operand in operands],
            "iterations": loops,
        }
        replies.write(f"{json.dumps(described)}\n".encode() + value.array.tobytes())

    jax.config.update("jax_enable_x64", True)
    interpreter, entry = (
        Interpreter(send, jax_internals.compile_hlo),
        structure.flattened(graph).entry,
    )
    parameters = {each.parameter: each for each in entry}
    arguments = [interpreter.report(parameters[n], array) for n, array in enumerate(inputs)]
    results = [value.number for value in leaves(interpreter.run(entry, arguments))]
    names = [each["name"] for each in manifest["outputs"]]
    replies.write(f"{json.dumps({'results': dict(zip(names, results, strict=True))})}\n".encode())
    replies.flush()


def _read_inputs(manifest: dict[str, Any], stream: BinaryIO) -> list[Array]:
    """An empty line ends them. They include the weights of a class's other methods."""
    given = {}
    while line := stream.readline().strip():
        described = json.loads(line)
        given[described["name"]] = stream.read(described["bytes"]), described["shape"]
    found = ((*given[each["name"]], dtypes.to_numpy(each["dtype"])) for each in manifest["inputs"])
    return [np.frombuffer(data, dtype).reshape(shape) for data, shape, dtype in found]


with exits.clean_exit("jax_debugger"):
    main()
