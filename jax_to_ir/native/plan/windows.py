"""The windows of convolutions and pooling."""

import dataclasses
import math
from collections.abc import Sequence

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import maximum, most


@dataclasses.dataclass(frozen=True)
class Window:
    """Along one axis."""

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
        return maximum((self.output - 1) * self.stride + (self.size - 1) * self.dilation + 1, 0)

    @property
    def needs_padding(self) -> bool:
        return bool(self.padding) or self.input_dilation != 1 or most(self.reach - self.input) > 0


@dataclasses.dataclass(frozen=True)
class WindowShape:
    """Takes [batch, spatial..., input_channels] to [batch, spatial..., output_channels]."""

    batch: int
    input_channels: int
    output_channels: int
    groups: int
    windows: tuple[Window, ...]

    @property
    def taps(self) -> int:
        return math.prod(window.size for window in self.windows)

    @property
    def needs_padding(self) -> bool:
        return any(window.needs_padding for window in self.windows)

    @property
    def is_transposed(self) -> bool:
        """Whether the input is dilated, and nothing else is dilated, strided or grouped."""
        return (
            self.groups == 1
            and any(w.input_dilation > 1 for w in self.windows)
            and all(w.stride == w.dilation == 1 for w in self.windows)
        )

    @property
    def padded_count(self) -> int:
        """The elements of the padded input that are read."""
        return self.batch * self.input_channels * math.prod(w.reach for w in self.windows)


def of_operation(
    operation: Operation, inputs: Sequence[int], outputs: Sequence[int]
) -> tuple[Window, ...] | None:
    """For axes of those sizes, or None if a window is reversed, which the runtime cannot do."""
    if any(axis.is_reversed for axis in operation.window):
        return None
    return tuple(
        Window(before, after, w.size, w.stride, w.padding, w.input_dilation, w.dilation)
        for before, after, w in zip(inputs, outputs, operation.window, strict=True)
    )
