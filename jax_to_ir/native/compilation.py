"""What XLA makes of a program ahead of time."""

import dataclasses
import functools
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import parser
from jax_to_ir.hlo.module import Module
from jax_to_ir.xla_tool import XlaError, XlaTool

Json = dict[str, Any]

# Small matrix products become kernels, and so does a whole loop that touches few bytes.
_OPTIONS = """
xla_cpu_multi_thread_eigen: false
xla_backend_extra_options { key: "xla_cpu_small_while_loop_byte_threshold" value: "65536" }
"""


@dataclasses.dataclass
class Compilation:
    plan: Json
    literals: memoryview
    kernels: bytes
    original_text: str
    optimized_text: str

    @functools.cached_property
    def optimized(self) -> Module:
        return parser.parse(self.optimized_text)


def compile_program(
    program: Path, cpu: str, libraries: Sequence[str], xla: XlaTool, more_options: str = ""
) -> Compilation:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        try:
            xla.compile(program, cpu, directory, libraries, _OPTIONS + more_options)
        except XlaError as error:
            raise UserError(
                f'XLA cannot compile this program ahead of time: {error}. Use backend = "xla"'
            ) from None
        return Compilation(
            plan=json.loads((directory / "plan.json").read_bytes()),
            literals=memoryview((directory / "constants.bin").read_bytes()),
            kernels=(directory / "kernels.o").read_bytes(),
            original_text=(directory / "original.txt").read_text(errors="replace"),
            optimized_text=(directory / "optimized.txt").read_text(errors="replace"),
        )


def kind_of(thunk: Json) -> str:
    (key,) = (key for key in thunk if key.endswith("_thunk"))
    return key.removesuffix("_thunk")


def leaf_thunks(sequence: Json, times: int | None = 1) -> Iterator[tuple[Json, int | None]]:
    """Those that do the work, in order, each with how often it runs if that is known."""
    for thunk in sequence.get("thunks", []):
        kind = kind_of(thunk)
        details = thunk[f"{kind}_thunk"]
        if kind == "call":
            yield from leaf_thunks(details["called_sequence"], times)
        elif kind == "conditional":
            for branch in details["branch_sequences"]:
                yield from leaf_thunks(branch, None)
        elif kind != "while":
            yield thunk, times
        elif (count := details.get("trip_count", {})).get("contains_value"):
            yield from leaf_thunks(details["body_sequence"], times and times * count["value"])
        else:
            yield from leaf_thunks(details["cond_sequence"], None)
            yield from leaf_thunks(details["body_sequence"], None)
