"""Every use of a private interface of jax or jaxlib, and every match of their messages' text.

//tests:internals_test names what moved."""

import contextlib
import dataclasses
import functools
import importlib
import io
import operator
import re
import sys
import sysconfig
import traceback
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import absl
import jax
import numpy as np
from jax._src import callback, checkify, config, core, debugging, effects, source_info_util
from jax._src.interpreters import mlir, partial_eval
from jax._src.lax import convolution, lax, linalg
from jaxlib import _jax
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from jax_to_ir import errors

__all__ = ["ir", "stablehlo"]

# Their generic lowerings need no LAPACK and, up to rounding, give LAPACK's answer.
_SAME_WITHOUT_LAPACK = ("cholesky", "geqrf", "householder_product", "lu", "triangular_solve")
# These differ in the signs of their vectors, or do not pivot.
_OTHER_WITHOUT_LAPACK = ("eigh", "ormqr", "svd", "tridiagonal_solve")

# How JAX's warning starts when code asks for a 64-bit type and gets a 32-bit one.
NARROWING_WARNING = "Explicitly requested dtype"


@contextlib.contextmanager
def relative_locations(roots: Sequence[str]) -> Iterator[None]:
    """Source locations hold every frame of the user's, none of ours, and no absolute path."""
    for package in (Path(__file__).parents[1], Path(absl.__file__).parent):
        source_info_util.register_exclusion(f"{package}/")
    # How Python was started: `python -m`, or a console script.
    source_info_util.register_exclusion("<frozen ")
    source_info_util.register_exclusion(str(Path(sysconfig.get_path("scripts"), "jax_to_ir")))
    prefixes = [re.escape(root.rstrip("/") + "/") for root in sorted(roots, key=len, reverse=True)]
    pattern = "|".join([".*/(?=site-packages/)", *prefixes, "/.*/"])
    with (
        config.hlo_source_file_canonicalization_regex(f"^(?:{pattern})"),
        config.traceback_in_locations_limit(-1),
    ):
        yield


@contextlib.contextmanager
def allowing_symbolic_padding() -> Iterator[None]:
    """JAX can lower it, but refuses it as an argument: in a strided convolution's gradient too."""

    def index(size: Any) -> Any:
        return size if jax.export.is_symbolic_dim(size) else operator.index(size)

    vars(convolution)["operator"] = types.SimpleNamespace(**vars(operator) | {"index": index})
    try:
        yield
    finally:
        vars(convolution)["operator"] = operator


def call_tf_lowering() -> tuple[Any, Callable[..., Any]] | None:
    """The primitive of jax2tf.call_tf and its rule for the CPU, if anything has imported them."""
    module: Any = sys.modules.get("jax.experimental.jax2tf.call_tf")
    return module and (
        module.call_tf_p,
        functools.partial(module._call_tf_lowering, platform="cpu"),
    )


def donated_inputs(closed_jaxpr: Any) -> tuple[int, ...]:
    """The inputs that the function hands straight to a jit that donates them."""
    donated = {
        id(variable)
        for equation in closed_jaxpr.jaxpr.eqns
        for variable, is_donated in zip(
            equation.invars, equation.params.get("donated_invars", ()), strict=False
        )
        if is_donated
    }
    return tuple(i for i, v in enumerate(closed_jaxpr.jaxpr.invars) if id(v) in donated)


def has_checks(jaxpr: Any) -> bool:
    """Whether it calls checkify.check outside of any checkify. A debug_check does nothing there."""
    return any(
        not equation.params["debug"]
        if equation.primitive is checkify.check_p
        else any(map(has_checks, core.jaxprs_in_params(equation.params)))
        for equation in jaxpr.eqns
        if equation.effects
    )


def functionalize_checks(fn: Callable[[], Any]) -> tuple[Any, Any]:
    """Like checkify.checkify(fn)(), but the error has just what `fn` would raise without jit.

    So a debug_check stays off, and `error.throw()` passes on NaN and index errors too, although no
    operation gets new checks. A while loop without checks may be under a vmap.
    """
    # Rules get this set after the error, and before the operands. Caches tell it from a user's.
    ours = frozenset({checkify.FailedCheckError, checkify.JaxException})
    rules: dict[Any, Any] = checkify.error_checks
    usual = {primitive: rules[primitive] for primitive in (checkify.check_p, jax.lax.while_p)}

    def rule(primitive: Any, *arguments: Any, **parameters: Any) -> Any:
        at = next(
            i for i, argument in enumerate(arguments) if isinstance(argument, frozenset | set)
        )
        before, enabled, operands = arguments[:at], arguments[at], arguments[at + 1 :]
        if enabled == ours and primitive is checkify.check_p:
            if parameters["debug"]:
                return before[-1], []
            enabled = checkify.all_checks
        elif enabled == ours and not any(map(has_checks, core.jaxprs_in_params(parameters))):
            return before[-1], primitive.bind(*operands, **parameters)
        return usual[primitive](*before, enabled, *operands, **parameters)

    rules.update({primitive: functools.partial(rule, primitive) for primitive in usual})
    try:
        return checkify.checkify(fn, ours)()
    finally:
        rules.update(usual)


def without_dead_code(closed_jaxpr: Any) -> Callable[..., list[Any]]:
    """The traced function, without the operations whose results it does not use."""
    jaxpr, _ = partial_eval.dce_jaxpr(closed_jaxpr.jaxpr, True, instantiate=True)
    return functools.partial(core.eval_jaxpr, jaxpr, closed_jaxpr.consts)


def is_about_a_mapped_while_loop(error: BaseException) -> bool:
    return "does not support batched while-loops" in str(error)


def check_slots(error: Any) -> list[tuple[Any, Any, list[Any]]]:
    """For each type of failure in a checkify.Error: whether it happened, its code and values."""
    return [(error._pred[k], error._code[k], list(error._payload[k])) for k in sorted(error._pred)]


def check_failures(error: Any) -> dict[int, Any]:
    """For each code of a checkify.Error, the pytree structure of its exception."""
    return dict(error._metadata)


def first_mapped_failure(failure: Any) -> Any:
    """Under vmap, an error's exception holds one for each index that failed."""
    return next(iter(getattr(failure, "error_mapping", {(): failure}).values()))


def format_string_of(failure: Any) -> str:
    return str(failure.fmt_string)


def source_of_check(failure: Any) -> str:
    """The user's `path:line`, inside `relative_locations`. It is empty if JAX kept none."""
    frames = failure.traceback_info.frames if failure.traceback_info else []
    frames = [frame for frame in frames if not errors.is_internal(frame.file_name)]
    for frame in [frame for frame in frames if not errors.is_library(frame.file_name)] or frames:
        roots = config.hlo_source_file_canonicalization_regex.value
        return f"{re.sub(roots, '', frame.file_name)}:{frame.line_num}"
    return ""


def is_pmap_over_too_many(error: BaseException) -> bool:
    """Whether pmap was given an axis longer than the list of devices, which JAX does not say."""
    calls = [(Path(f.filename).name, f.name) for f in traceback.extract_tb(error.__traceback__)]
    return ("pmap.py", "<lambda>") in calls and "axis to squeeze" in str(error)


def narrowed_type(warning: str) -> str | None:
    """The type that was asked for, if this is a NARROWING_WARNING."""
    match = re.match(rf"{NARROWING_WARNING} (.*?) (requested in \S+ )?is not", warning)
    return match[1].strip() if match else None


def is_about_a_callback(error: BaseException) -> bool:
    """Whether jax.export refused a callback into Python. It has no exception type for that."""
    return "callback" in str(error)


def inconclusive_comparison(error: BaseException) -> tuple[str, ...] | None:
    """The left side, the relation and the right side of what JAX could not decide about sizes."""
    pattern = r"Symbolic dimension comparison '(.+?)' ([<>]=?) '(.+?)' is inconclusive"
    found = re.search(pattern, str(error))
    return found.groups() if found else None


@contextlib.contextmanager
def replacing_constants(replace: Callable[[np.ndarray[Any, Any], Any], Any]) -> Iterator[None]:
    """Inside, an array is lowered to `replace(array, its MLIR type)`, unless that is None."""
    usual = mlir._numpy_array_constant

    def lower(value: Any) -> Any:
        array = np.asarray(value)
        tensor_type = ir.RankedTensorType.get(array.shape, mlir.dtype_to_ir_type(array.dtype))
        replacement = replace(array, tensor_type)
        return usual(value) if replacement is None else replacement

    vars(mlir)["_numpy_array_constant"] = lower
    try:
        yield
    finally:
        vars(mlir)["_numpy_array_constant"] = usual


def refinement_failure(error: jax.errors.JaxRuntimeError) -> tuple[str | None, str]:
    """The `path:line`, if it is known, and the cause of a failure of `refine_shapes`."""
    # MLIR's first line has both. A dump of the operation follows it.
    line = str(error).partition("\n")[0]
    located = re.search(r"UNKNOWN: (.+?:\d+):\d+: error: (.*)", line)
    return (located[1], located[2]) if located else (None, line)


def export(
    jitted: Any,
    arguments: Sequence[Any],
    platforms: Sequence[str],
    rules: Sequence[tuple[Any, Any]],
) -> jax.export.Exported:
    """Custom calls pass here, because custom_calls.py refuses them with a better message."""
    with warnings.catch_warnings(), _without_tokens_for_prints():
        # We move an inner jit's donation to the whole function, whose results may not fit it.
        warnings.filterwarnings("ignore", "Some donated buffers were not usable")
        return jax.export.export(
            jitted,
            platforms=platforms,
            disabled_checks=[any_custom_call()],
            _override_lowering_rules=tuple(rules) or None,
        )(*arguments)


def lower_for_cpu(jitted: Any, arguments: Sequence[Any], rules: Sequence[tuple[Any, Any]]) -> Any:
    """The module as jax.jit lowers it, which unlike an export can have callbacks."""
    overrides: tuple[Any, ...] = tuple(rules)
    parameters = mlir.LoweringParameters(override_lowering_rules=overrides)
    with _without_tokens_for_prints():
        traced = jitted.trace(*arguments)
        lowered = traced.lower(lowering_platforms=("cpu",), _private_parameters=parameters)
    return lowered.compiler_ir("stablehlo")


@contextlib.contextmanager
def _without_tokens_for_prints() -> Iterator[None]:
    """Every print is ordered in our own way, and a token would be a parameter of the program."""
    effects.ordered_effects._effect_types.remove(debugging.OrderedDebugEffect)
    try:
        yield
    finally:
        effects.ordered_effects.add_type(debugging.OrderedDebugEffect)


def with_module(exported: jax.export.Exported, portable: bytes) -> jax.export.Exported:
    """It also drops the means to differentiate `exported`, which hold the weights."""
    return dataclasses.replace(
        exported, mlir_module_serialized=portable, _get_vjp=None, unordered_effects=()
    )


def with_more_scalars(exported: jax.export.Exported, dtypes: Sequence[Any]) -> jax.export.Exported:
    """For a module that has been given more results, at the end of its list of them."""
    avals = (*exported.out_avals, *(core.ShapedArray((), dtype) for dtype in dtypes))
    return dataclasses.replace(
        exported,
        out_avals=avals,
        out_tree=jax.tree.structure([0] * len(avals)),
        out_shardings_hlo=(None,) * len(avals),
        _out_named_shardings=(None,) * len(avals),
    )


def any_custom_call() -> jax.export.DisabledSafetyCheck:
    return jax.export.DisabledSafetyCheck.custom_call("ALL")


def rules_for_newer_operations(functions: dict[str, Callable[..., Any]]) -> list[tuple[Any, Any]]:
    """For those of the primitives that this JAX has a StableHLO operation for."""
    return [
        (getattr(lax, f"{name}_p"), mlir.lower_fun(fn, multiple_results=False))
        for name, fn in functions.items()
        if hasattr(stablehlo, name)
    ]


def rules_without_lapack(applies: Callable[[Sequence[Any]], bool] | None) -> list[tuple[Any, Any]]:
    """Lowerings that call no LAPACK: all of them, or the faithful ones where `applies(avals)`."""

    def choose(primitive: Any, condition: Callable[[Sequence[Any]], bool]) -> Any:
        def rule(ctx: Any, *operands: Any, **parameters: Any) -> Any:
            on_cpu = mlir._platform_specific_lowerings["cpu"]
            table = mlir._lowerings if condition(ctx.avals_in) else on_cpu
            return table[primitive].rule(ctx, *operands, **parameters)

        return rule

    if applies:
        primitives = [getattr(linalg, f"{name}_p") for name in _SAME_WITHOUT_LAPACK]
        return [(primitive, choose(primitive, applies)) for primitive in primitives]

    for name in ("eigh", "svd"):
        importlib.import_module(f"jax._src.tpu.linalg.{name}")  # Registers their lowerings.
    rules = {**mlir._platform_specific_lowerings["tpu"], **mlir._lowerings}
    names = (*_SAME_WITHOUT_LAPACK, *_OTHER_WITHOUT_LAPACK)
    primitives = [getattr(linalg, f"{name}_p", None) for name in names]
    return [(primitive, rules[primitive].rule) for primitive in primitives if primitive]


def rules_for_sparse(solve: Callable[..., Any]) -> list[tuple[Any, Any]]:
    """BCSR products get the lowering that has no kernel of jaxlib's, and spsolve gets `solve`."""
    from jax.experimental import sparse

    return [
        (sparse.bcsr_dot_general_p, mlir._lowerings[sparse.bcsr_dot_general_p].rule),
        (sparse.linalg.spsolve_p, mlir.lower_fun(solve, multiple_results=False)),
    ]


def rules_for_callbacks(
    printable: Callable[[Any], Any],
    lower_print: Callable[[Callable[[Sequence[Any]], str], Sequence[Any]], None],
    lower_pure: Callable[[Callable[..., Any], Sequence[Any], Sequence[Any]], Sequence[Any] | None],
) -> list[tuple[Any, Any]]:
    """`lower_print` gets what formats the line, and each operand after `printable`.

    `lower_pure` gets a pure_callback's function, operands and result types. If it returns no
    results, the callback is lowered as usual."""

    def print_rule(ctx: Any, *operands: Any, **parameters: Any) -> list[Any]:
        def format_line(values: Sequence[Any]) -> str:
            tree, static, text = (parameters[key] for key in ("in_tree", "static_args", "fmt"))
            positional, named = debugging.merge_callback_args(tree, values, static)
            if parameters["has_placeholders"]:
                return str(text.format(*positional, **named))
            return " ".join([text, *map(str, positional)])

        def convert(*values: Any) -> list[Any]:
            return list(map(printable, values))

        avals = jax.make_jaxpr(convert)(*ctx.avals_in).out_avals
        lower_print(format_line, mlir.lower_fun(convert)(ctx.replace(avals_out=avals), *operands))
        return []

    def pure_rule(ctx: Any, *operands: Any, **parameters: Any) -> Any:
        types = [_type_of(core.physical_aval(aval)) for aval in ctx.avals_out]
        results = lower_pure(parameters["callback"].callback_func, operands, types)
        if results is None:
            return callback.pure_callback_lowering(ctx, *operands, **parameters)
        return results

    return [(debugging.debug_print_p, print_rule), (callback.pure_callback_p, pure_rule)]


def _type_of(aval: Any) -> ir.Type:
    open_size = ir.ShapedType.get_dynamic_size()
    sizes = [size if isinstance(size, int) else open_size for size in aval.shape]
    return ir.RankedTensorType.get(sizes, mlir.dtype_to_ir_type(aval.dtype))


def calls_an_export(module: ir.Module) -> bool:
    symbols = (operation.attributes["sym_name"] for operation in module.body.operations)
    return any(ir.StringAttr(symbol).value.startswith("call_exported_") for symbol in symbols)


def refine_shapes(module: ir.Module) -> ir.Module:
    """Carries the sizes of `main`'s parameters into every function, as jax.jit does."""
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    refined = _jax.mlir.refine_polymorphic_shapes(bytecode.getvalue())
    # Refinement brings back CHLO's operations, and this serializer expands them again.
    return parse_module(
        _jax.mlir.serialize_portable_artifact(refined, stablehlo.get_current_version())
    )


def parse_module(portable: bytes) -> ir.Module:
    module: ir.Module = stablehlo.deserialize_portable_artifact(mlir.make_ir_context(), portable)
    return module


def stablehlo_versions() -> tuple[str, str, str]:
    """The oldest that jaxlib can write, the one that jax.export chooses, and the newest."""
    usual = stablehlo.get_version_from_compatibility_requirement(
        stablehlo.StablehloCompatibilityRequirement.WEEK_4
    )
    return stablehlo.get_minimum_version(), usual, stablehlo.get_current_version()


def serialize_module(module: ir.Module, version: str) -> bytes:
    """Portable StableHLO. It consumes `module`, and raises ValueError with MLIR's reasons."""
    reasons = []

    def keep(diagnostic: ir.Diagnostic) -> bool:
        reasons.append(diagnostic.message[:300])
        return True

    handler: Any = module.context.attach_diagnostic_handler(keep)
    with handler:
        try:
            portable: bytes = stablehlo.serialize_portable_artifact(module, version)
        except ValueError as error:
            raise ValueError("; ".join(reasons[:3]) or str(error)) from None
    return portable


def hlo_module_from_text(text: str) -> Any:
    home = _jax if hasattr(_jax, "hlo_module_from_text") else importlib.import_module("jaxlib._hlo")
    return home.hlo_module_from_text(text)


def compile_hlo(module: bytes) -> Any:
    """An HloModuleProto as an executable, whose `execute` takes and gives a list of arrays."""
    device = jax.devices("cpu")[0]
    stablehlo = _jax.mlir.hlo_to_stablehlo(module)
    return device.client.compile_and_load(stablehlo, [device], _jax.CompileOptions())


def jaxlib_hlo(portable: bytes) -> tuple[bytes, str]:
    """The HloModuleProto and complete text that jaxlib's own XLA makes of portable StableHLO."""
    computation = _jax.mlir.mlir_module_to_xla_computation(
        portable, use_tuple_args=False, return_tuple=False
    )
    text = computation.as_hlo_text(True)
    # The converter leaves a transposed result column-major, and only the text can be edited here.
    row_major = re.sub(r"(?<=\)->).*?(?=\}, \w+=|\}\n)", _with_row_major_layouts, text, count=1)
    if row_major != text:
        computation = hlo_module_from_text(row_major)
    return computation.as_serialized_hlo_module_proto(), row_major


def _with_row_major_layouts(shapes: re.Match[str]) -> str:
    def descending(axes: re.Match[str]) -> str:
        return ",".join(sorted(axes[0].split(","), key=int, reverse=True))

    return re.sub(r"(?<=\]\{)[0-9,]+", descending, shapes[0])
