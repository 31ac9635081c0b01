"""Lowers the traced function to StableHLO that C++ can run, and reads off its signature."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from jax_to_ir import errors, stages
from jax_to_ir.errors import UserError
from jax_to_ir.export import (
    callback_lowering,
    checks,
    jax_internals,
    newer_operations,
    open_sizes,
    sparse_lowering,
    tensorflow_lowering,
    tracing,
    user_function,
)
from jax_to_ir.export.flat_function import Leaf
from jax_to_ir.export.jax_internals import ir
from jax_to_ir.export.mlir import (
    custom_calls,
    large_constants,
    narrow_constants,
    parameters,
    shardings,
    single_device,
    status,
    unsigned_indices,
)
from jax_to_ir.export.spec import Spec
from jax_to_ir.signature import pytrees

# Up to this many rows and columns, a factorization in plain XLA operations keeps up with LAPACK.
SMALL_MATRIX = 16


@dataclasses.dataclass
class Program:
    spec: Spec
    inputs: list[Leaf]
    outputs: list[Leaf]
    returns_a_tuple: bool
    errors: list[checks.ErrorOutputs]
    # What error_if can raise. If there is any, the last two outputs say which it was.
    raised: list[status.RaisedError]
    embedded_weights: list[Leaf]
    # The donated inputs, each with the output that reuses its memory if that is settled.
    donated: dict[str, str | None]
    needs: custom_calls.Needs
    # Without its serialized module, which `module` replaces.
    exported: jax.export.Exported
    module: ir.Module | None
    # The file with the values of the module's large constants, if it does not hold them itself.
    constants_file: Path | None


def export(spec: Spec, for_other_runtimes: bool, constants_file: Path | None = None) -> Program:
    """Other runtimes have no LAPACK, so for them `lapack = "auto"` avoids it where it can.

    If the function has many large constants, they go to `constants_file`."""
    stages.start("tracing the function")
    traced = tracing.trace(spec)
    stages.start("lowering it to StableHLO")
    if traced.constant_bytes < large_constants.LEAST_TOTAL_BYTES:
        constants_file = None
    with (
        large_constants.moved_to(constants_file) if constants_file else contextlib.nullcontext(),
        open_sizes.suggesting_constraints(spec),
    ):
        exported = _lower(spec, traced, for_other_runtimes)
    if exported.ordered_effects:
        raise UserError(
            f"{user_function.location_of(spec.fn)}: the function has ordered effects, but a "
            "program has no effects"
        )
    inputs, outputs = traced.function.inputs, traced.function.outputs
    _check_signature(exported, inputs, outputs)
    returns_a_tuple, found = traced.function.returns_a_tuple, traced.function.errors
    embedded = [leaf for leaf in traced.function.leaves if leaf.weight and spec.embed_weights]

    # The caches hold the weights twice more.
    del traced
    if spec.weights and spec.embed_weights:
        jax.clear_caches()

    module = jax_internals.parse_module(exported.mlir_module_serialized)
    exported = jax_internals.with_module(exported, b"")
    single_device.remove_collectives(module, spec.fn)
    if exported.nr_devices != 1:
        raise UserError(f"{user_function.location_of(spec.fn)}: {single_device.SEVERAL_DEVICES}")
    shardings.remove(module)
    # With open sizes of its own, a program is refined for each call, nested exports included.
    is_static = not any(leaf.spec.symbols for leaf in inputs)
    if is_static and exported.uses_global_constants and jax_internals.calls_an_export(module):
        module = _fix_nested_sizes(module, spec)
    unsigned_indices.make_signed(module)
    if spec.format == "HLO" or spec.is_for_native:
        narrow_constants.keep_narrow(module)
    needs = custom_calls.check(module, spec)
    raised = status.pass_through(module, spec.fn, 1 + max((e.last_code for e in found), default=0))
    if raised:
        exported = jax_internals.with_more_scalars(exported, status.RESULT_DTYPES)
        outputs = _with_hidden(outputs, exported.out_avals[len(outputs) :])
    parameters.donate_refs(module, inputs, outputs)
    donated = parameters.name_parameters(module, inputs, outputs)
    return Program(
        spec,
        inputs,
        outputs,
        returns_a_tuple,
        found,
        raised,
        embedded,
        donated,
        needs,
        exported,
        module,
        constants_file,
    )


def _with_hidden(outputs: list[Leaf], avals: Sequence[Any]) -> list[Leaf]:
    first = sum(leaf.path[0] == "check" for leaf in outputs)
    specs = (pytrees.spec_of(aval, "check") for aval in avals)
    return [*outputs, *(Leaf(("check", str(i)), spec) for i, spec in enumerate(specs, first))]


def _lower(spec: Spec, traced: tracing.Traced, for_other_runtimes: bool) -> jax.export.Exported:
    rules = []
    if spec.lapack == "never":
        rules = jax_internals.rules_without_lapack(None)
    elif spec.lapack == "auto" and for_other_runtimes and list(spec.platforms) == ["cpu"]:
        rules = jax_internals.rules_without_lapack(_are_small)
    rules += callback_lowering.lowering_rules() + newer_operations.lowering_rules()
    rules += tensorflow_lowering.lowering_rules()
    if "cpu" in spec.platforms:
        rules += sparse_lowering.lowering_rules()
    try:
        return jax_internals.export(traced.jitted, traced.arguments, spec.platforms, rules)
    except Exception as error:
        # JAX attaches the traceback of the operation that it could not lower.
        if error.__cause__ and (place := errors.innermost_user_line(error.__cause__)):
            raise UserError(f"{place}: {error}") from error
        if jax_internals.is_about_a_callback(error):
            # jax.export does not say where the callback is, but an ordinary lowering keeps it.
            module = jax_internals.lower_for_cpu(traced.jitted, traced.arguments, rules)
            custom_calls.refuse_callbacks(module, spec)
        raise


def _fix_nested_sizes(module: ir.Module, spec: Spec) -> ir.Module:
    try:
        return jax_internals.refine_shapes(module)
    except jax.errors.JaxRuntimeError as error:
        place, cause = jax_internals.refinement_failure(error)
        place = place or user_function.location_of(spec.fn)
        raise UserError(f"{place}: the export that this calls does not fit: {cause}") from None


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
