"""The targets of the custom calls that stand for the native runtime's kernels."""

import dataclasses
import re

from jax_to_ir.errors import UserError
from jax_to_ir.signature.call_targets import CONSTANT, PREFIX, PRINT

# As what a report counts each.
_KINDS = {
    **dict.fromkeys(("attention", "matmul"), "matmul"),
    **dict.fromkeys(("max", "min", "softmax", "sum", "sum_of_products"), "reduction"),
    **dict.fromkeys(("look_up_rows", "radix_sort", "restore_state", "save_state"), "data_movement"),
    "convolution": "convolution",
    **dict.fromkeys(("in_lanes", "loops", "scatter"), "elementwise"),
    **dict.fromkeys(("cumulative", "reduce"), "reduction"),
    **dict.fromkeys(("custom_call", "sort", "top_k"), "data_movement"),
    "fft": "fft",
}
_TARGET = re.compile(r"(\w+):(\d{1,9}),flops=(\d{1,30}),transcendentals=(\d{1,30})")


@dataclasses.dataclass(frozen=True)
class RuntimeCall:
    """A step that jax_to_ir/native/fusion made, such as a matmul with its epilogue."""

    name: str
    flops: int = 0
    transcendentals: int = 0
    # Among the steps that the compiler made for these calls.
    number: int = 0

    @property
    def kind(self) -> str:
        return _KINDS[self.name]

    @property
    def target(self) -> str:
        costs = f"flops={self.flops},transcendentals={self.transcendentals}"
        return f"{PREFIX}{self.name}:{self.number},{costs}"


def decode(target: str) -> RuntimeCall | None:
    """None for a custom call that is not one of the kernels."""
    if not target.startswith(PREFIX) or target in (CONSTANT, PRINT):
        return None
    if (parts := _TARGET.fullmatch(target.removeprefix(PREFIX))) and parts[1] in _KINDS:
        return RuntimeCall(parts[1], int(parts[3]), int(parts[4]), int(parts[2]))
    raise UserError(
        f"the name {target!r} is reserved for the custom calls of rules_jax, and this version has "
        "no such call. If the call is yours, give it another name"
    )
