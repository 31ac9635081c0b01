"""HLO, written by the XLA that will run it."""

from pathlib import Path

from jax_to_ir.export import jax_internals
from jax_to_ir.export.writers import Files
from jax_to_ir.export.xla_tool import XlaTool


def write(stablehlo: Path, files: Files, xla: XlaTool | None) -> None:
    if xla:
        xla.write_hlo(stablehlo, files.binary, files.text)
        return
    proto, text = jax_internals.jaxlib_hlo(stablehlo.read_bytes())
    files.binary.write_bytes(proto)
    files.text.write_text(text, encoding="utf-8")
