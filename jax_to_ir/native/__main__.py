"""The action behind jax_cc_library."""

import argparse
import contextlib
import dataclasses
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from jax_to_ir import stages
from jax_to_ir.command import exits
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.errors import UserError
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import openblas_note, profile, target_flags
from jax_to_ir.native.compilation import compile_program
from jax_to_ir.native.plan.compiled import Compilation, Json
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.settings import Options
from jax_to_ir.native.shared_programs import share_constants

if TYPE_CHECKING:
    from jax_to_ir.native.emit.files import Files

_OUTPUTS = ("header", "source", "main", "data", "openblas_calls")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("xla_tool", *_OUTPUTS):
        parser.add_argument(f"--{name}", type=Path, required=True)
    # A class has each of these, and a --method, for each of its methods.
    for name in ("program", "manifest", "kernels"):
        parser.add_argument(f"--{name}", type=Path, action="append", required=True)
    parser.add_argument("--method", action="append", default=[])
    for name in ("backend", "class_name"):
        parser.add_argument(f"--{name}", required=True)
    target_flags.define(parser)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--profile", type=Path)
    parser.add_argument("--custom_call_library", action="append", default=[])
    flags = parser.parse_args()

    options = Options(target_flags.read(flags), flags.threads, has_methods=bool(flags.method))
    manifests = [json.loads(path.read_text()) for path in flags.manifest]
    generate = _native_library if flags.backend == "native" else _xla_library
    files = generate(flags, manifests, options)
    paths = {name: getattr(flags, name) for name in _OUTPUTS}
    contents = {name: getattr(files, name) for name in _OUTPUTS}
    for number, (path, content) in enumerate(zip(flags.kernels, files.kernels, strict=True)):
        paths[f"kernels{number}"], contents[f"kernels{number}"] = path, content
    with OutputFiles({name: str(path) for name, path in paths.items()}) as outputs:
        outputs.publish(contents)


def _xla_library(flags: argparse.Namespace, manifests: list[Json], options: Options) -> "Files":
    from jax_to_ir.native.emit import class_library, library

    if not flags.method:
        program = flags.program[0].read_bytes()
        return library.xla_library(flags.class_name, manifests[0], program, options)
    methods = Methods(dict(zip(flags.method, manifests, strict=True)))
    with contextlib.closing(XlaTool(flags.xla_tool)) as xla:
        programs = share_constants(flags.program, manifests, xla)
    return class_library.xla_class(flags.class_name, methods, programs, options)


def _native_library(flags: argparse.Namespace, manifests: list[Json], options: Options) -> "Files":
    with contextlib.closing(XlaTool(flags.xla_tool)) as xla:
        from jax_to_ir.native import pipeline  # While XLA loads.
        from jax_to_ir.native.emit import class_library, library

        methods = Methods(dict(zip(flags.method, manifests, strict=False)))
        options, compiled = _compile(flags, options, xla)
    kernels = [each.kernels for each in compiled]
    if flags.method:
        plan = pipeline.make_class_plan(compiled, methods, options)
    else:
        plan = pipeline.make_plan(compiled[0], manifests[0], options)
    del compiled  # It holds the constants too.
    stages.start("writing its source and objects")
    if flags.method:
        files = class_library.native_class(flags.class_name, methods, plan, kernels)
    else:
        files = library.native_library(flags.class_name, manifests[0], plan, kernels[0])
    sys.stderr.write(openblas_note.note_for(flags.class_name, plan))
    return files


def _compile(
    flags: argparse.Namespace, options: Options, xla: XlaTool
) -> tuple[Options, list[Compilation]]:
    """Each program, with the profile's settings if it is for that one."""
    try:
        found = profile.parse(flags.profile.read_bytes()) if flags.profile else None
    except UserError as error:
        raise UserError(f"{flags.profile}: {error}. Run its jax_tune target again") from None

    libraries, matched = flags.custom_call_library, {}
    if found:
        tuned = dataclasses.replace(options, settings=found.settings)
        for program in flags.program:
            compiled = compile_program(program, tuned, libraries, xla)
            actual = profile.subject_of(compiled, options, xla.identity)
            differences = [
                f"{key} {found.subject[key]}, not {actual[key]}"
                for key in actual
                if found.subject[key] != actual[key]
            ]
            if not differences:
                matched[program] = compiled
        if not matched:
            print(
                f"jax_cc_library: ignoring {flags.profile}, which is for {'; '.join(differences)}. "
                "Run its jax_tune target again",
                file=sys.stderr,
            )
    every = [matched.get(p) or compile_program(p, options, libraries, xla) for p in flags.program]
    return tuned if matched else options, every


with exits.clean_exit("jax_cc_library"), stages.reported("jax_cc_library"):
    main()
