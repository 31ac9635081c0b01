"""Makes every file of a jax_cc_library."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from jax_to_ir.native.compilation import Compilation, Target
from jax_to_ir.native.emit import elf, names
from jax_to_ir.native.memory import Memory
from jax_to_ir.native.plan import ports
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.products import Products, Site
from jax_to_ir.native.steps import Steps, traced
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
_TEMPLATES.filters |= {"quote": names.quote, "traced": traced}


@dataclasses.dataclass(frozen=True)
class Request:
    program: Path
    manifest: dict[str, Any]
    class_name: str
    backend: str = "native"
    target: Target = dataclasses.field(default_factory=Target)


@dataclasses.dataclass(frozen=True)
class Generated:
    header: bytes
    source: bytes
    main: bytes
    kernels: bytes
    data: bytes
    # Where a native library chose how to multiply, by the name of the step.
    sites: Mapping[str, Site]


def generate(request: Request, compiled: Compilation | None) -> Generated:
    """`compiled` is the program for the request's target, if the backend is native."""
    *namespaces, class_name = parts = names.class_parts(request.class_name)
    prefix = "_".join(parts)
    inputs, outputs = ports.read(request.manifest, class_name)
    text = stamp.encode(request.manifest)
    values: dict[str, Any] = {
        "backend": request.backend,
        "class_name": class_name,
        "cpu": request.target.cpu,
        "handlers": request.manifest["needs"]["custom_calls"],
        "inputs": inputs,
        "link_name": names.link_name(parts),
        "namespace": "::".join(namespaces),
        "outputs": outputs,
        "prefix": prefix,
        "stamp_lines": [text[start : start + 88] for start in range(0, len(text), 88)],
        "threads": request.target.threads,
        "has_pool": request.target.threads > 1 and compiled is not None,
        "weights": [port for port in inputs if port.is_weight],
        "xla": request.manifest["xla"],
    }
    values["c_functions"] = [
        *("initialize", "run"),
        *(["run_on_pool"] if values["has_pool"] else []),
        *(["load_weights"] if values["weights"] else []),
    ]
    sites = {}
    if not compiled:
        kernels, data = elf.data_object(None), request.program.read_bytes()
        values |= {"scratch_bytes": 0}
    else:
        kernels, steps, body = _steps(request, compiled, prefix, inputs, outputs)
        data, sites = bytes(steps.memory.constants), steps.products.sites
        values |= {"body": body, "scratch_bytes": steps.memory.scratch_bytes, "steps": steps}
        values["uses_ffi"] = bool(steps.lapack_targets or values["handlers"])
    values["data_bytes"] = len(data)

    def render(template: str) -> bytes:
        return _TEMPLATES.get_template(f"{template}.jinja").render(values).encode()

    return Generated(
        header=render("header.h"),
        source=render(f"{request.backend}.cc"),
        main=render(f"{request.backend}_main.cc"),
        kernels=kernels,
        data=elf.data_object(f"{prefix}_data", data),
        sites=sites,
    )


def _steps(
    request: Request, compiled: Compilation, prefix: str, inputs: list[Port], outputs: list[Port]
) -> tuple[bytes, Steps, list[str]]:
    plan, kernels = compiled.plan, compiled.kernels

    # XLA's names are generic, and would collide between two libraries.
    symbols: dict[str, str] = {}

    def rename(symbol: str, is_defined: bool) -> str:
        if not is_defined:
            return _OWN_ROUTINES.get(symbol, symbol)
        word = re.sub(r"[^A-Za-z0-9]+", "_", symbol).strip("_")
        return symbols.setdefault(symbol, f"{prefix}_kernel{len(symbols)}_{word}")

    kernels = elf.rename_symbols(kernels, rename) if kernels else elf.data_object(None)
    memory = Memory(plan, compiled.literals, inputs, outputs)
    handlers = request.manifest["needs"]["custom_calls"]
    steps = Steps(
        memory, compiled.optimized, Products(memory, request.target), symbols, handlers=handlers
    )
    return kernels, steps, [*memory.prologue, *steps.sequence(plan["sequence"]), *memory.epilogue]
