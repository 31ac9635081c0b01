"""Passes a status through the program, from each error_if or print to the next.

The status is 0, or the code of the first error. It leaves the program as two hidden results, like
those of a checkify.Error, so any runtime can run it. It also keeps the prints in order, silences
those that come after an error, and ends the loops that the error was to keep from running forever.
"""

import dataclasses
import functools
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from jax_to_ir.export.callback_lowering import RAISE
from jax_to_ir.export.jax_internals import ir, stablehlo
from jax_to_ir.export.mlir import control_flow, operations, source_locations
from jax_to_ir.export.mlir.control_flow import block_of, terminator_of
from jax_to_ir.export.mlir.source_locations import LocatedOperation
from jax_to_ir.signature.call_targets import PRINT

# Of the hidden results: whether there was an error, and its code.
RESULT_DTYPES = (np.dtype(bool), np.dtype(np.int32))

_TYPED_FFI = 4
_CONDITIONALS = ("stablehlo.case", "stablehlo.if")
# The locations of the calls that lead to a function.
_Callers = tuple[ir.Location, ...]


@dataclasses.dataclass(frozen=True)
class RaisedError:
    code: int
    # The user's `path:line`.
    source: str
    text: str


def pass_through(module: ir.Module, fn: Callable[..., Any], first_code: int) -> list[RaisedError]:
    """Returns the errors that the program can raise. Only if there are any does it get results."""
    calls = source_locations.find(module, "stablehlo.custom_call")
    targets = {operations.target_of(call.operation) for call in calls}
    if not targets & {RAISE, PRINT}:
        return []
    threader = _Threader(module, fn, first_code, can_fail=RAISE in targets)
    main = threader.functions["main"].operation
    block = block_of(main)
    with module.context, main.location:
        with ir.InsertionPoint.at_block_begin(block):
            status = _scalar(0)
        status = threader.through_block(block, status, ())
        if threader.errors:
            with ir.InsertionPoint(terminator_of(block)):
                control_flow.return_also(block, _is_set(status), status)
            control_flow.update_signature(main)
    threader.erase_originals()
    return threader.errors


class _Threader:
    def __init__(
        self, module: ir.Module, fn: Callable[..., Any], first_code: int, can_fail: bool
    ) -> None:
        self.functions = ir.SymbolTable(module.operation)
        self.errors: list[RaisedError] = []
        self._module, self._fn, self._first_code, self._can_fail = module, fn, first_code, can_fail
        self._originals: set[str] = set()
        self._function_needs_status = functools.cache(
            lambda name: self._needs_status(self.functions[name].operation)
        )

    def through_block(self, block: ir.Block, status: Any, callers: _Callers) -> Any:
        return self._through_all([each.operation for each in block.operations], status, callers)

    def erase_originals(self) -> None:
        for name in sorted(self._originals):
            self.functions.erase(self.functions[name])

    def _through_all(self, sequence: list[ir.Operation], status: Any, callers: _Callers) -> Any:
        for operation in filter(self._needs_status, sequence):
            with operation.location:
                status = self._through(LocatedOperation(operation, callers), status)
        return status

    def _needs_status(self, root: ir.Operation) -> bool:
        def needs_it(operation: ir.Operation) -> bool:
            if callee := operations.callee_of(operation):
                return self._function_needs_status(callee)
            if operation.name == "stablehlo.while":
                return self._can_fail and not _is_counted(operation)
            return _target(operation) in (RAISE, PRINT)

        return any(map(needs_it, operations.walk(root) if len(root.regions) else [root]))

    def _through(self, located: LocatedOperation, status: Any) -> Any:
        operation = located.operation
        if operations.callee_of(operation):
            return self._through_call(located, status)
        if operation.name == "stablehlo.while":
            return self._through_loop(located, status)
        if operation.name in _CONDITIONALS:
            return self._through_conditional(located, status)
        if _target(operation) == PRINT:
            return _ordered_print(operation, status)
        raise located.refusal(
            "jax.debug.print and error_if cannot run inside the function of a reduction, a sort or "
            "a scatter. Move the call out of it",
            self._fn,
        )

    def _through_call(self, located: LocatedOperation, status: Any) -> Any:
        """Each call gets a copy of the function, so that an error knows the user's line."""
        call = located.operation
        name = operations.callee_of(call)
        self._originals.add(name)
        function = self.functions[name].operation.clone(ir.InsertionPoint(self._module.body))
        copy = ir.StringAttr(self.functions.insert(function)).value
        block = block_of(function)
        inner = block.add_argument(status.type, call.location)
        callers = (call.location, *located.callers)
        control_flow.return_also(block, self.through_block(block, inner, callers))
        control_flow.update_signature(function)
        *results, status = ir.Operation.create(
            "func.call",
            results=[*call.results.types, status.type],
            operands=[*call.operands, status],
            attributes={"callee": ir.FlatSymbolRefAttr.get(copy)},
            ip=ir.InsertionPoint(call),
        ).results
        operations.replace(call, results)
        return status

    def _through_loop(self, located: LocatedOperation, status: Any) -> Any:
        loop = located.operation
        may_not_end = self._can_fail and not _is_counted(loop)
        if any(self._needs_status(each.operation) for each in block_of(loop).operations):
            # A condition cannot hand the status on.
            first_test, loop = control_flow.test_at_the_end(loop)
            status = self._through_all(first_test, status, located.callers)
        loop = control_flow.extended(loop, [status], [status.type])
        condition, body = block_of(loop), block_of(loop, 1)
        tested, inner = (
            block.add_argument(status.type, loop.location) for block in (condition, body)
        )
        control_flow.return_also(body, self.through_block(body, inner, located.callers))
        if may_not_end:
            end = terminator_of(condition)
            with ir.InsertionPoint(end):
                end.operands[0] = stablehlo.and_(end.operands[0], _is_ok(tested))
        return loop.results[len(loop.results) - 1]

    def _through_conditional(self, located: LocatedOperation, status: Any) -> Any:
        conditional = located.operation
        branches = [region.blocks[0] for region in conditional.regions]
        in_last = (each.operation for each in branches[-1].operations)
        if raises := [each for each in in_last if _target(each) == RAISE]:
            return self._through_error_if(located, raises[0], status)
        for branch in branches:
            control_flow.return_also(branch, self.through_block(branch, status, located.callers))
        longer = control_flow.extended(conditional, [], [status.type])
        return longer.results[len(longer.results) - 1]

    def _through_error_if(self, located: LocatedOperation, call: ir.Operation, status: Any) -> Any:
        """The conditional goes: its first branch passes the values on, and its second raises."""
        conditional, first = located.operation, self._first_code + len(self.errors)
        texts = json.loads(ir.StringAttr(call.attributes["backend_config"]).value)
        source = located.users_line
        self.errors += [RaisedError(first + i, source, text) for i, text in enumerate(texts)]
        while (before := block_of(conditional, 1).operations[0].operation) != call:
            before.move_before(conditional)
        with ir.InsertionPoint(conditional):
            index = stablehlo.convert(status.type, call.operands[0])
            index = stablehlo.clamp(_scalar(0), index, _scalar(len(texts) - 1))
            is_first = stablehlo.and_(_is_set(conditional.operands[0]), _is_ok(status))
            code = stablehlo.select(is_first, stablehlo.add(index, _scalar(first)), _scalar(0))
            # With `or`, native/fusion/donated_state.py can tell the earlier errors from this one.
            status = stablehlo.or_(status, code)
        operations.replace(conditional, control_flow.inline(block_of(conditional), [], conditional))
        return status


def _ordered_print(call: ir.Operation, status: Any) -> Any:
    """It takes the status first, and returns it."""
    operands = [status, *call.operands]

    def row_major(values: list[Any]) -> ir.ArrayAttr:
        ranks = (ir.RankedTensorType(value.type).rank for value in values)
        orders = (np.arange(rank)[::-1].copy() for rank in ranks)
        index = ir.IndexType.get()
        return ir.ArrayAttr.get([ir.DenseIntElementsAttr.get(o, type=index) for o in orders])

    with ir.InsertionPoint(call):
        ordered = stablehlo.CustomCallOp(
            [status.type],
            operands,
            PRINT,
            has_side_effect=True,
            backend_config=ir.DictAttr.get({"parts": call.attributes["backend_config"]}),
            api_version=ir.IntegerAttr.get(ir.IntegerType.get_signless(32), _TYPED_FFI),
            operand_layouts=row_major(operands),
            result_layouts=row_major([status]),
        )
    call.erase()
    return ordered.result


def _is_counted(loop: ir.Operation) -> bool:
    """Whether it adds a constant to a counter until that reaches another, as a scan does."""

    def maker(value: Any, name: str) -> ir.Operation | None:
        owner = value.owner
        return None if isinstance(owner, ir.Block) or owner.name != name else owner.operation

    def with_constant(value: Any, name: str, block: ir.Block) -> int | None:
        """Which of the block's arguments `value` combines with a constant."""
        operation, arguments = maker(value, name), list(block.arguments)
        if not operation or not maker(operation.operands[1], "stablehlo.constant"):
            return None
        return next((i for i, each in enumerate(arguments) if each == operation.operands[0]), None)

    condition, body = block_of(loop), block_of(loop, 1)
    counter = with_constant(terminator_of(condition).operands[0], "stablehlo.compare", condition)
    if counter is None or "f" in str(
        ir.RankedTensorType(body.arguments[counter].type).element_type
    ):
        return False
    return with_constant(terminator_of(body).operands[counter], "stablehlo.add", body) == counter


def _target(operation: ir.Operation) -> str | None:
    return operations.target_of(operation) if operation.name == "stablehlo.custom_call" else None


def _scalar(number: int) -> Any:
    return stablehlo.constant(ir.DenseElementsAttr.get(np.array(number, np.int32)))


def _is_set(number: Any) -> Any:
    return stablehlo.convert(ir.RankedTensorType.get([], ir.IntegerType.get_signless(1)), number)


def _is_ok(status: Any) -> Any:
    return stablehlo.not_(_is_set(status))
