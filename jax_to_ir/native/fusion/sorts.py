"""Sorts by the bits of a key, where a comparator only compares one function of each element."""

import math

import numpy as np

from jax_to_ir.hlo.opcodes import ELEMENTWISE
from jax_to_ir.hlo.runtime_calls import RuntimeCall
from jax_to_ir.native.fusion.runtime_calls import Arguments, RuntimeCalls, placeholder
from jax_to_ir.native.graph import build
from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.rewriting import in_order
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.plan import steps
from jax_to_ir.signature.dtypes import bits_of

_LEAST_LENGTH, _COSTLY_LENGTH = 32, 4096


def to_radix_sort(calls: RuntimeCalls, graph: Graph, sort: Operation) -> Operation | None:
    if sort.opcode != "sort" or graph.constants.issuperset(sort.operands):
        return None
    (axis,), first = sort.dimensions, sort.operands[0]
    length = first.shape[axis]
    if not _LEAST_LENGTH <= most(length) < 1 << 31 or not first.size:
        return None
    if any(bits_of(each.dtype) < 8 for each in sort.operands):
        return None
    # XLA's order of ties shows only in the other operands.
    is_stable = sort.attributes.get("is_stable") or (first.dtype[0] in "su" and sort.shape)
    if not is_stable or not (keys := _keys_of(sort)):
        if most(length) >= _COSTLY_LENGTH:
            reason = "it is not a stable sort by one key of up to 32 bits"
            calls.missed.append(
                (sort, f"a sort calls its comparator for each pair, because {reason}")
            )
        return None
    shape = (math.prod(first.shape[:axis]), length, math.prod(first.shape[axis + 1 :]))
    arguments = Arguments()
    step = steps.RadixSort(
        origin=steps.Origin(sort),
        keys=arguments.add(build.reshaped(keys, shape)),
        operands=tuple(map(arguments.add, sort.operands)),
        results=tuple(placeholder(o.dtype, o.shape, i) for i, o in enumerate(sort.operands)),
    )
    results = calls.add_with_results(step, RuntimeCall("radix_sort"), arguments, step.results)
    return build.tuple_of(*results) if sort.dtype == "tuple" else results[0]


def _keys_of(sort: Operation) -> Operation | None:
    """As u32 whose order is that of the comparator."""
    compare = sort.computations[0][-1]
    direction = compare.attributes.get("comparison_direction")
    if direction not in ("GT", "LT"):
        return None
    left, right = (list(in_order([each])) for each in compare.operands)
    are_apart = all(
        each.parameter is None or each.parameter % 2 == number
        for number, side in enumerate((left, right))
        for each in side
    )
    if not are_apart or _spelling(left) != _spelling(right) or bits_of(left[-1].dtype) > 32:
        return None
    if left[-1].dtype[0] in "bf" and not compare.compares_totally:
        return None
    whole: dict[Operation, Operation] = {}
    shape = sort.operands[0].shape
    for each in left:
        if each.parameter is not None:
            whole[each] = sort.operands[each.parameter // 2]
        elif each.opcode == "constant" and not each.shape:
            whole[each] = build.broadcast(each.but(), shape)
        elif each.opcode in ELEMENTWISE:
            operands = tuple(whole[operand] for operand in each.operands)
            whole[each] = each.but(
                **build.row_major(each.dtype, shape)._asdict(), operands=operands
            )
        else:
            return None
    if not (keys := _as_unsigned(whole[left[-1]])):
        return None
    return keys if direction == "LT" else build.apply("not", keys)


def _spelling(operations: list[Operation]) -> list[object]:
    """Equal for the two sides of a comparison if each is the same function of its own element."""
    numbers = {each: number for number, each in enumerate(operations)}
    return [
        (each.fingerprint, [numbers[operand] for operand in each.operands])
        if each.parameter is None
        else each.parameter // 2
        for each in operations
    ]


def _as_unsigned(keys: Operation) -> Operation | None:
    if keys.dtype[0] in "pu":
        return build.converted(keys, "u32")
    if keys.dtype not in ("bf16", "f16", "f32", "s8", "s16", "s32"):
        return None
    bits = bits_of(keys.dtype)
    signed = build.converted(_bits_as(keys, f"s{bits}"), "s32")
    flipped = build.filled(signed, np.iinfo(np.int32).min)
    if keys.dtype[0] != "s":  # Of two negative floats, that with the larger bits is the less.
        signs = build.apply("shift-right-arithmetic", signed, build.filled(signed, 31))
        magnitudes = build.apply("and", signs, build.filled(signed, (1 << bits - 1) - 1))
        flipped = build.apply("or", flipped, magnitudes)
    return _bits_as(build.apply("xor", signed, flipped), "u32")


def _bits_as(value: Operation, dtype: str) -> Operation:
    result = build.row_major(dtype, value.shape)
    return value if value.dtype == dtype else build.operation("bitcast-convert", result, value)
