"""The action behind jax_cc_library."""

import argparse
import contextlib
import dataclasses
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jax_to_ir.command import exits
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.errors import UserError
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import openblas_note, profile, target_flags
from jax_to_ir.native.compilation import Compilation, compile_program
from jax_to_ir.native.settings import Options

if TYPE_CHECKING:
    from jax_to_ir.native.emit.library import Files

_OUTPUTS = ("header", "source", "main", "kernels", "data", "openblas_calls")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "manifest", "xla_tool", *_OUTPUTS):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("backend", "class_name"):
        parser.add_argument(f"--{name}", required=True)
    target_flags.define(parser)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--profile", type=Path)
    parser.add_argument("--custom_call_library", action="append", default=[])
    flags = parser.parse_args()

    files = _native_library(flags) if flags.backend == "native" else _xla_library(flags)
    with OutputFiles({name: str(getattr(flags, name)) for name in _OUTPUTS}) as outputs:
        outputs.publish(vars(files))


def _xla_library(flags: argparse.Namespace) -> "Files":
    from jax_to_ir.native.emit import library

    manifest, program = json.loads(flags.manifest.read_text()), flags.program.read_bytes()
    options = Options(target_flags.read(flags), flags.threads)
    return library.xla_library(flags.class_name, manifest, program, options)


def _native_library(flags: argparse.Namespace) -> "Files":
    with contextlib.closing(XlaTool(flags.xla_tool)) as xla:
        from jax_to_ir.native import pipeline  # While XLA loads.
        from jax_to_ir.native.emit import library

        options, compiled = _compile(flags, Options(target_flags.read(flags), flags.threads), xla)
    manifest = json.loads(flags.manifest.read_text())
    plan = pipeline.make_plan(compiled, manifest, options)
    sys.stderr.write(openblas_note.note_for(flags.class_name, plan))
    return library.native_library(flags.class_name, manifest, plan, compiled.kernels)


def _compile(
    flags: argparse.Namespace, options: Options, xla: XlaTool
) -> tuple[Options, Compilation]:
    """With the profile's settings, if it is for this program."""
    try:
        found = profile.parse(flags.profile.read_bytes()) if flags.profile else None
    except UserError as error:
        raise UserError(f"{flags.profile}: {error}. Run its jax_tune target again") from None
    if found:
        tuned = dataclasses.replace(options, settings=found.settings)
        compiled = compile_program(flags.program, tuned, flags.custom_call_library, xla)
        actual = profile.subject_of(compiled, options, xla.identity)
        differences = [
            f"{key} {found.subject[key]}, not {actual[key]}"
            for key in actual
            if found.subject[key] != actual[key]
        ]
        if not differences:
            return tuned, compiled
        print(
            f"jax_cc_library: ignoring {flags.profile}, which is for {'; '.join(differences)}. "
            "Run its jax_tune target again",
            file=sys.stderr,
        )
    return options, compile_program(flags.program, options, flags.custom_call_library, xla)


with exits.clean_exit("jax_cc_library"):
    main()
