"""Lowers the traced function to StableHLO that C++ can run, and reads off its signature."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import jax

from jax_to_ir import custom_calls, jax_internals, pytrees, tracing
from jax_to_ir.errors import UserError
from jax_to_ir.flat_function import Leaf
from jax_to_ir.jax_internals import ir
from jax_to_ir.spec import Spec

# Up to this many rows and columns, a factorization in plain XLA operations keeps up with LAPACK.
SMALL_MATRIX = 16


@dataclasses.dataclass
class Program:
    spec: Spec
    inputs: list[Leaf]
    outputs: list[Leaf]
    # The donated inputs, each with the output that reuses its memory if that is settled.
    donated: dict[str, str | None]
    needs: custom_calls.Needs
    # Only a GraphDef needs it, and it holds a copy of the weights.
    exported: jax.export.Exported | None
    module: ir.Module | None


def export(spec: Spec) -> Program:
    traced = tracing.trace(spec)
    exported = _lower(spec, traced)
    if exported.nr_devices != 1 or exported.ordered_effects:
        raise UserError(
            f"{custom_calls.location_of(spec)}: the function needs several devices or ordered "
            "effects, but a program runs on one device and has no effects"
        )
    inputs, outputs = traced.function.inputs, traced.function.outputs
    _check_signature(exported, inputs, outputs)

    # The caches hold the weights twice more.
    del traced
    if spec.weights and spec.embed_weights:
        jax.clear_caches()

    module = jax_internals.parse_module(exported.mlir_module_serialized)
    needs = custom_calls.check(module, spec)
    _drop_shardings(module)
    donated = _name_parameters(module, inputs, outputs)
    kept = exported if spec.format == "TF" else None
    return Program(spec, inputs, outputs, donated, needs, kept, module)


def _lower(spec: Spec, traced: tracing.Traced) -> jax.export.Exported:
    rules = []
    if spec.lapack == "never":
        rules = jax_internals.rules_without_lapack(None)
    elif spec.lapack == "auto" and list(spec.platforms) == ["cpu"]:
        rules = jax_internals.rules_without_lapack(_are_small)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some donated buffers were not usable")
            return jax_internals.export(traced.jitted, traced.arguments, spec.platforms, rules)
    except (NotImplementedError, ValueError) as error:
        if "callback" in str(error):
            # jax.export does not say where the callback is, but an ordinary lowering keeps it.
            lowered = traced.jitted.trace(*traced.arguments).lower(lowering_platforms=("cpu",))
            custom_calls.refuse_callbacks(lowered.compiler_ir("stablehlo"), spec)
        raise


def _are_small(avals: Sequence[Any]) -> bool:
    return all(
        all(isinstance(size, int) for size in aval.shape) and max(aval.shape[-2:]) <= SMALL_MATRIX
        for aval in avals
    )


def _check_signature(
    exported: jax.export.Exported, inputs: list[Leaf], outputs: list[Leaf]
) -> None:
    """The lowered program has the last word: it must keep every leaf, with its type."""
    kept = [exported.in_avals[index] for index in exported.module_kept_var_idx]
    for leaves, avals in ((inputs, kept), (outputs, exported.out_avals)):
        for leaf, aval in zip(leaves, avals, strict=True):
            lowered = pytrees.spec_of(aval, leaf.name)
            if lowered.dtype != leaf.spec.physical.dtype:
                raise UserError(f"JAX lowered {leaf.name}, which is {leaf.spec}, as {lowered}")


def _drop_shardings(module: ir.Module) -> None:
    """On one device they mean nothing, and their dialect is not part of portable StableHLO."""
    for operation in custom_calls.operations(module.operation):
        if operation.name in ("sdy.sharding_constraint", "sdy.reshard"):
            operation.results[0].replace_all_uses_with(operation.operands[0])
            operation.erase()
        elif operation.name == "sdy.mesh":
            operation.erase()
        elif operation.name == "func.func":
            _drop_sharding_attributes(operation)
        else:
            for name in ("sdy.sharding", "sdy.sharding_rule"):
                if name in operation.attributes:
                    del operation.attributes[name]


def _drop_sharding_attributes(function: ir.Operation) -> None:
    for key in ("arg_attrs", "res_attrs"):
        if key in function.attributes:
            kept = [
                {a.name: a.attr for a in _entries(attributes) if not a.name.startswith("sdy.")}
                for attributes in ir.ArrayAttr(function.attributes[key])
            ]
            with function.context:
                function.attributes[key] = ir.ArrayAttr.get([ir.DictAttr.get(d) for d in kept])


def _entries(attribute: ir.Attribute) -> list[ir.NamedAttribute]:
    dictionary = ir.DictAttr(attribute)
    return [dictionary[index] for index in range(len(dictionary))]


def _name_parameters(
    module: ir.Module, inputs: list[Leaf], outputs: list[Leaf]
) -> dict[str, str | None]:
    """Gives `main`'s parameters the user's names, and returns those that it donates."""
    main = ir.SymbolTable(module.operation)["main"].operation
    parameters = main.regions[0].blocks[0].arguments
    hidden = len(parameters) - len(inputs)  # The platform's index, if there are several.
    attributes = ir.ArrayAttr(main.attributes["arg_attrs"]) if "arg_attrs" in main.attributes else None
    donated: dict[str, str | None] = {}
    for index, leaf in enumerate(inputs, start=hidden):
        parameters[index].set_location(ir.Location.name(leaf.name, context=module.context))
        for entry in _entries(attributes[index]) if attributes else []:
            if entry.name == "tf.aliasing_output":
                donated[leaf.name] = outputs[ir.IntegerAttr(entry.attr).value].name
            elif entry.name == "jax.buffer_donor":
                donated[leaf.name] = None
    return donated
