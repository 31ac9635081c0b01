"""The share of an operation's FLOPs that does not multiply zeros which its lowering inserted."""

import math
import re
from fractions import Fraction

from jax_to_ir.hlo.module import Instruction

# A larger window is not worth counting exactly.
_MOST_WINDOW_SIZE = 10_000


def share_of(instruction: Instruction) -> Fraction:
    if instruction.opcode == "convolution":
        return _of_convolution(instruction)
    if instruction.opcode == "dot":
        return Fraction(1, _groups_of(instruction))
    return Fraction(1)


def _groups_of(dot: Instruction) -> int:
    """For ragged_dot, JAX gives each group a copy of the left side with the other groups' rows
    zeroed. Nothing in the HLO has its name, so that pattern tells it from any other dot."""
    masked = lhs = dot.operands[0]
    while masked.opcode in ("convert", "reshape", "transpose"):
        masked = masked.operands[0]
    is_expanded = (
        masked.opcode == "select"
        and masked.stack == dot.stack
        and [each.opcode for each in masked.operands] == ["and", "broadcast", "broadcast"]
        and all(each.opcode == "compare" for each in masked.operands[0].operands)
        and masked.operands[2].operands[0].literal == "0"
        and 0 in dot.numbers("lhs_contracting_dims") + dot.numbers("lhs_batch_dims")
    )
    return max(lhs.arrays[0].shape[0], 1) if is_expanded else 1


def _of_convolution(convolution: Instruction) -> Fraction:
    """A transposed convolution spreads its input out, with zeros between and around."""
    window = convolution.attributes.get("window", "")
    fields = {key: value.split("x") for key, value in re.findall(r"(\w+)=([-\dx_]+)", window)}
    if "lhs_dilate" not in fields:
        return Fraction(1)
    image_axes, _, result_axes = re.split("_|->", convolution.attributes["dim_labels"])
    image, result = convolution.operands[0].arrays[0].shape, convolution.arrays[0].shape
    share = Fraction(1)
    for axis in range(len(fields["lhs_dilate"])):
        size, stride, spread, dilation, padding = (
            int(fields[key][axis].split("_")[0]) if key in fields else int(key != "pad")
            for key in ("size", "stride", "lhs_dilate", "rhs_dilate", "pad")
        )
        inputs, outputs = image[image_axes.index(str(axis))], result[result_axes.index(str(axis))]
        if min(size, stride, spread, outputs) < 1 or size > _MOST_WINDOW_SIZE:
            share /= max(spread, 1)
            continue
        starts = (tap * dilation - padding for tap in range(size))
        hits = sum(_hits(start, stride, outputs, spread, inputs) for start in starts)
        share *= Fraction(hits, size * outputs)
    return share


def _hits(start: int, stride: int, outputs: int, spread: int, inputs: int) -> int:
    """How many of the positions start + stride * output hold an element of the input."""
    common = math.gcd(stride, spread)
    if start % common:
        return 0
    period = spread // common
    remainder = -start // common * pow(stride // common, -1, period) % period
    first = max(-(start // stride), 0)
    last = min(((inputs - 1) * spread - start) // stride, outputs - 1)
    return max((last - remainder) // period - (first - 1 - remainder) // period, 0)
