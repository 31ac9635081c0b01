"""A program's text, made from its binary form. Large weights make that slow, so it comes last."""

from pathlib import Path

from jax_to_ir import stages
from jax_to_ir.errors import UserError
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.signature import stamp


def write(ir_format: str, binary: Path, text: Path, xla: XlaTool | None) -> None:
    """HLO needs no jax, which is slow to import."""
    stages.start("writing the program as text")
    if ir_format == "TF":
        from jax_to_ir.export.writers import graphdef

        graphdef.write_unsealed_text_of(binary, text)
    elif ir_format == "STABLEHLO":
        from jax_to_ir.export.writers import stablehlo

        stablehlo.write_text_of(binary, text)
        stamp.unseal(text)
    elif xla:
        xla.write_hlo_text(binary, text)
        stamp.unseal(text)
    else:
        raise UserError("only the XLA that wrote HLO can write its text, so give --xla_tool")
    stamp.seal(text)
