"""Gives the runtime a matmul or a convolution together with its epilogue and its narrow weights."""

import dataclasses
import math
from collections.abc import Sequence, Set

from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion import (
    chains,
    kernel_gradients,
    missed_weights,
    narrow_weights,
    residuals,
    routes,
)
from jax_to_ir.native.fusion.chains import Chain
from jax_to_ir.native.fusion.draft import Draft
from jax_to_ir.native.fusion.narrow_weights import Dequantized
from jax_to_ir.native.fusion.routes import Route
from jax_to_ir.native.fusion.runtime_calls import Arguments, placeholder
from jax_to_ir.native.fusion.tile_functions import TileFunctionBuilder, ToResult
from jax_to_ir.native.graph import build, views
from jax_to_ir.native.graph.dots import Side, sides_of
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.graph.views import Digits, IrregularError
from jax_to_ir.native.plan import convolutions, expressions, matmuls, steps
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.steps import Gemm, MatmulShape, Origin, Strides, UnsupportedError
from jax_to_ir.native.settings import MatmulChoice, Options, matmul_key
from jax_to_ir.signature.dtypes import bits_of


def fuse_gemms(graph: Draft, options: Options, left_to_loops: Set[Operation]) -> None:
    """No epilogue takes one of `left_to_loops`."""
    for operation in graph.operations:
        fuse = {"dot": _fuse_matmul, "convolution": _fuse_convolution}.get(operation.opcode)
        if fuse and operation not in graph.taken and (dtype := routes.type_of_sums(operation)):
            fuse(_Fusion(graph, options, left_to_loops, operation, dtype))


@dataclasses.dataclass
class _Fusion:
    graph: Draft
    options: Options
    left_to_loops: Set[Operation]
    operation: Operation
    # Of the sums.
    dtype: str
    arguments: Arguments = dataclasses.field(default_factory=Arguments)

    @property
    def origin(self) -> Origin:
        return Origin(self.operation)

    def narrow(self, side: Side, k: int) -> Dequantized | None:
        if side.size_of(side.batch) != 1 or self.dtype != "f32" or self.operation.dtype == "f16":
            return None
        graph, result_type = self.graph, self.operation.dtype
        found = narrow_weights.match(
            graph, side.array, side.to_right_side, k, side.width, result_type
        )
        if not found or self.rank_as_weights(found.weights.source):
            return found
        # Packing them in each call beats XLA's widening them only if their rows are contiguous.
        is_input = found.weights.source in graph.from_inputs or found.encoding != "bf16"
        return found if is_input and found.weights.digits[-1].stride == 1 else None

    def rank_as_weights(self, array: Operation) -> int:
        """Above 0, it can be packed before the call."""
        graph = self.graph
        return sum(
            array in each for each in (graph.constants, graph.from_weights, graph.from_stacks)
        )

    def matrices(self, side: Side, is_right: bool) -> tuple[Buffer, list[Digits]]:
        """Passes it to the call, where it is if its free and its summed axes each have one stride.

        Returns the digits of its batch, free and summed axes too."""
        # The loops around a matmul, for more batch axes than one, cannot hold a complex one.
        may_scatter_batch = self.dtype[0] != "c"
        source, digits = self.graph.source_of(side.array)
        try:
            batch, *others = groups = side.grouped(digits)
            if all(map(views.stride_of, others)) and (may_scatter_batch or len(batch) < 2):
                value = build.converted(source, self.dtype)
                return self.arguments.add_in_place(self.graph, value, is_right), groups
        except IrregularError:
            pass
        order = (*side.batch, *side.free, *side.summed)
        sizes = [side.size_of(axes) for axes in (side.batch, side.free, side.summed)]
        return self.in_order(side.array, order), views.by_axis(views.dense(side.array.size), sizes)

    def pass_narrow(
        self, narrow: Dequantized, k: int, n: int
    ) -> tuple[Buffer, Digits, steps.NarrowWeights]:
        value, digits, rest = narrow.pass_to(self.arguments, k, n, self.options.target)
        return self.arguments.add_in_place(self.graph, value, may_be_chosen=True), digits, rest

    def in_order(self, array: Operation, order: Sequence[int]) -> Buffer:
        """Passes it to the call with its axes in that order in memory."""
        value = build.converted(build.transposed(array, order), self.dtype)
        return _laid_out(self.arguments.add(value), array.shape, order)

    def finish(
        self,
        gemm: Gemm,
        order: Digits,
        sizes: tuple[int, int, int],
        terms: int,
        to_result: ToResult = lambda digits: digits,
    ) -> None:
        """The call's result has the operation's elements where `order` says. `to_result` takes its
        digits to those of [batch, rows, columns], which have these `sizes`."""
        chain, opcodes, dtype = self._longest_chain(order), [], self.dtype
        if chain.root is not self.operation:
            again = residuals.to_recompute(self.graph, chain)
            builder = TileFunctionBuilder(self.graph, self.arguments, sizes, recomputed=again)
            root = builder.of_chain(chain, to_result, self.dtype)
            self.graph.taken |= again  # So that no later chain hides what they are made from.
            if root.opcode == "round-to-bf16" and chain.root.dtype == "bf16":
                (root,) = root.operands  # The convert after the call does it.
            opcodes = [node.opcode for node in expressions.in_order([root]) if node.operands]
            gemm, dtype = dataclasses.replace(gemm, epilogue=builder.epilogue(root)), root.dtype
        slow = sum(opcode in expressions.FUNCTIONS for opcode in opcodes)
        call = RuntimeCall(
            self.operation.opcode.replace("dot", "matmul"),
            flops=math.prod(sizes) * (2 * terms + len(opcodes) - slow),
            transcendentals=math.prod(sizes) * slow,
        )
        order = chain.orders[chain.root]
        self.graph.replace_by_call(chain.root, order, gemm, call, self.arguments, dtype)
        self.graph.taken.update(chain.orders)

    def _longest_chain(self, order: Digits) -> Chain:
        """An epilogue overwrites the sums, so its results are as wide as they are."""
        alone, *longer = chains.chains_from(self.graph, self.operation, order, self.dtype)
        if self.options.settings.choice("epilogues") == "xla" or self.dtype[0] == "c":
            return alone
        longer = [chain for chain in longer if self.left_to_loops.isdisjoint(chain.orders)]
        ends = (
            chain
            for chain in reversed(longer)
            if bits_of(chains.computed_type(chain.root.dtype)) == bits_of(self.dtype)
        )
        return next((chain for chain in ends if not chains.is_permutation(chain.root)), alone)


def _laid_out(buffer: Buffer, shape: Sequence[int], order: Sequence[int]) -> Buffer:
    return dataclasses.replace(buffer, shape=tuple(shape), major_to_minor=tuple(order))


def _fuse_matmul(fusion: _Fusion) -> None:
    dot, dtype = fusion.operation, fusion.dtype
    left, right = sides_of(dot)
    batch, k, order = left.size_of(left.batch), left.size_of(left.summed), views.dense(dot.size)
    # The weights go on the right, which is the side that is packed.
    ranks = [(side.width != 1, fusion.rank_as_weights(side.array)) for side in (left, right)]
    if ranks[0] > ranks[1] and (batch == 1 or right.width == 1):
        left, right = right, left
        order = views.transposed(order, (batch, left.width, right.width), (0, 2, 1))
    shape = MatmulShape(batch, left.width, right.width, k)

    if all(side.array in fusion.graph.constants for side in (left, right)) and k <= 1024:
        return  # XLA folds it.
    bytes_ = [_bytes_in(side) for side in (left, right)] if dtype == "s32" else [None, None]
    if bytes_[0] and bytes_[1] and routes.of_int8_matmul(shape):
        step: Gemm = _int8_matmul(fusion, bytes_[0], bytes_[1])
        return fusion.finish(step, order, (1, shape.m, shape.n), k)

    if not (narrow := fusion.narrow(right, k)):
        missed_weights.note(fusion.graph, dot, right)
    route = routes.of_matmul(shape, dtype, bool(fusion.rank_as_weights(right.array)), bool(narrow))
    if has_kernel := route in (Route.RUNTIME, Route.XLA):
        key = matmul_key(dtype, *map(most, (batch, shape.m, shape.n, k)))
        route = Route(fusion.options.settings.matmuls.get(key, MatmulChoice(route.value)).routine)
    if route is Route.SUM:
        fusion.graph.replacements[dot] = _as_sum(dot, right, left, dtype)
    elif route in (Route.RUNTIME, Route.ONLY_RUNTIME):
        _fuse_on_microkernels(fusion, left, right, narrow, order, has_kernel)


def _fuse_on_microkernels(
    fusion: _Fusion,
    left: Side,
    right: Side,
    narrow: Dequantized | None,
    order: Digits,
    has_kernel: bool,
) -> None:
    m, n, k, weights = left.width, right.width, left.size_of(left.summed), None
    lhs, (lhs_batch, rows, lhs_terms) = fusion.matrices(left, is_right=False)
    if narrow:
        rhs, digits, weights = fusion.pass_narrow(narrow, k, n)
        rhs_batch, (rhs_terms, columns) = lhs_batch, views.by_axis(digits, (k, n))
    else:
        rhs, (rhs_batch, columns, rhs_terms) = fusion.matrices(right, is_right=True)

    # The runtime takes one batch axis, the longest, and loops around it take the others.
    batch = views.size_of(lhs_batch)
    result_batch = views.merged([views.Digit(batch, m * n)])
    sizes = views.common_axes([lhs_batch, rhs_batch]) or [1]
    by_axis = [views.by_axis(each, sizes) for each in (lhs_batch, rhs_batch, result_batch)]
    strides = [
        [sum(digit.stride for digit in each[i]) for each in by_axis] for i in range(len(sizes))
    ]
    *outer, inner = in_turn = sorted(range(len(sizes)), key=lambda i: most(sizes[i]))
    matrices = (
        Strides(strides[inner][0], views.stride_of(rows), views.stride_of(lhs_terms)),
        Strides(strides[inner][1], views.stride_of(rhs_terms), views.stride_of(columns)),
        Strides(strides[inner][2], n, 1),
    )
    step = steps.Matmul(
        origin=fusion.origin,
        shape=MatmulShape(sizes[inner], m, n, k, *matrices),
        lhs=lhs,
        rhs=rhs,
        result=placeholder(fusion.dtype, (batch, m, n) if left.batch else (m, n)),
        narrow=weights,
        outer_axes=tuple(steps.BatchAxis(sizes[axis], *strides[axis]) for axis in outer),
        has_kernel=has_kernel,
    )

    def to_result(digits: Digits) -> Digits:
        return views.transposed(digits, [*sizes, m * n], [*in_turn, len(sizes)])

    fusion.finish(step, order, (batch, m, n), k, to_result)


def _bytes_in(side: Side) -> Side | None:
    """The 8-bit integers that it is, or widens."""
    array = side.array
    if array.opcode == "convert" and array.dtype == "s32":
        (array,) = array.operands
    return dataclasses.replace(side, array=array) if array.dtype in ("s8", "u8") else None


def _int8_matmul(fusion: _Fusion, left: Side, right: Side) -> steps.Int8Matmul:
    def matrix(side: Side, first: Sequence[int], second: Sequence[int]) -> Buffer:
        value = build.transposed(side.array, [*side.batch, *first, *second])
        return fusion.arguments.add(build.reshaped(value, list(map(side.size_of, (first, second)))))

    is_transposed = bool(right.free and right.summed) and right.free[0] < right.summed[0]
    lhs = matrix(left, left.free, left.summed)
    rhs = matrix(right, *(right.summed, right.free)[:: -1 if is_transposed else 1])
    result = placeholder("s32", (left.width, right.width))
    return matmuls.of_bytes(fusion.origin, is_transposed, lhs, rhs, result)


def _as_sum(dot: Operation, matrix: Side, vector: Side, dtype: str) -> Operation:
    """Along the matrix as it lies, with the vector repeated to its shape."""
    shared = sorted(zip(matrix.batch + matrix.summed, vector.batch + vector.summed, strict=True))
    axes, shape = [axis for axis, _ in shared], matrix.array.shape
    repeated = build.transposed(vector.array, [*(axis for _, axis in shared), *vector.free])
    repeated = build.converted(build.reshaped(repeated, [shape[axis] for axis in axes]), dtype)
    if matrix.width == 1:
        repeated = build.reshaped(repeated, shape)
    else:
        repeated = build.broadcast(repeated, shape, axes)
    products = build.apply("multiply", build.converted(matrix.array, dtype), repeated)
    kept = matrix.batch + matrix.free
    sums = build.reduced(products, sorted(matrix.summed))
    sums = build.transposed(sums, [sorted(kept).index(axis) for axis in kept])
    return build.converted(build.reshaped(sums, dot.shape), dot.dtype)


def _fuse_convolution(fusion: _Fusion) -> None:
    operation = kernel_gradients.without_transposes(fusion.operation)
    (image, kernel), axes, dtype = operation.operands, operation.convolution, fusion.dtype
    filters = kernel.shape[axes.kernel[-1]]
    k = math.prod(kernel.shape[axis] for axis in axes.kernel[:-1])
    pixels = math.prod(operation.shape[axis] for axis in axes.output[:-1])
    if not routes.of_convolution(pixels, filters, k, dtype, operation.touches_symbolic):
        return
    narrow = None
    if axes.feature_groups == 1 and all(axis.input_dilation == 1 for axis in operation.window):
        narrow = fusion.narrow(Side(kernel, (), axes.kernel[:-1]), k)

    in_memory = [operation.shape[axis] for axis in axes.output]
    lhs = fusion.in_order(image, axes.image)
    result = _laid_out(placeholder(dtype, in_memory), operation.shape, axes.output)
    # It stands in for narrow weights, and gives the shapes.
    wide = _laid_out(placeholder(dtype, kernel.shape), kernel.shape, axes.kernel)
    rhs = wide if narrow else fusion.in_order(kernel, axes.kernel)
    try:
        step = convolutions.of_operation(fusion.origin, operation, lhs, rhs, result)
    except UnsupportedError:
        return
    if narrow:
        rhs, digits, weights = fusion.pass_narrow(narrow, k, filters)
        strides = Strides(0, *map(views.stride_of, views.by_axis(digits, (k, filters))))
        shape = dataclasses.replace(step.shape, rhs=strides)
        step = dataclasses.replace(step, shape=shape, rhs=rhs, narrow=weights)
    elif _jit_skips_padding(fusion.graph, fusion.operation):
        step = dataclasses.replace(step, skips_padding=True)
    inverse = sorted(range(len(in_memory)), key=axes.output.__getitem__)
    order = views.transposed(views.dense(operation.size), in_memory, inverse)
    fusion.finish(step, order, (1, pixels, filters), k)


def _jit_skips_padding(graph: Draft, convolution: Operation) -> bool:
    """It takes a plain kernel for one or two results, and in a loop or a branch for an unusual
    order of axes. It also exchanges the image with a kernel that is larger."""
    axes, window = convolution.convolution, convolution.window
    is_usual = all(list(each) == sorted(each) for each in (axes.image, axes.kernel, axes.output))
    pads = any(
        most(a.padding) > 0 or most(a.padding_after) > 0 or a.input_dilation > 1 for a in window
    )
    # Skipping it is slow, and shows only with a weight that is not finite, which is rarely loaded.
    is_loaded = convolution.operands[1] in graph.from_weights - graph.constants
    pixels = math.prod(convolution.operands[0].shape[axis] for axis in axes.image[1:-1])
    taps = math.prod(axis.size for axis in window)
    is_exchanged = axes.feature_groups == 1 and most(taps) > most(pixels)
    is_plain = most(convolution.size) <= 2 or (not is_usual and convolution not in graph.entry)
    return pads and (is_plain or is_exchanged) and not is_loaded
