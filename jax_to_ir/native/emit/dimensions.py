"""What a method with symbolic dimensions has besides: its struct of sizes, and their checks."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from jax_to_ir.native.emit import names
from jax_to_ir.native.emit.functions import Function
from jax_to_ir.native.emit.structs import Types
from jax_to_ir.native.emit.syntax import expression
from jax_to_ir.native.graph import sizes
from jax_to_ir.native.graph.dimensions import UNBOUNDED, Dimensions
from jax_to_ir.native.plan.methods import Method


@dataclasses.dataclass(frozen=True)
class Result:
    identifier: str
    type: str
    # Where its shape is among those of all the arrays.
    axes: range


@dataclasses.dataclass(frozen=True)
class SizedMethod:
    names: Sequence[str]
    members: Sequence[str]
    bounds: Sequence[int]
    # What the class calls the struct of sizes, the largest ones, that of shapes and its function.
    sizes_type: str
    largest: str
    shapes_type: str
    shapes_function: str
    results: Sequence[Result]
    num_axes: int
    # The bodies of the two functions of RulesJaxDimensions.
    shapes_lines: Sequence[str]
    solving_lines: Sequence[str]


def of(method: Method, function: Function, types: Types) -> SizedMethod | None:
    if not (dimensions := method.dimensions).names:
        return None
    ports = [*function.inputs.values(), *function.outputs.values()]
    ends = list(itertools.accumulate((len(port.shape) for port in ports), initial=0))
    declared = [
        types.reserve(pattern.format(method.name))
        for pattern in ("{}Sizes", "kMax{}Sizes", "{}Shapes", "ShapesOf{}")
    ]
    sizes_type, largest, shapes_type, shapes_function = declared
    identifiers = names.identifiers([port.name for port in function.outputs.values()], declared)
    spans = list(itertools.starmap(range, itertools.pairwise(ends)))[len(function.inputs) :]
    axes = [size for port in ports for size in port.shape]
    entries = (method.manifest["inputs"][number] for number in list(function.inputs)[1:])
    solved = dimensions.solved([0, *(dim for entry in entries for dim in entry["shape"])])
    return SizedMethod(
        dimensions.names,
        names.identifiers(dimensions.names, declared),
        [highest for _, highest in dimensions.ranges.values()],
        sizes_type,
        largest,
        shapes_type,
        shapes_function,
        results=[
            Result(identifier, port.type, span)
            for identifier, port, span in zip(
                identifiers, function.outputs.values(), spans, strict=True
            )
        ],
        num_axes=len(axes),
        shapes_lines=[
            *(f"if ({test}) return {names.quote(text)};" for test, text in _checks(dimensions)),
            *(f"shapes[{axis}] = {expression(size)};" for axis, size in enumerate(axes)),
        ],
        solving_lines=[
            f"sizes[{index}] = FloorDivide(shapes[{axis}] - {expression(rest)}, {factor});"
            for index, axis, factor, rest in solved
        ],
    )


def _checks(dimensions: Dimensions) -> Iterator[tuple[str, str]]:
    """Each test that fails a call, with its constraint. None overflows once the earlier passed."""
    for index, name in enumerate(dimensions.names):
        highest = dimensions.ranges[name][1]
        yield f"sizes[{index}] < 1", f"{name} >= 1"
        own = (
            text
            for text, margin in dimensions.conditions
            if margin == highest - dimensions.variables[name]
        )
        if text := next(own, None):
            yield f"sizes[{index}] > {highest}", text
        else:
            yield f"sizes[{index}] > {UNBOUNDED}", f"{name} <= {highest}"
    for text, margin in sorted(dimensions.conditions, key=lambda each: sizes.magnitude(each[1])[0]):
        if sizes.is_symbolic(margin):
            yield f"{expression(margin)} < 0", text
