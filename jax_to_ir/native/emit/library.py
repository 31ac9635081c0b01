"""Makes every file of a jax_cc_library that has one `program`."""

from typing import Any

from jax_to_ir.native.emit import backends, functions, members, names
from jax_to_ir.native.emit.files import Files, render, stamp_lines
from jax_to_ir.native.plan.buffers import aligned
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.settings import Options
from jax_to_ir.native.shared_programs import SharedPrograms

# CheckBuffers keeps an index for each output on the stack.
_STACK_BYTES_PER_OUTPUT = 4


def native_library(class_name: str, manifest: dict[str, Any], plan: Plan, kernels: bytes) -> Files:
    """`kernels` is what XLA compiled."""
    prefix = "_".join(names.class_parts(class_name))
    backend = backends.native(plan, [manifest], {"": kernels}, prefix)
    return _library(class_name, manifest, plan.options, backend)


def xla_library(
    class_name: str, manifest: dict[str, Any], program: bytes, options: Options
) -> Files:
    """It embeds the program, and has XLA compile that when it starts."""
    prefix = "_".join(names.class_parts(class_name))
    backend = backends.xla(options, [manifest], SharedPrograms([program], [[]]), prefix)
    return _library(class_name, manifest, options, backend)


def _library(
    qualified_name: str, manifest: dict[str, Any], options: Options, backend: backends.Backend
) -> Files:
    manifest = functions.without_checks(manifest)
    parts = names.class_parts(qualified_name)
    inputs, outputs = members.read(manifest, parts[-1])
    weights = [member for member in inputs if member.is_weight]
    loads_weights = bool(weights) and not options.target.is_bare_metal
    (function,) = backend.functions
    stack_bytes = backend.stack_bytes + _STACK_BYTES_PER_OUTPUT * len(outputs)
    port_bytes = sum(aligned(port.size) for port in inputs + outputs)
    values = {
        "c_functions": [
            *("initialize", "run"),
            *(["run_on_pool"] if backend.has_pool else []),
            *(["load_weights"] if loads_weights else []),
        ],
        "inputs": inputs,
        "loads_weights": loads_weights,
        "outputs": outputs,
        "ram_bytes": port_bytes + function.scratch_bytes + stack_bytes,
        "saver": names.savers([""], parts[-1:])[""],
        "scratch_bytes": function.scratch_bytes,
        "stack_bytes": stack_bytes,
        "stamp_lines": stamp_lines(manifest),
        "weights": weights,
        "xla": manifest["xla"],
    }
    return render("program", parts, options, backend, values)
