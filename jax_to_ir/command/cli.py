"""Converts the function that a command line describes."""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from absl import app
from absl import flags as absl_flags

from jax_to_ir import stages
from jax_to_ir.command import depfile, exits, flag_files, flags, spec_loader
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.errors import UserError
from jax_to_ir.export.writers import Files, text
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.signature import stamp

_USAGE = """\
usage: jax_to_ir --fn=prog.fn --input_shapes='[("x", "f32[3]")]' --ir_dest=fn.pb [FLAG]...
"""


def set_up_flags() -> None:
    """Defines this tool's flags among absl's global ones, for `app.run(main)`."""
    if "manifest_dest" not in absl_flags.FLAGS:
        flags.define(absl_flags.FLAGS)


def main(argv: Sequence[str]) -> None:
    """Converts the function that absl's global flags describe."""
    _convert(absl_flags.FLAGS, argv, None)


def run(arguments: Sequence[str], running_xla: XlaTool | None) -> NoReturn:
    """Converts and exits. Its flags are not global, so the user's code may reuse their names."""
    values = absl_flags.FlagValues()
    flags.define(values)
    absl_flags.FLAGS.mark_as_parsed()
    sys.argv[1:] = []  # They hold paths of this machine.
    status = 0
    try:
        if {"-h", "--help", "--helpshort", "--helpfull"} & set(arguments):
            print(_USAGE + values.get_help(include_special_flags=False).partition(":")[2])
        else:
            _convert(values, values(["jax_to_ir", *flag_files.expand(arguments)]), running_xla)
    except absl_flags.CantOpenFlagFileError as error:
        sys.stderr.write(f"jax_to_ir: {error}\n")
        status = 2
    except (absl_flags.Error, app.UsageError) as error:
        sys.stderr.write(f"jax_to_ir: {error}\n{_USAGE}")
        status = 2
    except SystemExit:
        status = 1
    except KeyboardInterrupt:
        status = 130
    sys.stdout.flush()
    sys.stderr.flush()
    # Everything is on disk, and tearing down jax would add a fifth to the time of a small build.
    os._exit(status)


def _convert(values: absl_flags.FlagValues, argv: Sequence[str], xla: XlaTool | None) -> None:
    if len(argv) != 1:
        raise app.UsageError(f"No positional arguments are accepted, but got {argv[1]!r}.")
    if not values.ir_dest and not values.ir_human_dest:
        raise app.UsageError("At least one of --ir_dest and --ir_human_dest is required.")
    paths = {flag: path for flag in flags.OUTPUT_FLAGS if (path := values[flag].value)}
    if values.text_of and list(paths) != ["ir_human_dest"]:
        raise app.UsageError("--text_of writes only --ir_human_dest.")

    with exits.clean_exit("jax_to_ir") as outer_tmpdir, contextlib.ExitStack() as stack:
        stack.enter_context(stages.reported("jax_to_ir"))
        # Before the loader changes directory, since these paths are relative.
        outputs = stack.enter_context(OutputFiles(paths))
        refused = Path(values.refused_dest).absolute() if values.refused_dest else None
        exported = Path(values.text_of).absolute() if values.text_of else None
        # A handler stays registered, so a program that has one gets an XLA of its own.
        if values.xla_tool and (not xla or values.custom_call_library):
            xla = stack.enter_context(contextlib.closing(XlaTool(values.xla_tool)))

        recorder = depfile.Recorder() if values.depfile_dest else None
        loader = stack.enter_context(spec_loader.reporting_errors(values))
        if exported:
            outputs.publish({"ir_human_dest": _text_of(exported, values, loader.scratch, xla)})
            return
        spec = loader.load_spec().for_native() if values.constants_dest else loader.load_spec()
        from jax_to_ir.export import convert

        try:
            files = convert.convert(
                spec,
                loader.scratch,
                xla,
                loader.workspace.roots,
                with_text=bool(values.ir_human_dest),
            )
        except convert.RefusedError as error:
            raise error.with_saved_module(refused, values.refused_dest, outer_tmpdir) from None
        if refused:
            refused.write_bytes(b"")
        checkpoints = (path for name in spec.weights for path in spec.weight_paths(name))
        rule = (
            recorder.rule(values.ir_dest or values.ir_human_dest, checkpoints) if recorder else b""
        )
        written = (files.binary, files.text, files.manifest, files.constants, rule)
        outputs.publish(dict(zip(flags.OUTPUT_FLAGS, written, strict=True)))


def _text_of(
    binary: Path, values: absl_flags.FlagValues, scratch: Path, xla: XlaTool | None
) -> Path:
    if stamp.format_of(binary) != values.ir_format:
        raise UserError(
            f"--text_of={values.text_of} is no {values.ir_format} program that this tool wrote"
        )
    path = Files.inside(scratch).text
    text.write(values.ir_format, binary, path, xla)
    return path
