"""Has XLA do an elementwise operation that our loops lack, on one tile of fixed size at a time."""

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.native.graph import build, slices
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.loops import arithmetic

_TILE = 128


def in_tiles(graph: Graph, operation: Operation) -> Operation | None:
    if operation.opcode not in ELEMENTWISE or arithmetic.is_computable(operation):
        return None
    size = -(-operation.size // _TILE) * _TILE

    def filled_up(array: Operation) -> Operation:
        flat, edges = build.reshaped(array, [operation.size]), [(0, size - operation.size, 0)]
        return build.dilated(flat, build.constant(1, array.dtype), edges)

    def body(state: Operation) -> Operation:
        at, end, result, *arrays = build.elements_of(state)
        tiles = tuple(
            slices.block_of(each, [at], [_TILE]) if each.shape else each for each in arrays
        )
        tile = operation.but(**build.row_major(result.dtype, [_TILE])._asdict(), operands=tiles)
        result = build.operation("dynamic-update-slice", result.type, result, tile, at)
        return build.tuple_of(
            build.apply("add", at, build.constant(_TILE, "s32")), end, result, *arrays
        )

    def condition(state: Operation) -> Operation:
        at, end, *_ = build.elements_of(state)
        return build.compare(at, "LT", end)

    state = build.tuple_of(
        *(build.constant(0, "s32"), build.size(size, "s32")),
        build.broadcast(build.constant(1, operation.dtype), [size]),
        *(filled_up(each) if each.shape else each for each in operation.operands),
    )
    functions = tuple(build.function(each, state.type) for each in (body, condition))
    loop = build.operation("while", state.type, state, computations=functions)
    return build.reshaped(
        build.sliced(build.elements_of(loop)[2], [(0, operation.size)]), operation.shape
    )
