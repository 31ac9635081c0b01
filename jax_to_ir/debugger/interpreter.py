"""Walks the graph itself, and has XLA compile and run each operation alone."""

import collections
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Array, Computation, Operation
from jax_to_ir.native.graph.rewriting import in_order
from jax_to_ir.native.xla import hlo
from jax_to_ir.signature.call_targets import PRINT


@dataclasses.dataclass(frozen=True)
class Value:
    # Values are numbered from 0, the inputs first.
    number: int
    array: Array


# A Value, or a tuple of these.
Tree = Any
# Takes the operation, its result, its operands, and the iteration of each loop around it.
Observer = Callable[[Operation, Value, Sequence[Value], Sequence[int]], None]


def leaves(tree: Tree) -> Iterator[Value]:
    yield from [tree] if isinstance(tree, Value) else (v for each in tree for v in leaves(each))


class Interpreter:
    def __init__(self, observe: Observer, compile_hlo: Callable[[bytes], Any]) -> None:
        self._observe, self._compile_hlo = observe, compile_hlo
        self._count = 0
        self._iterations: list[int] = []
        self._constants: dict[Operation, Value] = {}
        self._executables: dict[object, Any] = {}

    def report(self, operation: Operation, array: Array, operands: Tree = ()) -> Value:
        value = Value(self._count, array)
        self._count += 1
        self._observe(operation, value, list(leaves(operands)), self._iterations)
        return value

    def run(self, body: Computation, arguments: Sequence[Tree]) -> Tree:
        values: dict[Operation, Tree] = {}
        readers = collections.Counter([body[-1], *(o for each in body for o in each.operands)])
        for each in in_order(body):
            operands = tuple(values[operand] for operand in each.operands)
            is_argument = each.parameter is not None
            values[each] = (
                arguments[each.parameter or 0] if is_argument else self._step(each, operands)
            )
            readers.subtract(each.operands)
            for operand in {operand for operand in each.operands if not readers[operand]}:
                del values[operand]
        return values[body[-1]]

    def _step(self, operation: Operation, operands: tuple[Tree, ...]) -> Tree:
        match operation.opcode:
            case "tuple":
                return operands
            case "get-tuple-element":
                return operands[0][operation.tuple_index]
            case "opt-barrier" | "add-dependency":
                return operands[0]
            case "after-all":
                return ()
            case "custom-call" if operation.target == PRINT:  # The library itself will print.
                return operands[0]
            case "while":
                return self._loop(operation, operands[0])
            case (
                "conditional"
            ):  # True chooses the first branch, and an index out of range the last.
                selector, count = operands[0].array, len(operation.computations)
                index = int(not selector) if selector.dtype == bool else int(selector)
                index = index if 0 <= index < count else count - 1
                return self.run(operation.computations[index], [operands[1 + index]])
        if operation.value is not None:  # It is reported once, however often a loop meets it.
            if operation not in self._constants:
                self._constants[operation] = self.report(operation, operation.value)
            return self._constants[operation]
        results = [
            self.report(operation, each, operands) for each in self._compute(operation, operands)
        ]
        return tuple(results) if operation.dtype == "tuple" else results[0]

    def _loop(self, loop: Operation, state: Tree) -> Tree:
        body, condition = loop.computations
        self._iterations.append(0)
        while self.run(condition, [state]).array:
            state = self.run(body, [state])
            self._iterations[-1] += 1
        self._iterations.pop()
        return state

    def _compute(self, operation: Operation, operands: Sequence[Value]) -> list[Array]:
        types = [build.row_major(each.dtype, each.shape) for each in operation.operands]
        if (key := (operation.fingerprint, *types)) not in self._executables:

            def alone(*parameters: Operation) -> Operation:
                result = operation.but(operands=parameters)
                return build.tuple_of(*(build.elements_of(result) or [result]))

            module = hlo.write(Graph(build.function(alone, *types)), aliases={})
            self._executables[key] = self._compile_hlo(module.SerializeToString())
        arguments = [jax.device_put(each.array) for each in operands]
        return list(map(np.asarray, self._executables[key].execute(arguments)))
