"""What differs between two reports."""

import collections
from collections.abc import Iterator

from jax_to_ir.native.plan.compiled import Json
from jax_to_ir.report.build import MEASURES


def compare(baseline: Json, report: Json) -> Json:
    before, after = _figures(baseline), _figures(report)
    # A kind that one side lacks costs nothing there, but a size that it lacks is unknown.
    names = [n for n in before | after if not n.startswith("memory") or n in before and n in after]
    figures = [{"name": n, "baseline": before.get(n, 0), "current": after.get(n, 0)} for n in names]
    removed, added = _only_in(baseline, report), _only_in(report, baseline)
    return {
        "baseline": {key: baseline.get(key) for key in ("name", "cpu")},
        "figures": [figure for figure in figures if figure["baseline"] != figure["current"]],
        "kernels_removed": removed,
        "kernels_added": added,
        "kernels_unchanged": len(report["kernels"]) - len(added),
    }


def as_lines(comparison: Json) -> Iterator[str]:
    for figure in comparison["figures"]:
        before, after = figure["baseline"], figure["current"]
        change = f" ({(after - before) / before:+.1%})" if before else ""
        yield f"{figure['name']}: {before:,} -> {after:,}{change}"
    for sign, side in (("-", "kernels_removed"), ("+", "kernels_added")):
        for kernel in comparison[side]:
            operations = " ".join(kernel["operations"])
            source = "".join(kernel["sources"][:1])
            yield f"{sign} {kernel['name']}: {kernel['result']} = {operations} {source}".rstrip()
    yield f"{comparison['kernels_unchanged']} kernels are the same"


def uncounted(report: Json) -> list[str]:
    """What the figures hold only a stand-in for."""
    return sorted({unknown["target"] for unknown in report["unknowns"] if "target" in unknown})


def _figures(report: Json) -> dict[str, int]:
    figures = {}
    for measure in MEASURES:
        figures[measure] = report[measure]["total"]
        figures |= {f"{measure}.{kind}": n for kind, n in report[measure]["by_kind"].items()}
    figures["kernels"] = len(report["kernels"])
    figures["fusions"] = sum(kernel["kind"] == "fusion" for kernel in report["kernels"])
    return figures | {f"memory.{k}": v for k, v in report["memory"].items() if isinstance(v, int)}


def _identity(kernel: Json) -> str:
    """Has no name, number or line."""
    unordered = [sorted(kernel[key]) for key in ("operations", "operands")]
    return repr(
        [*unordered, *(kernel[key] for key in ("kind", "routine", "result", "invocations"))]
    )


def _only_in(report: Json, other: Json) -> list[Json]:
    unmatched = collections.Counter(map(_identity, other["kernels"]))
    only = []
    for kernel in report["kernels"]:
        unmatched[identity := _identity(kernel)] -= 1
        if unmatched[identity] < 0:
            only.append({key: value for key, value in kernel.items() if key != "hlo"})
    return only
