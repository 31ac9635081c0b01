"""Gives donated state its old value back if a check fails, since it is updated in place."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from jax_to_ir.hlo.runtime_calls import FusedCall
from jax_to_ir.native.fusion.edits import Edit, Edits, Value, placeholder
from jax_to_ir.native.graph.analysis import Graph, size_of
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan import ports, steps
from jax_to_ir.native.plan.buffers import Buffer

# Smaller state is cheap enough to copy in every call, so all the checks protect it.
MOST_COPIED_BYTES = 64 << 10


def keep_on_failure(
    graph: Graph, edits: Edits, manifest: Mapping[str, Any], has_methods: bool
) -> None:
    """With `has_methods`, an error that the function returns is a failure too."""
    outputs = manifest["outputs"]
    failed = [slot["failed"] for error in manifest.get("checks", ()) for slot in error["slots"]]
    results = graph.entry[-1].operands
    flags = [results[i] for i in failed if has_methods or outputs[i]["check"] == "hidden"]
    inputs, _ = ports.read(manifest)
    for old in graph.entry if flags else ():
        port = inputs[old.parameter] if old.parameter is not None else None
        if not port or port.shares_with is None or "check" in outputs[port.shares_with]:
            continue
        new = results[port.shares_with]
        if new is old or not port.size:
            continue
        if port.size <= MOST_COPIED_BYTES or port.bits < 8:
            _select(edits, flags, old, new, port.shares_with)
        elif early := _independent_of_update(graph, flags, old, new):
            _save_and_restore(edits, early, old, new)


def _select(
    edits: Edits, flags: list[Operation], old: Operation, new: Operation, output: int
) -> None:
    edit = Edit()
    failed = edit.add("pred", old.shape, f"broadcast({_any_of(edit, flags).name}), dimensions={{}}")
    choices = ", ".join(value.name for value in (failed, edit.read(old), edit.read(new)))
    edit.add(old.dtype, old.shape, f"select({choices})")
    edits.replace_output(edit, output, new)


def _save_and_restore(edits: Edits, flags: list[Operation], old: Operation, new: Operation) -> None:
    """Each copies the state only if a check has failed, so success costs nothing."""
    saved, flag = f"saved.{old.name}", f"failed.{old.name}"
    array = placeholder(None, old.dtype, old.shape)

    def copy_if(failed: Buffer, source: Buffer) -> steps.Conditional:
        copy = steps.Copy(origin=steps.Origin(new), source=source, result=array)
        return steps.Conditional(origin=steps.Origin(new), selector=failed, branches=((copy,), ()))

    edit = Edit()
    failed, state = edit.define(flag, _any_of(edit, flags)), edit.read(old)
    step = copy_if(edit.argument(failed), edit.argument(state))
    copy = edits.call(edit, step, FusedCall("save_state", 0, 0), old.dtype, old.shape)
    # The update must wait for the copy, or XLA would make one in every call.
    copy, state = edit.together(copy, state)
    edit.define(saved, copy)
    edits.replace(edit, old, origin=new, among="later")

    edit = Edit()
    failed, copy = edit.defined(flag, "pred", ()), edit.defined(saved, old.dtype, old.shape)
    step = copy_if(edit.argument(failed), edit.argument(copy))
    edit.argument(edit.read(new))
    edits.call(edit, step, FusedCall("restore_state", 0, 0), old.dtype, old.shape, overwritten=2)
    edits.replace(edit, new, origin=new, among="later")


def _any_of(edit: Edit, flags: list[Operation]) -> Value:
    scalars = []
    for flag in (edit.converted(edit.read(each), "pred") for each in flags):
        if flag.shape:  # An edit has no way to write the function of a reduction.
            numbers = edit.converted(edit.reshaped(flag, [flag.size]), "f32").name
            axes = "lhs_contracting_dims={0}, rhs_contracting_dims={0}"
            flag = edit.converted(edit.add("f32", (), f"dot({numbers}, {numbers}), {axes}"), "pred")
        scalars.append(flag)
    failed = edit.add("pred", (), "constant(false)")
    for scalar in scalars:
        failed = edit.add("pred", (), f"or({failed.name}, {scalar.name})")
    return failed


def _independent_of_update(
    graph: Graph, flags: list[Operation], old: Operation, new: Operation
) -> list[Operation]:
    """The flags, or the parts of them, that can be computed before the state is written."""
    readers, toward_new = _reachable([old], graph.users.__getitem__), _reachable([new], _operands)
    versions = (
        each
        for each in readers & toward_new - {old}
        if each.opcode in ("conditional", "while") or _is_like(each, old)
    )
    late = _reachable([new, *versions], graph.users.__getitem__)
    parts = _reachable(flags, lambda flag: _earlier_flags(flag) if flag in late else ())
    return sorted(parts - late, key=graph.position.__getitem__)


def _is_like(value: Operation, state: Operation) -> bool:
    return value.dtype == state.dtype and size_of(value) >= size_of(state)


def _earlier_flags(flag: Operation) -> Iterable[Operation]:
    """The values that make `flag` true, or not zero, whenever they are."""
    if flag.opcode == "or" or (flag.opcode == "convert" and flag.dtype == "pred"):
        return flag.operands
    holder = flag.operands[0] if flag.opcode == "get-tuple-element" else flag
    index = flag.attributes.get("tuple_index", 0)
    if holder.opcode == "while":
        states, bodies = holder.operands, holder.computations[:1]
    elif holder.opcode == "conditional" and holder is not flag:
        states, bodies = holder.operands[1:], holder.computations
    else:
        return ()
    passed_on = [_passed_on(*each, index) for each in zip(states, bodies, strict=True)]
    if holder.opcode == "while":  # It may run any number of times.
        return passed_on[0] & set(states[0].operands[index : index + 1])
    return set.intersection(*passed_on)


def _passed_on(argument: Operation, body: Sequence[Operation], index: int) -> set[Operation]:
    """The earlier flags of one of the results of `body`, among the parts of its argument."""
    if body[-1].opcode != "tuple":
        return set()
    earlier = _reachable([body[-1].operands[index]], _earlier_flags)
    if argument.opcode != "tuple":
        return {argument for each in earlier if each.opcode == "parameter"}
    return {
        argument.operands[each.attributes.get("tuple_index", 0)]
        for each in earlier
        if each.opcode == "get-tuple-element" and each.operands[0].opcode == "parameter"
    }


def _operands(operation: Operation) -> Iterable[Operation]:
    return operation.operands


def _reachable(
    starts: Iterable[Operation], neighbours: Callable[[Operation], Iterable[Operation]]
) -> set[Operation]:
    found, pending = set(), list(starts)
    while pending:
        if (operation := pending.pop()) not in found:
            found.add(operation)
            pending += neighbours(operation)
    return found
