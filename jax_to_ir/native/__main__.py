"""The action behind jax_cc_library."""

import contextlib
import sys
from pathlib import Path

from absl import flags

from jax_to_ir import stages
from jax_to_ir.command import exits, flag_parser
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import library, missed_paths, openblas_note
from jax_to_ir.native.emit import library as emit
from jax_to_ir.native.emit.files import Files
from jax_to_ir.native.library import Library
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.shared_programs import share_constants
from jax_to_ir.native.xla.client import Jaxlib
from jax_to_ir.signature import stamp

_OUTPUTS = ("header", "source", "main", "kernels", "data", "openblas_calls")
# With --xla_tool the backend is "xla", and each --export is the file that `Program` would load.
_FLAGS = {**library.FLAGS, **flag_parser.set_by_rules("class_name", "xla_tool", *_OUTPUTS)}


def main() -> None:
    values, _ = flag_parser.parse("jax_cc_library FLAG...", _FLAGS)
    files = _xla_library(values) if values.xla_tool else _native_library(values)
    with OutputFiles({name: getattr(values, name) for name in _OUTPUTS}) as outputs:
        outputs.publish({name: getattr(files, name) for name in _OUTPUTS})


def _xla_library(values: flags.FlagValues) -> Files:
    programs = list(map(Path, values.export))
    manifests = [stamp.read(program) or {} for program in programs]
    methods = Methods.named(values.method_name, manifests)
    with contextlib.closing(XlaTool(values.xla_tool)) as xla:
        shared = share_constants(programs, manifests, xla)
    return emit.xla_library(values.class_name, methods, shared, library.options_of(values))


def _native_library(values: flags.FlagValues) -> Files:
    with Jaxlib() as xla:
        described = Library.read(values, xla)
        plan, compiled = described.plan(described.tuned(values.profile), xla)
    methods, kernels = described.methods, [each.kernels for each in compiled]
    sys.stderr.write(missed_paths.note_for(plan.entry_points, compiled))
    del described, compiled  # They hold the constants too.
    stages.start("writing its source and objects")
    files = emit.native_library(values.class_name, methods, plan, kernels)
    sys.stderr.write(openblas_note.note_for(values.class_name, plan))
    return files


with exits.clean_exit("jax_cc_library"), stages.reported("jax_cc_library"):
    main()
