"""Statements for convolutions and pooling."""

import math
import re

import numpy as np

from jax_to_ir.hlo.module import Instruction
from jax_to_ir.native.memory import Buffer, Memory
from jax_to_ir.native.plan import windows
from jax_to_ir.native.plan.windows import Window
from jax_to_ir.native.products import (
    LONGEST_PLAIN_SUM,
    Finish,
    Geometry,
    Products,
    run_length,
    tiling,
)
from jax_to_ir.native.statements import UnsupportedError, braces, call, cast, runtime_type, spans

# The runtime takes the taps of a window with few channels in small blocks, so it needs compensation
# for a shorter sum.
_LONGEST_PLAIN_WINDOW = 512


def convolve(
    products: Products,
    instruction: Instruction,
    finish: Finish,
    image: Buffer,
    kernel: Buffer,
    out: Buffer,
) -> str:
    unsupported = UnsupportedError(f"this convolution of {out.dtype.lower()}")
    if out.dtype not in ("F32", "F64") or len(image.shape) > 5:
        raise unsupported
    labels, spatial = _labels(instruction), "012"[: len(image.shape) - 2]

    def sizes(buffer: Buffer, names: str, order: str) -> list[int]:
        axes = [names.index(name) for name in order]
        spans(buffer, axes)
        return [buffer.shape[axis] for axis in axes]

    batch, *image_sizes, inputs = sizes(image, labels[0], f"b{spatial}f")
    k = math.prod(sizes(kernel, labels[1], f"{spatial}io")[:-1])
    _, *out_sizes, outputs = sizes(out, labels[2], f"b{spatial}f")
    axes = windows.read(instruction, image_sizes, out_sizes)
    if axes is None or instruction.numbers("batch_group_count"):
        raise unsupported
    (groups,) = instruction.numbers("feature_group_count") or [1]
    filters = outputs // groups
    geometry = Geometry(
        groups, batch * math.prod(out_sizes), filters, k, [], [filters, outputs, 1], []
    )
    choice = products.choose(instruction, "convolution", geometry)
    is_by_channel = out.dtype == "F32" and groups > 1 and inputs == outputs == groups
    skips = _skips_padding(axes, groups, kernel)
    left = image.address
    packed = None if is_by_channel or skips else products.pack_constant(kernel, geometry)
    right = packed or kernel.address
    is_long = k > (LONGEST_PLAIN_SUM if inputs >= 8 * groups else _LONGEST_PLAIN_WINDOW)
    # Once the image has been copied with its padding, the result may overwrite it.
    is_copied = any(w.needs_padding for w in axes) and not skips
    epilogue, target = finish(out, outputs, [kernel] if is_copied else [image, kernel])
    return call(
        "Convolve", "threads", "kLoops", runtime_type(out, "a convolution"),
        braces(batch, inputs, outputs, groups, _as_three_axes(axes)),
        "Padding::kSkipped" if skips else "Padding::kZeros",
        tiling(choice, packed),
        epilogue,
        left, right, target.address,
        *_work(products.memory, batch * inputs, axes, out, is_long),
    )  # fmt: skip


def instead_of_kernel(
    products: Products, instruction: Instruction, image: Buffer, kernel: Buffer, out: Buffer
) -> str | None:
    """In 64 bits, XLA writes a kernel that adds all the terms in a row, and jax.jit does better."""
    sides = zip(kernel.shape, _labels(instruction)[1], strict=True)
    terms = math.prod(size for size, label in sides if label != "o")
    if not image.dtype == kernel.dtype == out.dtype == "F64" or terms <= run_length(1):
        return None
    try:
        return convolve(products, instruction, lambda *_: ("{}", out), image, kernel, out)
    except UnsupportedError:
        return None


def pool(memory: Memory, kind: str, axes: list[Window], image: Buffer, out: Buffer) -> str:
    batch, *_, channels = image.shape
    is_long = kind == "kSum" and math.prod(w.size for w in axes) > _LONGEST_PLAIN_WINDOW
    return call(
        "ReduceWindows", "threads", "kLoops", f"Reduction::{kind}",
        braces(batch, *[channels] * 3, _as_three_axes(axes)),
        cast("float", image), cast("float", out),
        *_work(memory, batch * channels, axes, out, is_long),
    )  # fmt: skip


def _labels(convolution: Instruction) -> list[str]:
    """A letter or digit for each axis of the image, the kernel and the result."""
    return re.split("_|->", convolution.attributes["dim_labels"])


def _skips_padding(axes: list[Window], groups: int, kernel: Buffer) -> bool:
    """Whether there may be a weight that is not finite, and jax.jit keeps it from the padding."""
    is_transposed = (
        groups == 1
        and len(axes) <= 2
        and any(w.input_dilation > 1 for w in axes)
        and all(w.stride == w.dilation == 1 for w in axes)
    )
    if not is_transposed and kernel.dtype != "F64":
        return False
    weights = kernel.content
    return not weights or not np.isfinite(np.frombuffer(weights, f"f{kernel.width}")).all()


def _as_three_axes(axes: list[Window]) -> str:
    return braces(*(braces(*w) for w in [Window(1, 1)] * (3 - len(axes)) + axes))


def _work(
    memory: Memory, planes: int, axes: list[Window], out: Buffer, is_long: bool
) -> tuple[str, str]:
    """Where the input can be padded and where long sums can be kept, each if it is needed."""
    is_padded = any(w.needs_padding for w in axes)
    padded_bytes = out.width * planes * math.prod(w.reach for w in axes) if is_padded else 0
    size = padded_bytes + (out.size if is_long else 0)
    padded, totals = memory.work(size), memory.work(size, padded_bytes)
    return padded if is_padded else "nullptr", totals if is_long else "nullptr"
