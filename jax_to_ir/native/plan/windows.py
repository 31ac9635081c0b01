"""The windows of convolutions and pooling, as the runtime takes them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jax_to_ir.hlo.module import Instruction


class Window(NamedTuple):
    """One axis. The fields are those of Window in cc_consumer/native/runtime.h."""

    input: int
    output: int
    size: int = 1
    stride: int = 1
    padding: int = 0  # Before the input.
    input_dilation: int = 1
    dilation: int = 1

    @property
    def reach(self) -> int:
        """How much of the padded input is read."""
        return max((self.output - 1) * self.stride + (self.size - 1) * self.dilation + 1, 0)

    @property
    def needs_padding(self) -> bool:
        return bool(self.padding) or self.input_dilation != 1 or self.reach > self.input


_FIELDS = {
    "size": "size",
    "stride": "stride",
    "pad": "padding",
    "lhs_dilate": "input_dilation",
    "rhs_dilate": "dilation",
}


def read(
    instruction: Instruction, inputs: Sequence[int], outputs: Sequence[int]
) -> list[Window] | None:
    """For axes of those sizes, or None if the window has a feature that the runtime lacks."""
    fields = dict(re.findall(r"(\w+)=([-\dx_]+)", instruction.attributes.get("window", "")))
    if not fields.keys() <= _FIELDS.keys():
        return None
    by_axis = {_FIELDS[key]: text.split("x") for key, text in fields.items()}
    return [
        Window(
            *sizes, **{name: int(texts[axis].partition("_")[0]) for name, texts in by_axis.items()}
        )
        for axis, sizes in enumerate(zip(inputs, outputs, strict=True))
    ]
