"""atheris's entry to the parsers of the Python side. The variable PARSER chooses one."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import atheris
import jax  # noqa: F401  Before the instrumentation, which would take minutes on it.

with atheris.instrument_imports(include=["jax_to_ir"]):
    from jax_to_ir.command import literals
    from jax_to_ir.errors import UserError
    from jax_to_ir.report import files
    from jax_to_ir.signature import shapes

SCRATCH = tempfile.NamedTemporaryFile(dir="/dev/shm")  # noqa: SIM115


def shape(data):
    text = data.decode(errors="replace")
    with contextlib.suppress(UserError):
        literals.parse(text, "it")
    try:
        spec = shapes.parse(text)
    except UserError:
        return
    assert shapes.parse(str(spec)) == spec


def hlo_text(data):
    Path(SCRATCH.name).write_bytes(b"HloModule m\n" + data)
    with contextlib.suppress(UserError):
        files.read(Path(SCRATCH.name))


atheris.Setup(sys.argv, {"shape": shape, "hlo_text": hlo_text}[os.environ["PARSER"]])
atheris.Fuzz()
