"""Decodes the custom calls that stand for the native runtime's kernels.

cc_consumer/xla/aot/runtime_calls.cc writes them before XLA compiles a library."""

import dataclasses
import re

from jax_to_ir.errors import UserError

PREFIX = "rules_jax."


@dataclasses.dataclass(frozen=True)
class _Call:
    # The target without its prefix and its parameters.
    name: str


@dataclasses.dataclass(frozen=True)
class ReduceCall(_Call):
    """Reduces the middle axis of [outer, length, inner]. Its name says how."""


@dataclasses.dataclass(frozen=True)
class BatchedMatmulCall(_Call):
    # A letter for each axis, as in einsum: m, n and k, and a to d for the batch, if any.
    lhs_axes: str
    rhs_axes: str


@dataclasses.dataclass(frozen=True)
class Int8MatmulCall(_Call):
    rhs_is_transposed: bool


RuntimeCall = ReduceCall | BatchedMatmulCall | Int8MatmulCall


def decode(target: str) -> RuntimeCall | None:
    """None for a custom call that is not ours."""
    if not target.startswith(PREFIX):
        return None
    name = target.removeprefix(PREFIX)
    if name in ("sum", "sum_of_products", "max", "min"):
        return ReduceCall(name)
    if name in ("byte_product", "byte_product_transposed"):
        return Int8MatmulCall(name, name.endswith("_transposed"))
    if axes := re.fullmatch(r"product:([a-dmk]{2,6}),([a-dnk]{2,6})", name):
        batch = "abcd"[: len(axes[1]) - 2]
        if (sorted(axes[1]), sorted(axes[2])) == ([*batch, *"km"], [*batch, *"kn"]):
            return BatchedMatmulCall("product", axes[1], axes[2])
    raise UserError(
        f"the name {target!r} is reserved for the custom calls of rules_jax, and this version has "
        "no such call. If the call is yours, give it another name"
    )
