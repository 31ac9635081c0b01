"""Makes every file of a jax_cc_library."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from jax_to_ir.native.emit import members, names
from jax_to_ir.native.emit.statements import Body
from jax_to_ir.native.objects import elf
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.settings import Options
from jax_to_ir.native.targets import Target
from jax_to_ir.signature import stamp

# Routines that LLVM calls and older toolchains lack, which cc_consumer/native defines.
_OWN_ROUTINES = {"__truncsfbf2": "rules_jax_truncsfbf2", "__truncdfbf2": "rules_jax_truncdfbf2"}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["quote"] = names.quote


@dataclasses.dataclass(frozen=True)
class Files:
    header: bytes
    source: bytes
    # The source of the binary that runs the library from the command line.
    main: bytes
    # Objects.
    kernels: bytes
    data: bytes


def native_library(class_name: str, manifest: dict[str, Any], plan: Plan, kernels: bytes) -> Files:
    """`kernels` is the object that XLA compiled."""
    (entry,), options = plan.entry_points, plan.options
    values = _interface(class_name, manifest, options.threads, has_pool=options.threads > 1)
    kernels, symbols = _with_unique_symbols(kernels, values["prefix"])
    body, traced_body = Body(symbols), Body(symbols, is_traced=True)
    lapack_calls = [call for call in plan.steps_of(steps.FfiCall) if not call.handler]
    values |= {
        "body": body.lines(entry),
        "comparators": {symbols[sort.comparator] for sort in plan.steps_of(steps.Sort)},
        "kernels": {symbols[kernel.symbol] for kernel in plan.steps_of(steps.Kernel)},
        "lapack_targets": {call.target for call in lapack_calls},
        "origins": traced_body.origins,
        "scratch_bytes": entry.scratch_bytes,
        "traced_body": traced_body.lines(entry),
    }
    return _files("native", options.target, values, kernels, plan.constants)


def xla_library(
    class_name: str, manifest: dict[str, Any], program: bytes, options: Options
) -> Files:
    """It embeds the program, and has XLA compile that when it starts."""
    values = _interface(class_name, manifest, options.threads, has_pool=False) | {
        "scratch_bytes": 0
    }
    return _files("xla", options.target, values, b"", program)


def _interface(
    qualified_name: str, manifest: dict[str, Any], threads: int, has_pool: bool
) -> dict[str, Any]:
    """What the templates need for either backend."""
    *namespaces, class_name = parts = names.class_parts(qualified_name)
    inputs, outputs = members.read(manifest, class_name)
    weights = [member for member in inputs if member.is_weight]
    text = stamp.encode(manifest)
    return {
        "c_functions": [
            *("initialize", "run"),
            *(["run_on_pool"] if has_pool else []),
            *(["load_weights"] if weights else []),
        ],
        "class_name": class_name,
        "handlers": manifest["needs"]["custom_calls"],
        "has_pool": has_pool,
        "inputs": inputs,
        "link_name": names.link_name(parts),
        "namespace": "::".join(namespaces),
        "outputs": outputs,
        "prefix": "_".join(parts),
        "stamp_lines": [text[start : start + 88] for start in range(0, len(text), 88)],
        "threads": threads,
        "weights": weights,
        "xla": manifest["xla"],
    }


def _files(
    backend: str, target: Target, values: Mapping[str, Any], kernels: bytes, data: bytes
) -> Files:
    def render(name: str) -> bytes:
        template = _TEMPLATES.get_template(f"{name}.jinja")
        return template.render(
            values, backend=backend, target=target, data_bytes=len(data)
        ).encode()

    return Files(
        header=render("header.h"),
        source=render(f"{backend}.cc"),
        main=render(f"{backend}_main.cc"),
        kernels=kernels or elf.data_object(target.elf_machine, None),
        data=elf.data_object(target.elf_machine, f"{values['prefix']}_data", data),
    )


def _with_unique_symbols(kernels: bytes, prefix: str) -> tuple[bytes, dict[str, str]]:
    """The object, and the new name of each symbol. XLA's would collide between two libraries."""
    symbols: dict[str, str] = {}

    def rename(symbol: str, is_defined: bool) -> str:
        if not is_defined:
            return _OWN_ROUTINES.get(symbol, symbol)
        word = re.sub(r"[^A-Za-z0-9]+", "_", symbol).strip("_")
        return symbols.setdefault(symbol, f"{prefix}_kernel{len(symbols)}_{word}")

    return elf.rename_symbols(kernels, rename) if kernels else b"", symbols
