"""The graph of a function at one choice of its symbolic dimensions, for reports and debugging."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jax_to_ir.native.graph import build, dimensions
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Computation, Operation, Type, WindowAxis
from jax_to_ir.native.graph.sizes import Size


def specialized(graph: Graph, values: Mapping[str, int]) -> Graph:
    def fixed(part: Any) -> Any:
        match part:
            case Size():
                return int(dimensions.at(part, values))
            case Type():
                return Type(*map(fixed, part))
            case WindowAxis():
                return WindowAxis(*map(fixed, dataclasses.astuple(part)))
            case tuple() | list():
                return type(part)(map(fixed, part))
            case dict():
                return {key: fixed(item) for key, item in part.items()}
        return part

    def computation(body: Computation) -> Computation:
        new: dict[Operation, Operation] = {}
        for old in body:
            new[old] = each = old.but(
                **fixed(old.type)._asdict(),
                operands=tuple(new[operand] for operand in old.operands),
                computations=tuple(map(computation, old.computations)),
                window=fixed(old.window),
                attributes=fixed(dict(old.attributes)),
            )
            if old.opcode == "size":
                new[old] = build.constant(each.attributes["size"], old.dtype).but(
                    location=old.location
                )
        return tuple(new.values())

    return Graph(computation(graph.entry))
