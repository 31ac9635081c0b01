"""What XLA makes of a program ahead of time."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from jax_to_ir.hlo import parser
from jax_to_ir.hlo.module import Module
from jax_to_ir.native.plan.steps import Step

Json = dict[str, Any]


@dataclasses.dataclass
class Compilation:
    # The thunks, the buffer assignment and the operations, as cc_consumer/xla/aot writes them.
    description: Json
    literals: memoryview
    # An object, or LLVM IR if the target is retargeted. It is empty if there are no kernels.
    kernels: bytes
    original_text: str
    optimized_text: str
    # The step for each of the calls that native/fusion put in the program, by its number.
    fused_steps: Sequence[Step] = ()

    @functools.cached_property
    def original(self) -> Module:
        return parser.parse(self.original_text)

    @functools.cached_property
    def optimized(self) -> Module:
        return parser.parse(self.optimized_text)
