"""The whole conversion: export, write, and have XLA compile what was written."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import jaxlib.version

from jax_to_ir import stages
from jax_to_ir.errors import UserError
from jax_to_ir.export import jax_internals, lowering, user_function
from jax_to_ir.export.spec import Spec
from jax_to_ir.export.writers import Files, graphdef, hlo, manifest, stablehlo, text
from jax_to_ir.export.xla_tool import XlaError, XlaTool
from jax_to_ir.signature import constraints, stamp

# What each open size is when XLA checks a program, if the constraints allow.
_SAMPLE_SIZE = 3


class RefusedError(UserError):
    """XLA cannot run the StableHLO in `module`."""

    def __init__(self, message: str, module: Path) -> None:
        super().__init__(message)
        self._module = module

    def with_saved_module(
        self, path: Path | None, shown_as: str | None, directory: str
    ) -> UserError:
        """Leaves the module as text at `path`, or else in a new file in `directory`."""
        if not path:
            descriptor, shown_as = tempfile.mkstemp(".refused.mlir", "jax_to_ir.", directory)
            os.close(descriptor)
            path = Path(shown_as)
        try:
            stablehlo.write_text_of(self._module, path)
        except OSError as error:
            if path.is_file():
                path.unlink()
            return UserError(
                f"{self}\nIts StableHLO cannot be left in {shown_as}: {error.strerror}"
            )
        return UserError(f"{self}\nThe StableHLO that it was given is in {shown_as}")


def convert(
    spec: Spec, directory: Path, xla: XlaTool | None, roots: Sequence[str], with_text: bool = True
) -> Files:
    """Writes into `directory`. Source locations are relative to the nearest of `roots`."""
    files = Files.inside(directory)
    module = files.binary if spec.format == "STABLEHLO" else directory / "stablehlo"
    takes_constants_apart = spec.is_for_native or (spec.format == "HLO" and xla)
    with jax_internals.relative_locations(roots):
        program = lowering.export(
            spec,
            for_other_runtimes=spec.format == "TF" or not (xla or spec.is_for_native),
            constants_file=files.constants if takes_constants_apart else None,
        )
        identity = xla.identity if xla else f"jaxlib {jaxlib.version.__version__}"
        fields = manifest.build(program, identity)
        try:
            _write(program, fields, module, files, xla)
        except XlaError as error:
            raise RefusedError(
                f"{user_function.location_of(spec.fn)}: the XLA of {identity} cannot run this "
                f"function: {error}",
                module,
            ) from None
    if with_text and not files.text.exists():
        text.write(spec.format, files.binary, files.text, xla)
    files.constants.touch()
    files.manifest.write_text(manifest.to_text(fields))
    return files


def _write(
    program: lowering.Program,
    fields: manifest.Manifest,
    module: Path,
    files: Files,
    xla: XlaTool | None,
) -> None:
    ir_format = program.spec.format
    stages.start("writing the program")
    if ir_format == "TF":
        graphdef.check(program)
    stablehlo.write(program, fields, module, xla.stablehlo_version if xla else None)
    if ir_format == "HLO":
        hlo.write(module, program.constants_file, files, xla)
    elif ir_format == "TF":
        # TensorFlow compiles only when it runs, so XLA checks the module that the graph wraps.
        stamp.seal(module)
        _check(program, module, xla)
        graphdef.write(program, fields, module, files.binary)
    stamp.seal(files.binary)
    if program.constants_file and xla:
        # XLA would copy the constants several times, and their values do not decide if it compiles.
        trial = module.with_name("trial")
        stablehlo.write_with_zeros(module, trial, xla.stablehlo_version)
        stamp.seal(trial)
        _check(program, trial, xla)
    else:
        _check(program, files.binary, xla)


def _check(program: lowering.Program, path: Path, xla: XlaTool | None) -> None:
    spec = program.spec
    if not xla or "cpu" not in spec.platforms:
        return
    stages.start("checking that XLA compiles it")
    usual = {name: _SAMPLE_SIZE for leaf in program.inputs for name in leaf.spec.symbols}
    sizes = constraints.example_sizes(spec.parsed_constraints, usual, spec.dims)
    shapes = [leaf.spec.with_sizes(sizes).physical.shape for leaf in program.inputs]
    xla.check(path, shapes, spec.custom_call_libraries)
