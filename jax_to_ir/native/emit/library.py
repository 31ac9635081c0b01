"""Makes every file of a jax_cc_library."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from jax_to_ir.native import stack
from jax_to_ir.native.emit import members, names
from jax_to_ir.native.emit.statements import Body
from jax_to_ir.native.objects.kernels import data_object, kernel_object
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.settings import Options
from jax_to_ir.native.shared_constants import ALIGNMENT
from jax_to_ir.native.targets import Target
from jax_to_ir.signature import stamp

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
    # A line for each routine of OpenBLAS that a native library calls, for jax_binary_folder.
    openblas_calls: bytes


def native_library(class_name: str, manifest: dict[str, Any], plan: Plan, kernels: bytes) -> Files:
    """`kernels` is what XLA compiled."""
    (entry,), options = plan.entry_points, plan.options
    values = _interface(class_name, manifest, options, has_pool=options.threads > 1)
    compiled = kernel_object(kernels, options.target, values["prefix"])
    symbols = compiled.symbols
    body, traced_body = Body(symbols), Body(symbols, is_traced=True)
    lapack_calls = [call for call in plan.steps_of(steps.FfiCall) if not call.handler]
    stack_bytes = stack.bound(plan, compiled.stack_bytes)
    port_bytes = sum(port.size + -port.size % ALIGNMENT for port in entry.inputs + entry.outputs)
    values |= {
        "body": body.lines(entry),
        "comparators": {symbols[sort.comparator] for sort in plan.steps_of(steps.Sort)},
        "kernels": {symbols[kernel.symbol] for kernel in plan.steps_of(steps.Kernel)},
        "lapack_targets": {call.target for call in lapack_calls},
        "origins": traced_body.origins,
        "ram_bytes": port_bytes + entry.scratch_bytes + stack_bytes,
        "scratch_bytes": entry.scratch_bytes,
        "stack_bytes": stack_bytes,
        "traced_body": traced_body.lines(entry),
    }
    return _files("native", options.target, values, compiled.content, plan.constants)


def xla_library(
    class_name: str, manifest: dict[str, Any], program: bytes, options: Options
) -> Files:
    """It embeds the program, and has XLA compile that when it starts."""
    values = _interface(class_name, manifest, options, has_pool=False) | {"scratch_bytes": 0}
    no_kernels = kernel_object(b"", options.target, prefix="")
    return _files("xla", options.target, values, no_kernels.content, program)


def _interface(
    qualified_name: str, manifest: dict[str, Any], options: Options, has_pool: bool
) -> dict[str, Any]:
    """What the templates need for either backend."""
    *namespaces, class_name = parts = names.class_parts(qualified_name)
    inputs, outputs = members.read(manifest, class_name)
    weights = [member for member in inputs if member.is_weight]
    loads_weights = bool(weights) and not options.target.is_bare_metal
    text = stamp.encode(manifest)
    return {
        "c_functions": [
            *("initialize", "run"),
            *(["run_on_pool"] if has_pool else []),
            *(["load_weights"] if loads_weights else []),
        ],
        "class_name": class_name,
        "handlers": manifest["needs"]["custom_calls"],
        "has_pool": has_pool,
        "inputs": inputs,
        "link_name": names.link_name(parts),
        "loads_weights": loads_weights,
        "namespace": "::".join(namespaces),
        "outputs": outputs,
        "prefix": "_".join(parts),
        "stamp_lines": [text[start : start + 88] for start in range(0, len(text), 88)],
        "threads": options.threads,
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
        header=render("program_header.h"),
        source=render(f"{backend}.cc"),
        main=render(f"{backend}_main.cc"),
        kernels=kernels,
        data=data_object(data, target, f"{values['prefix']}_data"),
        openblas_calls="\n".join(sorted(values.get("lapack_targets", ()))).encode(),
    )
