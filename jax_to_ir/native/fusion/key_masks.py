"""Finds the boolean mask of attention's scores, so that the runtime can skip the keys it hides."""

import math
import struct

import numpy as np

from jax_to_ir.native.plan import expressions
from jax_to_ir.native.plan.expressions import Node, Position, TileFunction
from jax_to_ir.native.plan.steps import KeyMask
from jax_to_ir.signature.dtypes import to_numpy

# kMaskedScore of cc_consumer/native/kernels/microkernels.h.
MASKED_SCORE = struct.pack("<I", 0x7F800001)
# A larger one would too often have a weight, and the runtime would then start again.
_LARGEST_HIDDEN_SCORE = -1e3


def of_scores(root: Node, keys_are_columns: bool) -> KeyMask | None:
    """If the score function ends by putting a very low constant wherever a mask says."""
    visible, hidden_score = None, -math.inf
    while root.opcode in ("round-to-bf16", "select"):
        if root.opcode == "round-to-bf16":
            (root,) = root.operands
            continue
        mask, root, other = root.operands
        if _number(other) is None:
            mask, root, other = Node("not", "pred", (mask,)), other, root
        score = _number(other)
        reads_sum = any(node.opcode == "sum" for node in expressions.in_order([mask]))
        if score is None or not score <= _LARGEST_HIDDEN_SCORE or reads_sum:
            break
        visible = Node("and", "pred", (visible, mask)) if visible else mask
        hidden_score = max(hidden_score, 0.99 * score)  # It may yet be rounded.
    if not visible:
        return None
    positions = [
        n.detail for n in expressions.in_order([visible]) if isinstance(n.detail, Position)
    ]
    by_head, by_row, by_column = (
        any(digit.stride for each in positions for digit in getattr(each, axis))
        for axis in ("batch", "row", "column")
    )
    by_query, by_key = (by_row, by_column) if keys_are_columns else (by_column, by_row)
    function = TileFunction(Node("convert", "f32", (visible,)))
    return KeyMask(function, by_head, by_query, hidden_score) if by_key else None


def _number(node: Node) -> float | None:
    while node.opcode in ("convert", "round-to-bf16") and node.dtype == "f32":
        (node,) = node.operands
    if node.opcode != "constant":
        return None
    if node.detail == MASKED_SCORE:
        return -math.inf
    return float(np.frombuffer(node.detail, to_numpy(node.dtype)).astype(np.float32)[0])
