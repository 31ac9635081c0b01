"""Renders the files of a jax_cc_library from their templates."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from jax_to_ir.native.emit import names
from jax_to_ir.native.emit.backends import Backend
from jax_to_ir.native.objects.llvm import data_object
from jax_to_ir.native.settings import Options
from jax_to_ir.signature import stamp

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["quote"] = names.quote

_STAMP_LINE_LENGTH = 88


@dataclasses.dataclass(frozen=True)
class Files:
    header: bytes
    source: bytes
    # The source of the binary that runs the library from the command line.
    main: bytes
    # Objects: of XLA's kernels, and of the constants with the code that we compile ourselves.
    kernels: bytes
    data: bytes
    # A line for each routine of OpenBLAS that a native library calls, for jax_binary_folder.
    openblas_calls: bytes


def stamp_lines(manifest: dict[str, Any]) -> list[str]:
    text = stamp.encode(manifest)
    return [text[i : i + _STAMP_LINE_LENGTH] for i in range(0, len(text), _STAMP_LINE_LENGTH)]


def render(
    header: str,
    class_parts: Sequence[str],
    options: Options,
    backend: Backend,
    values: Mapping[str, Any],
) -> Files:
    """`header` names the template of the header."""
    shared = {
        "backend": backend,
        "class_name": class_parts[-1],
        "has_pool": backend.has_pool,
        "link_name": names.link_name(class_parts),
        "namespace": "::".join(class_parts[:-1]),
        "prefix": "_".join(class_parts),
        "target": options.target,
        "threads": options.threads,
    }

    def text(name: str) -> bytes:
        return _TEMPLATES.get_template(f"{name}.jinja").render(values, **shared).encode()

    return Files(
        header=text(header),
        source=text("source.cc"),
        main=text("main.cc"),
        kernels=backend.kernel_object,
        data=data_object(options.target, backend.data_symbol, backend.data, backend.own_ir),
        openblas_calls="\n".join(backend.lapack_targets).encode(),
    )
