"""HLO, written by the XLA that will run it."""

from pathlib import Path

from jax_to_ir.export import jax_internals
from jax_to_ir.export.writers import Files
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.signature import stamp


def write(stablehlo: Path, constants: Path | None, files: Files, xla: XlaTool | None) -> None:
    """Without `xla` it writes the text too, because jaxlib makes the binary form from that."""
    if xla:
        xla.write_hlo(stablehlo, constants, files.binary)
        if constants:
            constants.unlink()
        return
    proto, text = jax_internals.jaxlib_hlo(stablehlo.read_bytes())
    files.binary.write_bytes(proto)
    files.text.write_text(text, encoding="utf-8")
    stamp.seal(files.text)
