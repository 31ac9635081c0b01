"""What XLA makes of a program ahead of time."""

import dataclasses
import functools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.export.xla_tool import XlaError, XlaTool
from jax_to_ir.hlo import parser
from jax_to_ir.hlo.module import Module
from jax_to_ir.native.settings import Options
from jax_to_ir.signature import stamp

Json = dict[str, Any]


@dataclasses.dataclass
class Compilation:
    # The thunks, the buffer assignment and the operations, as cc_consumer/xla/aot writes them.
    description: Json
    literals: memoryview
    kernels: bytes
    original_text: str
    optimized_text: str

    @functools.cached_property
    def optimized(self) -> Module:
        return parser.parse(self.optimized_text)


def compile_program(
    program: Path, options: Options, libraries: Sequence[str], xla: XlaTool, more_options: str = ""
) -> Compilation:
    target = options.target
    debug_options = f"{options.settings.debug_options(options.threads)}\n{more_options}"
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        try:
            xla.compile(program, target.triple, target.cpu, directory, libraries, debug_options)
        except XlaError as error:
            if not _loads_at_run_time(program, libraries, xla):
                raise UserError(f"{program}: {error}") from None
            raise UserError(
                f"XLA cannot compile this program ahead of time: {error}. A jax_cc_library with "
                'backend = "xla" can run it'
            ) from None
        return Compilation(
            description=json.loads((directory / "plan.json").read_bytes(), parse_int=_integer),
            literals=memoryview((directory / "constants.bin").read_bytes()),
            kernels=(directory / "kernels.o").read_bytes(),
            original_text=(directory / "original.txt").read_text(errors="replace"),
            optimized_text=(directory / "optimized.txt").read_text(errors="replace"),
        )


def _integer(text: str) -> float:
    # Protobuf prints a float that is whole as an integer, and Python's integers have no -0.
    return -0.0 if text == "-0" else int(text)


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
