"""Keeps large constants away from XLA, each of whose steps would copy them."""

import mmap
from pathlib import Path

import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Array, Operation
from jax_to_ir.native.graph.rewriting import replaced
from jax_to_ir.native.stacks import weights
from jax_to_ir.signature.call_targets import CONSTANT
from jax_to_ir.signature.dtypes import bits_of, to_numpy

_LEAST_BYTES = 256 << 10
# XLA leaves a constant as it is when one of these reads it.
_NOT_FOLDED = ("broadcast", "custom-call", "opt-barrier", "tuple")


def fill_in(graph: Graph, path: Path | None) -> Graph:
    """With the values that the export has left in that file, if it has."""
    stand_ins = [each for each in graph.operations if each.target == CONSTANT]
    if not stand_ins:
        return graph
    if not path:
        raise UserError("the export has lost its constants. Export it without --constants_dest")
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

    def constant(call: Operation) -> Operation:
        offset = int(call.attributes["backend_config"])
        flat = np.frombuffer(content, to_numpy(call.dtype), call.size, offset)
        return build.constant(flat.reshape(call.shape), call.dtype)

    return Graph(replaced(graph.entry, {each: constant(each) for each in stand_ins}))


def withhold(graph: Graph) -> tuple[Graph, dict[int, Array]]:
    """Makes parameters of those that XLA has no more to fold in, and gives their values.

    The graph that it gives has every weight passed to where it is read."""
    folded: dict[Operation, Operation] = {}
    for operation in graph.operations:
        operands = [folded.get(each, each) for each in operation.operands]
        is_folded = any(map(_is_large, operands)) and not operation.is_symbolic
        if is_folded and (value := _moved(operation, operands)) is not None:
            folded[operation] = build.constant(value, operation.dtype)
    graph = Graph(replaced(graph.entry, folded)) if folded else graph

    still_to_fold = set()
    for operation in graph.operations:
        if operation.opcode not in _NOT_FOLDED and graph.constants.issuperset(operation.operands):
            for operand in operation.operands:
                while operand in graph.passed_in:
                    operand = graph.passed_in[operand]
                still_to_fold.add(operand)
    first = sum(each.parameter is not None for each in graph.entry)
    values: dict[int, Array] = {}
    parameters: dict[int, Operation] = {}
    leaves = {}
    for each in graph.operations:
        if each.value is not None and _is_large(each) and each not in still_to_fold:
            if id(each.value) not in parameters:
                parameters[id(each.value)] = build.parameter(first + len(values), each.type)
                values[first + len(values)] = each.value
            leaves[each] = weights.weight(parameters[id(each.value)].parameter or 0, each.type)
    graph = Graph(replaced(graph.entry, leaves)) if leaves else graph
    return weights.as_parameters(graph, parameters.values()), values


def _is_large(operation: Operation) -> bool:
    is_packed = bits_of(operation.dtype) < 8
    return operation.value is not None and operation.value.nbytes >= _LEAST_BYTES and not is_packed


def _moved(operation: Operation, operands: list[Operation]) -> Array | None:
    """Its value, if it only rearranges or widens those of constants."""
    values = [each.value for each in operands if each.value is not None]
    if len(values) < len(operands):
        return None
    match operation.opcode:
        case "concatenate":
            return np.concatenate(values, operation.dimensions[0])
        case "reshape":
            return values[0].reshape(operation.shape)
        case "transpose":
            return values[0].transpose(operation.dimensions)
        case "slice":
            spans = operation.attributes["slice_dimensions"]
            return values[0][
                tuple(slice(s.get("start"), s.get("limit", 0), s["stride"]) for s in spans)
            ]
        case "convert" if np.can_cast(values[0].dtype, to_numpy(operation.dtype)):
            return values[0].astype(to_numpy(operation.dtype))
    return None
