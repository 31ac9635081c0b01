"""What XLA makes of a program ahead of time."""

import dataclasses
import functools
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.export.xla_tool import XlaError, XlaTool
from jax_to_ir.hlo import parser
from jax_to_ir.hlo.module import Module
from jax_to_ir.native.settings import Settings
from jax_to_ir.native.targets import TARGETS
from jax_to_ir.signature import stamp

Json = dict[str, Any]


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


@dataclasses.dataclass(frozen=True)
class Target:
    """What to compile for, and how."""

    cpu: str = "x86-64-v3"
    threads: int = 1
    settings: Settings = dataclasses.field(default_factory=Settings)


def compile_program(
    program: Path, target: Target, libraries: Sequence[str], xla: XlaTool, more_options: str = ""
) -> Compilation:
    options = f"{target.settings.debug_options(target.threads)}\n{more_options}"
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        try:
            xla.compile(
                program, TARGETS[target.cpu].triple, target.cpu, directory, libraries, options
            )
        except XlaError as error:
            if not _loads_at_run_time(program, libraries, xla):
                raise UserError(f"{program}: {error}") from None
            raise UserError(
                f"XLA cannot compile this program ahead of time: {error}. A jax_cc_library with "
                'backend = "xla" can run it'
            ) from None
        return Compilation(
            plan=json.loads((directory / "plan.json").read_bytes()),
            literals=memoryview((directory / "constants.bin").read_bytes()),
            kernels=(directory / "kernels.o").read_bytes(),
            original_text=(directory / "original.txt").read_text(errors="replace"),
            optimized_text=(directory / "optimized.txt").read_text(errors="replace"),
        )


def _loads_at_run_time(program: Path, libraries: Sequence[str], xla: XlaTool) -> bool:
    # XLA crashed, so it had accepted the file, which the export has compiled as Program does.
    if not xla.is_running:
        return True
    try:
        manifest = stamp.decode(program.read_bytes())
        inputs = manifest["inputs"] if manifest else []
        xla.check(program, [entry["shape"] for entry in inputs], libraries)
    except (OSError, KeyError, ValueError):
        return False
    return True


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
