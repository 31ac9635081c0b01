"""Portable StableHLO, from which the other formats are made too."""

from pathlib import Path

from jax_to_ir import jax_internals, manifest, stamp
from jax_to_ir.export import Program
from jax_to_ir.jax_internals import ir


def write(program: Program, fields: manifest.Manifest, binary: Path, text: Path | None) -> None:
    """Takes the module out of `program`, so that its memory is free while XLA works."""
    module, program.module = program.module, None
    assert module is not None
    attributes = module.operation.attributes
    with module.context:
        value = ir.StringAttr.get(stamp.encode(fields))
        attributes["mhlo.frontend_attributes"] = ir.DictAttr.get({stamp.NAME: value})
    if text:
        with text.open("wb") as file:
            module.operation.print(file=file, binary=True, enable_debug_info=True)
    binary.write_bytes(jax_internals.serialize_module(module))
