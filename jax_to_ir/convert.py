"""The whole conversion: export, write, and have XLA compile what was written."""

from collections.abc import Sequence
from pathlib import Path

import jaxlib.version

from jax_to_ir import custom_calls, export, jax_internals, manifest
from jax_to_ir.errors import UserError
from jax_to_ir.spec import Spec
from jax_to_ir.writers import Files, graphdef, hlo, stablehlo
from jax_to_ir.xla_tool import XlaError, XlaTool

# What each open size is when XLA checks a program.
_SAMPLE_SIZE = 3


def convert(spec: Spec, directory: Path, xla: XlaTool | None, roots: Sequence[str]) -> Files:
    """Writes into `directory`. Source locations are relative to the nearest of `roots`."""
    files = Files.inside(directory)
    with jax_internals.relative_locations(roots):
        program = export.export(spec, for_other_runtimes=spec.format == "TF" or not xla)
        identity = xla.identity if xla else f"jaxlib {jaxlib.version.__version__}"
        fields = manifest.build(program, identity)
        try:
            _write(program, fields, files, xla)
        except XlaError as error:
            raise UserError(
                f"{custom_calls.location_of(spec)}: the XLA of {identity} cannot run this "
                f"function: {error}"
            ) from None
    files.manifest.write_text(manifest.to_text(fields))
    return files


def _write(
    program: export.Program, fields: manifest.Manifest, files: Files, xla: XlaTool | None
) -> None:
    module = files.binary.with_name("stablehlo")
    match program.spec.format:
        case "STABLEHLO":
            stablehlo.write(program, fields, files.binary, files.text)
        case "HLO":
            stablehlo.write(program, fields, module, None)
            hlo.write(module, files, xla)
        case "TF":
            graphdef.check(program)
            # TensorFlow compiles only when it runs, so XLA checks the module that the graph wraps.
            stablehlo.write(program, fields, module, None)
            _check(program, module, xla)
            graphdef.write(program, fields, module, files)
    _check(program, files.binary, xla)


def _check(program: export.Program, path: Path, xla: XlaTool | None) -> None:
    if not xla or "cpu" not in program.spec.platforms:
        return
    shapes = [
        leaf.spec.with_sizes(dict.fromkeys(leaf.spec.symbols, _SAMPLE_SIZE)).physical.shape
        for leaf in program.inputs
    ]
    xla.check(path, shapes, program.spec.custom_call_libraries)
