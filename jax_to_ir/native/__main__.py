"""The action behind jax_cc_library."""

import argparse
import contextlib
import dataclasses
import json
import sys
from pathlib import Path

from jax_to_ir.command import exits
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.errors import UserError
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import profile
from jax_to_ir.native.compilation import Compilation, Target, compile_program

_OUTPUTS = ("header", "source", "main", "kernels", "data")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "manifest", "xla_tool", *_OUTPUTS):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("backend", "class_name", "cpu"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--profile", type=Path)
    parser.add_argument("--custom_call_library", action="append", default=[])
    flags = parser.parse_args()

    target, compiled = Target(flags.cpu, flags.threads), None
    with contextlib.ExitStack() as stack:
        is_native = flags.backend == "native"
        xla = (
            stack.enter_context(contextlib.closing(XlaTool(flags.xla_tool))) if is_native else None
        )
        from jax_to_ir.native.emit import library  # While XLA loads.

        if xla:
            target, compiled = _compile(flags, target, xla)
    manifest = json.loads(flags.manifest.read_text())
    generated = library.generate(
        library.Request(flags.program, manifest, flags.class_name, flags.backend, target), compiled
    )
    with OutputFiles({name: str(getattr(flags, name)) for name in _OUTPUTS}) as destinations:
        destinations.publish({name: getattr(generated, name) for name in _OUTPUTS})


def _compile(flags: argparse.Namespace, target: Target, xla: XlaTool) -> tuple[Target, Compilation]:
    """With the profile's settings, if it is for this program."""
    try:
        found = profile.parse(flags.profile.read_bytes()) if flags.profile else None
    except UserError as error:
        raise UserError(f"{flags.profile}: {error}. Run its jax_tune target again") from None
    if found:
        tuned = dataclasses.replace(target, settings=found.settings)
        compiled = compile_program(flags.program, tuned, flags.custom_call_library, xla)
        actual = profile.subject_of(compiled, target, xla.identity)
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
    return target, compile_program(flags.program, target, flags.custom_call_library, xla)


with exits.clean_exit("jax_cc_library"):
    main()
