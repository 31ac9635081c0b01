"""Decodes the custom calls that stand for the native runtime's kernels.

cc_consumer/xla/aot/runtime_calls.cc and jax_to_ir/native/fusion write them."""

import dataclasses
import re

from jax_to_ir.errors import UserError
from jax_to_ir.signature.call_targets import PREFIX, PRINT


@dataclasses.dataclass(frozen=True)
class _Call:
    # The target without its prefix and its parameters.
    name: str


@dataclasses.dataclass(frozen=True)
class ReduceCall(_Call):
    """Reduces the middle axis of [outer, length, inner]. Its name says how."""


@dataclasses.dataclass(frozen=True)
class BatchedMatmulCall(_Call):
    # A letter for each axis, as in einsum: m, n and k, and a to d for the batch.
    lhs_axes: str
    rhs_axes: str


@dataclasses.dataclass(frozen=True)
class Int8MatmulCall(_Call):
    rhs_is_transposed: bool


@dataclasses.dataclass(frozen=True)
class FusedCall(_Call):
    """A step that jax_to_ir/native/fusion made, such as a matmul with its epilogue."""

    flops: int
    transcendentals: int
    # Among the steps that the compiler made for these calls.
    number: int = 0

    @property
    def target(self) -> str:
        costs = f"flops={self.flops},transcendentals={self.transcendentals}"
        return f"{PREFIX}{self.name}:{self.number},{costs}"


RuntimeCall = ReduceCall | BatchedMatmulCall | Int8MatmulCall | FusedCall

_FUSED = re.compile(
    r"(attention|convolution|matmul|softmax|save_state|restore_state):(\d{1,9}),"
    r"flops=(\d{1,30}),transcendentals=(\d{1,30})"
)


def decode(target: str) -> RuntimeCall | None:
    """None for a custom call that is not one of the kernels."""
    if not target.startswith(PREFIX) or target == PRINT:
        return None
    name = target.removeprefix(PREFIX)
    if name in ("sum", "sum_of_products", "max", "min"):
        return ReduceCall(name)
    if name in ("byte_product", "byte_product_transposed"):
        return Int8MatmulCall(name, name.endswith("_transposed"))
    if fused := _FUSED.fullmatch(name):
        return FusedCall(fused[1], int(fused[3]), int(fused[4]), int(fused[2]))
    if axes := re.fullmatch(r"product:([a-dmk]{3,6}),([a-dnk]{3,6})", name):
        batch = "abcd"[: len(axes[1]) - 2]
        if (sorted(axes[1]), sorted(axes[2])) == ([*batch, *"km"], [*batch, *"kn"]):
            return BatchedMatmulCall("product", axes[1], axes[2])
    raise UserError(
        f"the name {target!r} is reserved for the custom calls of rules_jax, and this version has "
        "no such call. If the call is yours, give it another name"
    )
