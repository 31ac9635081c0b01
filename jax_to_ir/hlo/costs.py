"""Adds up the costs of a module, through its calls, loops and branches."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import formulas, trip_counts, useful_work
from jax_to_ir.hlo.module import Computation, Frame, Instruction, Module, Stack
from jax_to_ir.hlo.trip_counts import Known
from jax_to_ir.signature.call_targets import CONSTANT

MAX_DEPTH = 100
MAX_OPERATIONS = 5_000_000

# What JAX puts into a path besides the user's scopes.
_PLUMBING = re.compile(r"while|body|cond|body_pred|branch_\d+_fun|closed_call|eval_jaxpr|")


@dataclasses.dataclass(frozen=True)
class Item:
    """An operation, over all the times that it runs."""

    kind: str
    scope: tuple[str, ...]
    frame: Frame | None
    stack: Stack
    flops: int
    useful_flops: int
    transcendentals: int
    bytes: int


@dataclasses.dataclass
class Tally:
    """Its items count an open loop once, and the costliest of a set of branches."""

    items: list[Item] = dataclasses.field(default_factory=list)
    least_flops: int = 0
    is_bounded: bool = True
    # What could not be known, as the report gives it.
    unknowns: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    def total(self, measure: str = "flops") -> int:
        return sum(getattr(item, measure) for item in self.items)

    def add(self, other: "Tally") -> None:
        self.items += other.items
        self.least_flops += other.least_flops
        self.is_bounded &= other.is_bounded
        self.unknowns += other.unknowns


@dataclasses.dataclass(frozen=True)
class _Context:
    times: int = 1
    # JAX shares one function among the calls of a jit, so only the caller knows these.
    prefix: str = ""
    frame: Frame | None = None
    depth: int = 0
    # Of the call that leads to the function, and of the operation that is being looked into.
    callers: Stack = ()
    stack: Stack = ()


def of_module(module: Module) -> Tally:
    return _Counter(module).computation(module.entry, [], _Context())


def of_instruction(module: Module, instruction: Instruction) -> Tally:
    return _Counter(module).instruction(instruction, [None] * len(instruction.operands), _Context())


class _Counter:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._visited = 0

    def computation(
        self, computation: Computation, arguments: Sequence[Known], context: _Context
    ) -> Tally:
        self._visited += len(computation.instructions)
        if context.depth > MAX_DEPTH or self._visited > MAX_OPERATIONS:
            raise UserError(
                f"its calls nest more than {MAX_DEPTH} deep, or come to more than "
                f"{MAX_OPERATIONS:,} operations"
            )
        tally, known = Tally(), trip_counts.known_values(computation, arguments)
        for instruction in computation.instructions:
            if instruction.opcode not in formulas.FREE and instruction.target != CONSTANT:
                operands = [known[operand] for operand in instruction.operands]
                tally.add(self.instruction(instruction, operands, context))
        return tally

    def instruction(
        self, instruction: Instruction, operands: list[Known], outer: _Context
    ) -> Tally:
        path = "/".join(filter(None, [outer.prefix, instruction.path]))
        frame = instruction.frame
        if not frame or (frame.is_library and outer.frame):
            frame = outer.frame
        stack = _below(outer.callers, instruction.stack) if instruction.stack else outer.stack
        context = _Context(outer.times, outer.prefix, frame, outer.depth + 1, outer.callers, stack)
        if instruction.opcode == "while":
            return self._loop(instruction, operands[0], context)
        if instruction.opcode == "conditional":
            return self._branches(instruction, operands[1:], context)
        if instruction.opcode in ("call", "fusion", "async-start", "call-start", "fusion-start"):
            if instruction.opcode.startswith("call"):
                context = dataclasses.replace(context, prefix=path, callers=stack)
            return self.computation(self._module.called(instruction)[0], operands, context)

        cost, times = formulas.cost_of(self._module, instruction), outer.times
        parts = path.split("/")[:-1] if instruction.path else path.split("/")
        scope = tuple(part for part in parts[1:] if not _PLUMBING.fullmatch(part))
        useful = round(cost.flops * useful_work.share_of(instruction))
        measures = (cost.flops, useful, cost.transcendentals, formulas.bytes_of(instruction))
        item = Item(cost.kind, scope, frame, stack, *(times * measure for measure in measures))
        if cost.is_known:
            return Tally([item], item.flops)
        unknown = _unknown(cost.kind, context, cost.flops, None) | {
            "target": instruction.target or instruction.opcode
        }
        return Tally([item], item.flops, False, [unknown])

    def _loop(self, loop: Instruction, state: Known, context: _Context) -> Tally:
        count = trip_counts.trip_count(self._module, loop, state)
        (condition,) = self._module.called(loop, "condition")
        (body,) = self._module.called(loop, "body")
        arguments = [trip_counts.invariant_part(body, state)]
        inner = dataclasses.replace(context, times=context.times * (1 if count is None else count))
        tally = self.computation(body, arguments, inner)
        tally.add(self.computation(condition, arguments, inner))
        if count is not None:
            return tally
        each = tally.total() // max(context.times, 1)
        unknown = _unknown("open_loop", context, 0, None) | {"flops_per_iteration": each}
        return Tally(tally.items, 0, False, [unknown, *tally.unknowns])

    def _branches(self, choice: Instruction, operands: list[Known], context: _Context) -> Tally:
        branches = zip(self._module.called(choice), operands, strict=True)
        tallies = [self.computation(branch, [operand], context) for branch, operand in branches]
        costliest = max(tallies, key=Tally.total)
        least = min(tally.least_flops for tally in tallies)
        is_bounded = all(tally.is_bounded for tally in tallies)
        unknowns = [unknown for tally in tallies for unknown in tally.unknowns]
        if least != costliest.total():
            times = max(context.times, 1)
            most = costliest.total() // times if is_bounded else None
            unknowns.insert(0, _unknown("branch", context, least // times, most))
        return Tally(costliest.items, least, is_bounded, unknowns)


def _below(callers: Stack, stack: Stack) -> Stack:
    """The stack of an operation in a function starts at that function, unless it was inlined."""
    return stack if stack[: len(callers)] == callers else callers + stack


def _unknown(what: str, context: _Context, least: int, most: int | None) -> dict[str, Any]:
    source = str(context.frame or "")
    return {"what": what, "source": source, "times": context.times, "min": least, "max": most}
