"""What XLA makes of an exported function."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from jax_to_ir.native.graph.analysis import Graph
from jax_to_ir.native.graph.operations import Array, Operation
from jax_to_ir.native.plan.steps import Step

Json = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Compilation:
    # Before any matcher, and after all of XLA's passes.
    simplified: Graph
    optimized: Graph
    # Those of `optimized`, as `result` refers to them.
    operations_by_id: Mapping[int, Operation]
    # XLA's CompilationResultProto, with the thunks and the buffer assignment.
    result: Any
    # The LLVM IR of each of XLA's kernels.
    kernels: Sequence[str]
    # The large constants, by the number of the parameter that stands for each.
    withheld: Mapping[int, Array]
    # The step for each of the calls that native/fusion put in the graph, by its number.
    fused_steps: Sequence[Step]
    # The costly operations that nearly fit one of those, and why they did not.
    missed: Sequence[tuple[Operation, str]]
    # The true size of the arrays that have each of these shapes in `optimized`.
    symbolic_bytes: Mapping[tuple[int, ...], int]
