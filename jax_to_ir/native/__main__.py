"""The action behind jax_cc_library."""

import argparse
import contextlib
import dataclasses
import json
import sys
from pathlib import Path

from jax_to_ir.errors import UserError
from jax_to_ir.xla_tool import XlaTool

_OUTPUTS = ("header", "source", "main", "kernels", "data")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "manifest", "xla_tool", *_OUTPUTS):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("backend", "class_name", "cpu"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--custom_call_library", action="append", default=[])
    flags = parser.parse_args()

    with contextlib.closing(XlaTool(flags.xla_tool)) as xla:
        from jax_to_ir.native import library  # While XLA loads.

        request = library.Request(
            program=flags.program,
            manifest=json.loads(flags.manifest.read_text()),
            class_name=flags.class_name,
            backend=flags.backend,
            cpu=flags.cpu,
            custom_call_libraries=flags.custom_call_library,
        )
        generated = library.generate(request, xla)
    for field in dataclasses.fields(generated):
        getattr(flags, field.name).write_bytes(getattr(generated, field.name))


try:
    main()
except UserError as error:
    sys.exit(f"jax_cc_library: {error}")
