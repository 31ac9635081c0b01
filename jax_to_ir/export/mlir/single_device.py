"""Fits a module to one device: removes its collectives, and refuses what needs a peer."""

import json
import re
from collections.abc import Callable
from typing import Any

from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import operations, source_locations

SEVERAL_DEVICES = (
    "this needs a mesh of several devices, but a program runs on one. Give each axis of the mesh "
    "the size 1"
)
_TRANSFER = "a program exchanges data only through its arguments and results, so it cannot run {}"

# With one participant, each of these returns its operands.
_IDENTITIES = ("all_gather", "all_reduce", "all_to_all", "collective_broadcast", "reduce_scatter")
_DEVICE_IDS = ("partition_id", "replica_id")
_TRANSFERS = ("infeed", "outfeed", "recv", "send")
_OPERATIONS = (*_IDENTITIES, *_DEVICE_IDS, *_TRANSFERS, "collective_permute", "custom_call")

# JAX's custom calls for the two halves of an asynchronous collective.
ASYNCHRONOUS = re.compile(
    r"(all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter)-(start|done)"
)


def remove_collectives(module: ir.Module, fn: Callable[..., Any]) -> None:
    """XLA runs them only with a device assignment, which TensorFlow and others do not give it."""
    names = ["sdy.manual_computation", *(f"stablehlo.{name}" for name in _OPERATIONS)]
    found = [(site, _kind(site)) for site in source_locations.find(module, *names)]
    # JAX splits arrays among devices only for a mesh axis longer than 1. Where it does not, every
    # collective has one participant.
    for site, kind in found:
        if kind == "manual_computation":
            raise site.refusal(SEVERAL_DEVICES, fn)
        if kind in _TRANSFERS:
            raise site.refusal(_TRANSFER.format(kind), fn)

    for site, kind in found:
        operation = site.operation
        if kind in _DEVICE_IDS or (kind == "collective_permute" and _sends_nothing(operation)):
            operations.replace(operation, [operations.zeros_for(operation)])
        elif kind != "custom_call":
            operations.replace(operation, list(operation.operands))


def _kind(site: source_locations.LocatedOperation) -> str:
    """The operation's name, or that of the operation which a custom call stands for."""
    kind: str = site.operation.name.partition(".")[2]
    if kind != "custom_call" or site.primitive == "ffi_call":
        return kind
    target = operations.target_of(site.operation)
    if target in ("SPMDFullToShardShape", "SPMDShardToFullShape"):
        return "manual_computation"
    if halves := ASYNCHRONOUS.fullmatch(target):
        return halves[1].replace("-", "_") if halves[2] == "start" else "done"
    return kind


def _sends_nothing(permute: ir.Operation) -> bool:
    if permute.name == "stablehlo.collective_permute":
        return not len(ir.DenseIntElementsAttr(permute.attributes["source_target_pairs"]))
    attributes = ir.DictAttr(permute.attributes["mhlo.frontend_attributes"])
    return not json.loads(ir.StringAttr(attributes["async_collective_config"]).value)["permutation"]
