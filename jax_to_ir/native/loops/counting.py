"""Keeps arithmetic on an iota as one index, so that the loops over it can still be merged."""

from collections.abc import Sequence

import numpy as np

from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.analysis import Graph, scalar_in
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.loops.positions import index_node
from jax_to_ir.native.plan.expressions import Node
from jax_to_ir.native.plan.loops import Affine
from jax_to_ir.signature.dtypes import to_numpy

DTYPES = ("s32", "s64", "u32", "u64")
_FOLDED = ("add", "broadcast", "convert", "multiply", "shift-right-logical")
_MOST_DEPTH = 12


def counters_in(graph: Graph) -> set[Operation]:
    """What `folded` will mostly take, so that computing it again costs less than storing it."""
    depths: dict[Operation, int] = {}
    for each in graph.operations:
        varying = [operand for operand in each.operands if not scalar_in(operand)]
        if each.opcode == "iota" or (each.opcode in _FOLDED and varying):
            depth = max((depths.get(operand, _MOST_DEPTH) + 1 for operand in varying), default=0)
            if each.dtype in DTYPES and depth <= _MOST_DEPTH:
                depths[each] = depth
    return set(depths)


def folded(operation: Operation, operands: Sequence[Node]) -> Node | None:
    """JAX's random numbers count their elements in this way."""
    known = [index for each in operands if (index := _index_in(each))]
    if operation.dtype not in DTYPES or len(known) < len(operands):
        return None
    a, b = known[0], known[-1]
    match operation.opcode:
        case "convert":
            result = a
        case "add":
            result = a + b
        case "subtract" if not b.terms:
            result = a + -b.offset
        case "multiply" if not (a.terms and b.terms):
            result = a * b.offset if a.terms else b * a.offset
        case "shift-right-logical" if not b.terms and sizes.least(b.offset) >= 31:
            result = Affine()
        case _:
            return None
    return index_node(result, operation.dtype) if _is_small(result) else None


def _index_in(node: Node) -> Affine | None:
    if node.dtype not in DTYPES or node.opcode not in ("constant", "index"):
        return None
    if node.opcode == "index":
        index: Affine = node.detail.place
    else:
        index = Affine((), int(np.frombuffer(node.detail, to_numpy(node.dtype))[0]))
    return index if _is_small(index) else None


def _is_small(index: Affine) -> bool:
    """Whether it has the same value in each of the types."""
    parts = (index.offset, *(stride for _, stride in index.terms))
    highest = index.offset + sum(stride * (each.size - 1) for each, stride in index.terms)
    return min(map(sizes.least, parts)) >= 0 and sizes.most(highest) < 1 << 31
