"""Says why a large matmul cannot read its weights as they are stored."""

import math

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.graph.dots import Side
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import in_order
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.stacks.experts import MOST_GATHERED
from jax_to_ir.signature.dtypes import bits_of

_COSTLY_ELEMENTS = 1 << 16


def note(graph: Draft, dot: Operation, side: Side) -> None:
    """For the right side of a matmul that has no narrow weights."""
    if side.array.is_symbolic or side.array.size < _COSTLY_ELEMENTS or side.width == 1:
        return
    widened = _widened(dot, side) if side.array in graph.from_stacks else None
    if reason := _remade(graph, side.array) or widened:
        graph.miss(dot, reason)


def _widened(dot: Operation, side: Side) -> str | None:
    stored = max(
        (each for each in in_order([side.array]) if not each.operands), key=lambda o: o.size
    )
    if stored.size < _COSTLY_ELEMENTS or bits_of(stored.dtype) >= 32 or dot.dtype[0] in "su":
        return None
    if side.size_of(side.batch) > 1:
        cause = "it has a batch of matrices"
    elif stored.dtype == "f16" or dot.dtype in ("f16", "f64"):
        cause = "only bf16, 8-bit and 4-bit weights stay narrow, in an f32 or bf16 matmul"
    else:
        cause = "they are not (w - zero_points) * scales, in groups that fill 32 bits"
    return f"a matmul keeps its {stored.dtype} weights widened, because {cause}"


def _remade(graph: Draft, matrix: Operation) -> str | None:
    source, _ = graph.source_of(matrix)
    while source.opcode == "convert":
        source, _ = graph.source_of(source.operands[0])
    if source.opcode == "gather" and source in graph.from_stacks:
        is_of_matrices = math.prod(source.attributes["gather_slice_sizes"]) > max(source.shape)
        cause = f"only up to {MOST_GATHERED} that an array of indices picks are read in place"
        return (
            f"a matmul copies its weights in each call, because {cause}" if is_of_matrices else None
        )
    if source.opcode not in ELEMENTWISE or source in graph.from_stacks:
        return None
    large = [
        each for each in source.operands if most(graph.source_of(each)[0].size) >= _COSTLY_ELEMENTS
    ]
    if not large or not graph.from_stacks.issuperset(large):
        return None
    cause = f"`{source.opcode}` combines them with a value of the call"
    return f"a matmul makes and packs its weights in each call, because {cause}"
