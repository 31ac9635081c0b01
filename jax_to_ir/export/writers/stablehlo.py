"""Portable StableHLO, from which the other formats are made too."""

from pathlib import Path

import jax

from jax_to_ir.errors import UserError
from jax_to_ir.export import jax_internals, versions
from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.lowering import Program
from jax_to_ir.export.mlir import large_constants
from jax_to_ir.export.writers import manifest
from jax_to_ir.signature import stamp


def write(
    program: Program,
    fields: manifest.Manifest,
    binary: Path,
    newest_readable: str | None,
) -> None:
    """Takes the module out of `program`, so that its memory is free while XLA works."""
    version = _version(program.spec.stablehlo_version, newest_readable)
    module, program.module = program.module, None
    assert module is not None
    attributes = module.operation.attributes
    with module.context:
        value = ir.StringAttr.get(stamp.encode(fields))
        attributes["mhlo.frontend_attributes"] = ir.DictAttr.get({stamp.NAME: value})
    try:
        binary.write_bytes(jax_internals.serialize_module(module, version))
    except ValueError as error:
        way_out = (
            "Raise `stablehlo_version`"
            if program.spec.stablehlo_version
            else f"That is the newest that the XLA reads; try an older jax ({versions.RANGE})"
        )
        raise UserError(
            f"what jax {jax.__version__} made of this function cannot be written as StableHLO "
            f"{version}: {error}. {way_out}"
        ) from None


def write_with_zeros(binary: Path, result: Path, newest_readable: str) -> None:
    """The same module, with zeros for the constants that it keeps in a file."""
    module = jax_internals.parse_module(binary.read_bytes())
    large_constants.fill_with_zeros(module)
    result.write_bytes(jax_internals.serialize_module(module, _version(None, newest_readable)))


def write_text_of(binary: Path, text: Path) -> None:
    module = jax_internals.parse_module(binary.read_bytes())
    with text.open("wb") as file:
        module.operation.print(file=file, binary=True, enable_debug_info=True)


def _version(asked: str | None, newest_readable: str | None) -> str:
    oldest, usual, newest = jax_internals.stablehlo_versions()
    if not asked:
        return min(usual, newest_readable or usual, key=versions.numbers)
    newest = min(newest, newest_readable or newest, key=versions.numbers)
    if not versions.numbers(oldest) <= versions.numbers(asked) <= versions.numbers(newest):
        raise UserError(f"`stablehlo_version` can be {oldest} to {newest} here, not {asked}")
    return asked
