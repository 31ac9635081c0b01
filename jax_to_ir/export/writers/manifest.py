"""The manifest, which describes a program. docs/formats.md defines it."""

import dataclasses
import json
from typing import Any

import jax

from jax_to_ir.export.flat_function import Leaf
from jax_to_ir.export.lowering import Program
from jax_to_ir.signature import dtypes

FORMAT_VERSION = 1

Manifest = dict[str, Any]


def build(program: Program, xla: str) -> Manifest:
    inputs = [_entry(leaf) for leaf in program.inputs]
    outputs = [_entry(leaf) for leaf in program.outputs]
    for error in program.errors:
        for index in error.indices:
            outputs[index]["check"] = error.kind
    checks = [error.to_json() for error in program.errors]
    if program.raised:
        _add_raised(program, outputs, checks)
    hidden = {entry["name"] for entry in outputs if entry.get("check") == "hidden"}
    for entry, leaf in zip(inputs, program.inputs, strict=True):
        if leaf.name in program.donated:
            entry["donated"] = True
            if (output := program.donated[leaf.name]) and output not in hidden:
                entry["aliases"] = output
    spec = program.spec
    constraints = [c.text for c in spec.parsed_constraints if not c.symbols <= spec.dims.keys()]
    return {
        "format_version": FORMAT_VERSION,
        "format": program.spec.format,
        "xla": xla,
        "jax": jax.__version__,
        "x64": bool(jax.config.values["jax_enable_x64"]),
        "platforms": list(program.spec.platforms),
        "inputs": inputs,
        "outputs": outputs,
        **({"constraints": constraints, "dims": dict(spec.dims)} if constraints else {}),
        **({"checks": checks} if checks else {}),
        "returns_a_tuple": program.returns_a_tuple,
        "embedded_weights": [_entry(leaf) for leaf in program.embedded_weights],
        "needs": {k: v for k, v in dataclasses.asdict(program.needs).items() if v is not False},
        "digest": "sha256",
    }


def _add_raised(program: Program, outputs: list[Any], checks: list[Any]) -> None:
    """They are one more slot of the hidden error."""
    failed, code = range(len(outputs))[-2:]
    outputs[failed]["check"] = outputs[code]["check"] = "hidden"
    if not program.errors or program.errors[0].kind != "hidden":
        checks.insert(0, {"slots": [], "messages": []})
    checks[0]["slots"].append({"failed": failed, "code": code, "values": []})
    codes: dict[tuple[str, str], list[int]] = {}
    for error in program.raised:
        codes.setdefault((error.source, error.text), []).append(error.code)
    checks[0]["messages"] += [
        {"codes": each, "source": source, "parts": [text]} for (source, text), each in codes.items()
    ]


def to_text(manifest: Manifest) -> str:
    return json.dumps(manifest, indent=2) + "\n"


def _entry(leaf: Leaf) -> dict[str, Any]:
    physical = leaf.spec.physical
    entry: dict[str, Any] = {
        "name": leaf.name,
        "dtype": physical.dtype,
        "shape": list(physical.shape),
    }
    if leaf.spec.dtype in dtypes.KEYS:
        entry["prng_key"] = dtypes.KEYS[leaf.spec.dtype][0]
    if any("." in key for key in leaf.path):
        entry["path"] = list(leaf.path)
    if leaf.weight:
        entry["weight"] = {"argument": leaf.weight.argument, "key": leaf.weight.stored.key}
    return entry
