"""The data of a report. docs/formats.md defines it."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jax_to_ir.hlo import costs, parser
from jax_to_ir.hlo.module import Module
from jax_to_ir.native import missed_paths
from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.library import Library
from jax_to_ir.native.plan.compiled import Compilation, Json
from jax_to_ir.native.plan.plan import EntryPoint, Plan
from jax_to_ir.native.plan.ports import Port
from jax_to_ir.native.settings import Settings
from jax_to_ir.native.xla.client import Jaxlib
from jax_to_ir.report import kernels, memory, source_lines

FORMAT = "rules_jax.report"
FORMAT_VERSION = 1
MEASURES = ("flops", "transcendentals", "bytes")
_COUNTED = (*MEASURES, "useful_flops")


@dataclasses.dataclass(frozen=True)
class CompiledMethod:
    manifest: Json
    plan: Plan
    entry_point: EntryPoint
    compiled: Compilation
    # As HLO: the export, and what XLA made of it.
    original_text: str
    optimized_text: str

    @staticmethod
    def of(
        library: Library, settings: Sequence[Settings], index: int, xla: Jaxlib
    ) -> "CompiledMethod":
        plan, compiled = library.plan(settings, xla)
        optimized = compiled[index].result.hlo_module.hlo_module.SerializeToString()
        texts = map(xla.to_text, (library.functions[index].original, optimized))
        manifest = library.methods.all[index].manifest
        return CompiledMethod(manifest, plan, plan.entry_points[index], compiled[index], *texts)


def of_method(
    name: str, method: CompiledMethod, sources: Mapping[str, str], packages: Sequence[Path] = ()
) -> Json:
    """`sources` has the file behind each path of the workspace. `packages` are site-packages."""
    manifest, entry_point, cpu = method.manifest, method.entry_point, method.plan.options.target.cpu
    inputs, outputs = entry_point.inputs, entry_point.outputs
    optimized = parser.parse(method.optimized_text)
    entry = optimized.entry
    read = {entry.root, *(operand for i in entry.instructions for operand in i.operands)}
    used = {int(i.literal) for i in read if i.opcode == "parameter"}
    parameters = [
        _port(index, port) | {"used": index in used, "donated": described.get("donated", False)}
        for index, (port, described) in enumerate(zip(inputs, manifest["inputs"], strict=True))
    ]
    report: Json = _start(name) | {"cpu": cpu, "xla": manifest["xla"], "jax": manifest["jax"]}
    report["parameters"] = parameters
    report["results"] = [_port(index, port) for index, port in enumerate(outputs)]
    report |= _costs(parser.parse(method.original_text))
    report["kernels"] = kernels.of_entry_point(entry_point, optimized)
    report["memory"] = memory.of_plan(method.plan, entry_point, method.compiled, optimized)

    misses = missed_paths.of_method(entry_point, method.compiled)
    report["missed"] = [miss._asdict() for miss in misses]

    lines = [each["source"] for each in (*report["calls"], *report["missed"])]
    lines += [line for k in report["kernels"] for line in (*k["sources"], *k["library_sources"])]
    report["sources"] = source_lines.texts(lines, sources, packages)
    return report


def of_dump(name: str, module: Module) -> Json:
    """As much of a report as HLO from elsewhere allows."""
    report = _start(name) | _costs(module)
    return report | {"kernels": kernels.of_dump(module), "memory": memory.of_dump(module)}


def _start(name: str) -> Json:
    return {"format": FORMAT, "format_version": FORMAT_VERSION, "name": name}


def _port(index: int, port: Port) -> Json:
    described = {"name": port.name, "dtype": port.dtype, "shape": list(map(most, port.shape))}
    return {"index": index, **described, "bytes": port.size}


def _costs(module: Module) -> Json:
    tally = costs.of_module(module)
    groupings: dict[str, Callable[[costs.Item], Iterable[str]]] = {
        "by_kind": lambda item: [item.kind],
        # A scope's costs include those of the scopes inside it.
        "by_scope": lambda item: ["/".join(item.scope[: i + 1]) for i in range(len(item.scope))],
        "by_source": lambda item: [str(item.frame or "")],
        "by_innermost_source": lambda item: [str(item.stack[-1]) if item.stack else ""],
    }
    result: dict[str, Any] = {"unknowns": tally.unknowns}
    result["calls"] = source_lines.call_tree(tally.items, _COUNTED)
    for measure in _COUNTED:
        total = tally.total(measure)
        result[measure] = {"total": total, "shares": {}}
        for grouping, keys_of in groupings.items():
            sums: collections.Counter[str] = collections.Counter()
            for item in tally.items:
                if amount := getattr(item, measure):
                    sums.update(dict.fromkeys(keys_of(item), amount))
            result[measure][grouping] = dict(sums.most_common())
            shares = {key: round(amount / total, 6) for key, amount in sums.most_common()}
            result[measure]["shares"][grouping] = shares
    result["flops"] |= {
        "min": tally.least_flops,
        "max": tally.total() if tally.is_bounded else None,
    }
    return result
