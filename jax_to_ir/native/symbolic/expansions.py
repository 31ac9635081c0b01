"""Spells each operation that our loops do not know in those that they do."""

import functools
import math

from jax_to_ir.native.fusion import routes
from jax_to_ir.native.graph import build, control_flow
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.build import apply, converted, reshaped, transposed
from jax_to_ir.native.graph.dots import Side, sides_of
from jax_to_ir.native.graph.operations import DotAxes, Operation, Type, WindowAxis
from jax_to_ir.native.loops import arithmetic
from jax_to_ir.native.loops.refusals import refusal

_COMBINING = ("reduce", "reduce-window", "scatter")


def expanded(graph: Graph, operation: Operation) -> Operation | None:
    match operation.opcode:
        case "while" if operation.location.scope.rpartition("/while")[0].endswith("threefry2x32"):
            counted = control_flow.as_counted(graph, operation)
            return control_flow.unrolled(operation, counted) if counted else None
        case "dot":
            return _dot(operation)
        case "convolution":
            return _convolution(operation)
        case "select-and-scatter":
            return _select_and_scatter(operation)
        case "reduce-window" if not is_cumulative(operation):
            return _reduce_window(operation)
        case "scatter" if operation.elements:
            raise refusal(operation, "a scatter into several arrays")
        case opcode if opcode in _COMBINING and operation.reducer:
            return _in_another_type(operation)
        case "iota" if not arithmetic.has_arithmetic(operation.dtype):
            return converted(operation.but(dtype="s32"), operation.dtype)
    return _of_complex_numbers(operation)


def _dot(dot: Operation, counted: Operation | None = None) -> Operation:
    """`counted` says which elements of the left side count."""
    left, right = sides_of(dot)
    shape = (*dot.shape, *(left.array.shape[axis] for axis in left.summed))
    batch, summed = range(len(left.batch)), range(len(dot.shape), len(shape))
    columns = len(left.batch) + len(left.free)

    def spread(side: Side, array: Operation) -> Operation:
        free = range(len(batch), columns) if side is left else range(columns, len(dot.shape))
        ordered = transposed(array, (*side.batch, *side.free, *side.summed))
        return build.broadcast(ordered, shape, (*batch, *free, *summed))

    dtype = routes.type_of_sums(dot) or dot.dtype
    times, plus = ("and", "or") if dtype == "pred" else ("multiply", "add")
    terms = apply(times, *(spread(side, converted(side.array, dtype)) for side in (left, right)))
    if counted:
        terms = apply("select", spread(left, counted), terms, build.filled(terms, 0))
    return converted(build.reduced(terms, summed, plus), dot.dtype)


def _windows(array: Operation, filler: Operation, window: tuple[WindowAxis, ...]) -> Operation:
    """With the axes of the windows' places, and then those of a window."""
    edges = [(axis.padding, axis.padding_after, axis.input_dilation - 1) for axis in window]
    counts = [axis.count_in(size) for axis, size in zip(window, array.shape, strict=True)]
    result = build.row_major(array.dtype, [*counts, *(axis.size for axis in window)])
    return build.operation("windows", result, build.dilated(array, filler, edges), window=window)


def _convolution(convolution: Operation) -> Operation:
    axes, (image, kernel) = convolution.convolution, convolution.operands
    image, kernel = transposed(image, axes.image), transposed(kernel, axes.kernel)
    if flipped := tuple(i for i, each in enumerate(convolution.window) if each.is_reversed):
        kernel = build.operation("reverse", kernel.type, kernel, dimensions=flipped)
    window = (WindowAxis(), *convolution.window, WindowAxis())
    *taps, inputs, outputs = kernel.shape
    batch, *pixels, _ = in_order = [convolution.shape[axis] for axis in axes.output]
    groups, rank = axes.feature_groups * axes.batch_groups, len(taps)

    def patches(array: Operation) -> Operation:
        windows = _windows(array, build.constant(0, array.dtype), window)
        windows = reshaped(
            windows, (axes.batch_groups, batch, *pixels, axes.feature_groups, inputs, *taps)
        )
        order = (0, rank + 2, *range(1, rank + 2), *range(rank + 4, 2 * rank + 4), rank + 3)
        return reshaped(transposed(windows, order), (groups, batch, *pixels, *taps, inputs))

    kernel = reshaped(kernel, (*taps, inputs, groups, outputs // groups))
    numbers = DotAxes(
        (0,), tuple(range(rank + 2, 2 * rank + 3)), (rank + 1,), tuple(range(rank + 1))
    )
    result = build.row_major(convolution.dtype, (groups, batch, *pixels, outputs // groups))
    # As in XLA's own kernel, a weight that is not finite never meets the padding.
    is_padded = any(
        each.padding or each.padding_after or each.input_dilation > 1 for each in window
    )
    inside = build.broadcast(build.constant(True, "pred"), image.shape)
    counted = patches(inside) if is_padded and image.dtype[0] in "bf" else None
    sums = _dot(build.operation("dot", result, patches(image), kernel, dot=numbers), counted)
    sums = reshaped(transposed(sums, (*range(1, rank + 2), 0, rank + 2)), in_order)
    return transposed(sums, [axes.output.index(axis) for axis in range(rank + 2)])


def is_cumulative(reduce: Operation) -> bool:
    windows = [
        pair
        for pair in zip(reduce.window, reduce.operands[0].shape, strict=True)
        if pair[0] != WindowAxis()
    ]
    if len(windows) != 1 or reduce.elements:
        return False
    ((window, size),) = windows
    return window in (WindowAxis(size, padding=size - 1), WindowAxis(size, padding_after=size - 1))


def _reduce_window(reduce: Operation) -> Operation:
    count, rank = len(reduce.operands) // 2, len(reduce.window)
    arrays, initials = reduce.operands[:count], reduce.operands[count:]
    windows = (_windows(*pair, reduce.window) for pair in zip(arrays, initials, strict=True))
    changes = {"operands": (*windows, *initials), "dimensions": tuple(range(rank, 2 * rank))}
    return reduce.but(opcode="reduce", window=(), **changes)


def _select_and_scatter(operation: Operation) -> Operation:
    """The padding has the place -1, which is never chosen over another, and a scatter drops."""
    (array, source, initial), (select, combine) = operation.operands, operation.computations
    rank, nowhere = len(array.shape), build.constant(-1, "s32")
    places = build.operation("iota", build.row_major("s32", [array.size]), dimensions=(0,))

    def choose(
        value: Operation, place: Operation, other: Operation, its_place: Operation
    ) -> Operation:
        is_padding, other_is_padding = (
            build.compare(each, "EQ", build.constant(-1, "s32")) for each in (place, its_place)
        )
        is_preferred = apply("and", apply("not", is_padding), build.called(select, value, other))
        keeps = apply("or", other_is_padding, is_preferred)
        return build.tuple_of(
            apply("select", keeps, value, other), apply("select", keeps, place, its_place)
        )

    pairs = ((array, initial), (reshaped(places, array.shape), nowhere))
    chosen = build.operation(
        "reduce",
        Type(
            "tuple", elements=tuple(build.row_major(each.dtype, source.shape) for each, _ in pairs)
        ),
        *(_windows(*pair, operation.window) for pair in pairs),
        *(initial, nowhere),
        dimensions=tuple(range(rank, 2 * rank)),
        computations=(build.function(choose, *[initial.type, nowhere.type] * 2),),
    )
    numbers = {
        "inserted_window_dims": [0],
        "scatter_dims_to_operand_dims": [0],
        "index_vector_dim": rank,
    }
    flat = build.broadcast(initial, [array.size])
    scattered = build.operation(
        "scatter",
        flat.type,
        *(flat, build.elements_of(chosen)[1], source),
        computations=(combine,),
        attributes={"scatter_dimension_numbers": numbers},
    )
    return reshaped(scattered, array.shape)


def _in_another_type(operation: Operation) -> Operation | None:
    """Narrow floats are combined in f32, and complex numbers are added part by part."""
    dtype, reducer = operation.dtype, str(operation.reducer)

    def on(change: functools.partial[Operation]) -> Operation:
        operands = tuple(change(o) if o.dtype == dtype else o for o in operation.operands)
        scalar = Type(operands[0].dtype)
        function = build.function(functools.partial(apply, reducer), scalar, scalar)
        return operation.but(dtype=scalar.dtype, operands=operands, computations=(function,))

    if dtype[0] == "c" and reducer == "add":
        parts = (on(functools.partial(_part, name)) for name in ("real", "imag"))
        return build.operation("complex", operation.type, *parts)
    if dtype[0] in "bf" and not operation.is_f32_or_f64:
        return converted(on(functools.partial(converted, dtype="f32")), dtype)
    return None


def _part(name: str, value: Operation) -> Operation:
    if value.opcode == "complex":
        return value.operands[name == "imag"]
    dtype = {"c64": "f32", "c128": "f64"}[value.dtype]
    return build.operation(name, build.row_major(dtype, value.shape), value)


def _of_complex_numbers(operation: Operation) -> Operation | None:
    """The common ones. tiles.py leaves the others to XLA."""
    opcode, operands = operation.opcode, operation.operands
    if opcode == "convert" and (operands[0].dtype, operation.dtype) == ("f32", "c64"):
        return build.operation("complex", operation.type, operands[0], build.filled(operands[0], 0))
    if opcode not in ("abs", "add", "multiply", "negate", "subtract") or operands[0].dtype != "c64":
        return None
    reals, imaginaries = ([_part(name, each) for each in operands] for name in ("real", "imag"))
    if opcode == "abs":  # No square of an f32 overflows in f64.
        wide = [apply("abs", converted(each[0], "f64")) for each in (reals, imaginaries)]
        root = apply("sqrt", apply("add", *(apply("multiply", each, each) for each in wide)))
        for each in wide:
            root = apply(
                "select", build.compare(each, "EQ", build.filled(each, math.inf)), each, root
            )
        return converted(root, "f32")
    parts = apply(opcode, *reals), apply(opcode, *imaginaries)
    if opcode == "multiply":
        crossed = (apply(opcode, reals[i], imaginaries[1 - i]) for i in (0, 1))
        parts = apply("subtract", *parts), apply("add", *crossed)
    return build.operation("complex", operation.type, *parts)
