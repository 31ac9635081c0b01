"""Gives the runtime a matmul or a convolution together with its epilogue and its narrow weights."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.hlo.runtime_calls import FusedCall
from jax_to_ir.native.fusion import chains, narrow_weights
from jax_to_ir.native.fusion.chains import Chain
from jax_to_ir.native.fusion.edits import Edit, Edits, placeholder
from jax_to_ir.native.fusion.narrow_weights import Dequantized
from jax_to_ir.native.fusion.tile_functions import TileFunctionBuilder, ToResult
from jax_to_ir.native.graph import views
from jax_to_ir.native.graph.analysis import Graph, size_of
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan import convolutions, expressions, matmuls
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.steps import Gemm, Matmul, MatmulShape, Origin, Strides, UnsupportedError
from jax_to_ir.native.settings import MatmulChoice, Options, matmul_key

# A vector times fewer weights than this is faster in XLA's kernel than the set-up of ours.
_LEAST_MATVEC_WEIGHTS = 4096
# And than this, if the matrix cannot be packed in advance.
_LEAST_UNPACKED_MATVEC_WEIGHTS = 1 << 16


def fuse_gemms(graph: Graph, edits: Edits, options: Options) -> None:
    for operation in graph.operations:
        fuse = {"dot": _fuse_matmul, "convolution": _fuse_convolution}.get(operation.opcode)
        if fuse and operation not in graph.taken and is_of_floats(operation):
            fuse(_Fusion(graph, edits, options, operation))


def is_of_floats(operation: Operation) -> bool:
    """Whether it has elements, and computing it in f32 is what XLA does."""
    arrays = (operation, *operation.operands)
    return (
        all(size_of(array) for array in arrays)
        and operation.dtype in ("f32", "bf16")
        and all(operand.dtype in ("f32", "bf16", "s8", "u8", "s4", "u4") for operand in arrays)
        and "algorithm" not in operation.attributes.get("precision_config", {})
    )


@dataclasses.dataclass
class _Fusion:
    graph: Graph
    edits: Edits
    options: Options
    operation: Operation
    edit: Edit = dataclasses.field(default_factory=Edit)

    def longest_chain(self, order: Digits) -> Chain:
        alone, *longer = chains.chains_from(self.graph, self.operation, order)
        if self.options.settings.choice("epilogues") == "xla":
            return alone
        ends = (c for c in reversed(longer) if c.root.dtype in ("f32", "bf16"))
        return next((chain for chain in ends if not chains.is_permutation(chain.root)), alone)

    def narrow(self, matrix: Operation, to_matrix: ToResult, k: int, n: int) -> Dequantized | None:
        found = narrow_weights.match(self.graph, matrix, to_matrix, k, n, self.operation.dtype)
        if not found or self.rank_as_weights(found.weights.source):
            return found
        # Packing them in each call beats XLA's widening them only if their rows are contiguous.
        is_input = found.weights.source in self.graph.from_inputs or found.encoding != "bf16"
        return found if is_input and found.weights.digits[-1].stride == 1 else None

    def rank_as_weights(self, array: Operation) -> int:
        """How likely it is that it can be packed before the call."""
        if array in self.graph.constants:
            return 2
        return self.options.has_methods and array in self.graph.from_inputs

    def matrix(
        self, array: Operation, order: Sequence[int], sizes: tuple[int, int]
    ) -> tuple[Buffer, Digits]:
        """Passes it to the call, where it is if each of its two groups of axes has one stride."""
        source, digits = self.graph.source_of(array)
        try:
            digits = views.transposed(digits, array.shape, order)
            if all(views.stride_of(axis) for axis in views.by_axis(digits, sizes)):
                return self.edit.argument(
                    self.edit.converted(self.edit.read(source), "f32")
                ), digits
        except IrregularError:
            pass
        return self.in_order(array, order), views.dense(size_of(array))

    def in_order(self, array: Operation, order: Sequence[int]) -> Buffer:
        """Passes it to the call with its axes in that order in memory."""
        digits = views.transposed(views.dense(size_of(array)), array.shape, order)
        value = self.edit.converted(self.edit.rearranged(self.edit.read(array), digits), "f32")
        return _laid_out(self.edit.argument(value), array.shape, order)

    def finish(self, gemm: Gemm, chain: Chain, rows: int, columns: int) -> None:
        builder = TileFunctionBuilder(self.graph, self.edit, (1, rows, columns))
        root = builder.of_chain(chain)
        if root.opcode == "round-to-bf16" and chain.root.dtype == "bf16":
            (root,) = root.operands  # The convert after the call does it.
        opcodes = [node.opcode for node in expressions.in_order([root]) if node.operands]
        slow = sum(opcode in expressions.POLYNOMIAL_OPCODES for opcode in opcodes)
        call = FusedCall(
            self.operation.opcode.replace("dot", "matmul"),
            flops=rows * columns * (2 * gemm.shape.k + len(opcodes) - slow),
            transcendentals=rows * columns * slow,
        )
        step = dataclasses.replace(gemm, epilogue=builder.epilogue(root))
        self.edits.replace_by_call(self.edit, chain.root, chain.orders[chain.root], step, call)
        self.graph.taken.update(chain.orders)


def _laid_out(buffer: Buffer, shape: Sequence[int], order: Sequence[int]) -> Buffer:
    return dataclasses.replace(buffer, shape=tuple(shape), major_to_minor=tuple(order))


def _strides(digits: Digits, sizes: tuple[int, int]) -> Strides:
    return Strides(0, *map(views.stride_of, views.by_axis(digits, sizes)))


@dataclasses.dataclass(frozen=True)
class _Side:
    array: Operation
    summed: tuple[int, ...]

    @property
    def free(self) -> list[int]:
        return [axis for axis in range(len(self.array.shape)) if axis not in self.summed]

    @property
    def width(self) -> int:
        return math.prod(self.array.shape[axis] for axis in self.free)

    def to_right_side(self, digits: Digits) -> Digits:
        return views.transposed(digits, self.array.shape, [*self.summed, *self.free])


def _fuse_matmul(fusion: _Fusion) -> None:
    dot, axes = fusion.operation, fusion.operation.dot
    if axes.lhs_batch:
        return
    left, right = map(_Side, dot.operands, (axes.lhs_contracting, axes.rhs_contracting))
    k, order = size_of(left.array) // left.width, views.dense(size_of(dot))
    # The weights go on the right, which is the side that is packed.
    ranks = [(side.width > 1, fusion.rank_as_weights(side.array)) for side in (left, right)]
    if is_swapped := ranks[0] > ranks[1]:
        left, right = right, left
        order = views.transposed(order, (left.width, right.width), (1, 0))
    m, n = left.width, right.width

    narrow = fusion.narrow(right.array, right.to_right_side, k, n)
    has_weights = fusion.rank_as_weights(right.array)
    least = _LEAST_MATVEC_WEIGHTS if has_weights else _LEAST_UNPACKED_MATVEC_WEIGHTS
    has_few_rows = m < matmuls.LEAST_ROWS and n >= matmuls.LEAST_COLUMNS and k * n >= least
    has_few_rows |= bool(has_weights) and matmuls.is_narrow_matvec(m, n, k)
    # With one term there is no sum, which would lose the sign of a zero.
    if k < 2 or not (narrow or has_few_rows or matmuls.fills_microkernels(m, n, k)):
        return
    choice = fusion.options.settings.matmuls.get(matmul_key("f32", 1, m, n, k), MatmulChoice())
    chain = fusion.longest_chain(order)
    # XLA would copy a transposed matrix, which the methods of a class could then not share.
    is_moved = is_swapped or (fusion.options.has_methods and right.array.opcode == "transpose")
    if not narrow and (
        choice.routine == "xla" or not (has_few_rows or is_moved or chain.root is not dot)
    ):
        return

    lhs, lhs_digits = fusion.matrix(left.array, [*left.free, *left.summed], (m, k))
    if narrow:
        rhs, rhs_digits, weights = narrow.arguments(fusion.edit, k, n, fusion.options.target)
    else:
        weights, (rhs, rhs_digits) = (
            None,
            fusion.matrix(right.array, [*right.summed, *right.free], (k, n)),
        )
    strides = _strides(lhs_digits, (m, k)), _strides(rhs_digits, (k, n)), Strides(0, n, 1)
    matmul = Matmul(
        origin=Origin(dot),
        shape=MatmulShape(1, m, n, k, *strides),
        lhs=lhs,
        rhs=rhs,
        result=placeholder(None, "f32", (m, n)),
        narrow=weights,
    )
    fusion.finish(matmul, chain, m, n)


def _fuse_convolution(fusion: _Fusion) -> None:
    operation, axes = fusion.operation, fusion.operation.convolution
    image, kernel = operation.operands
    filters = kernel.shape[axes.kernel[-1]]
    k, pixels = size_of(kernel) // filters, size_of(operation) // operation.shape[axes.output[-1]]
    if k < 2 or pixels * filters * k < matmuls.LEAST_MULTIPLICATIONS:
        return
    in_memory = [operation.shape[axis] for axis in axes.output]
    inverse = sorted(range(len(in_memory)), key=axes.output.__getitem__)
    chain = fusion.longest_chain(
        views.transposed(views.dense(size_of(operation)), in_memory, inverse)
    )
    narrow = None
    if axes.feature_groups == 1 and all(axis.input_dilation == 1 for axis in operation.window):
        side = _Side(kernel, axes.kernel[:-1])
        narrow = fusion.narrow(kernel, side.to_right_side, k, filters)
    if not narrow and chain.root is operation:
        return

    lhs = fusion.in_order(image, axes.image)
    result = _laid_out(placeholder(None, "f32", in_memory), operation.shape, axes.output)
    # It stands in for narrow weights, and gives the shapes.
    wide = _laid_out(placeholder(None, "f32", kernel.shape), kernel.shape, axes.kernel)
    rhs = wide if narrow else fusion.in_order(kernel, axes.kernel)
    try:
        step = convolutions.of_operation(Origin(operation), operation, lhs, rhs, result)
    except UnsupportedError:
        return
    if narrow:
        rhs, digits, weights = narrow.arguments(fusion.edit, k, filters, fusion.options.target)
        shape = dataclasses.replace(step.shape, rhs=_strides(digits, (k, filters)))
        step = dataclasses.replace(step, shape=shape, rhs=rhs, narrow=weights)
    fusion.finish(step, chain, pixels, filters)
