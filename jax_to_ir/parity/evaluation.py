"""Evaluates a function in ways that do not share the faults or the rounding errors of jax.jit."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend import core

_WIDER = {
    **{np.dtype(narrow): np.dtype(np.float64) for narrow in (jnp.bfloat16, np.float16, np.float32)},
    np.dtype(np.complex64): np.dtype(np.complex128),
}
_CALLS = (
    *("checkpoint", "closed_call", "core_call", "custom_jvp_call", "custom_vjp_call"),
    *("jit", "remat", "remat2"),
)
_CONTROL_FLOW = ("cond", "scan", "while")
# What these mean depends on their types, as may that of any primitive that is not JAX's own.
_TYPED = ("bitcast_convert_type", "nextafter")
_OWN_PRIMITIVES = {
    value
    for module in (core.primitives, lax, lax.linalg)
    for value in vars(module).values()
    if isinstance(value, core.Primitive)
}
# YNNPACK gets single reductions wrong, and thousands of kernels are slow to optimize.
_PLAIN_KERNELS = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_backend_optimization_level": 1,
}


@dataclasses.dataclass(frozen=True)
class Evaluation:
    # Whether XLA sees each operation alone, so that it can neither simplify nor fuse any two.
    op_by_op: bool
    in_64_bits: bool

    def of(self, fn: Callable[..., Any], arguments: Sequence[Any]) -> list[np.ndarray]:
        """`fn` returns a list of arrays."""
        traced = jax.make_jaxpr(fn)(*arguments)

        def run(constants: Sequence[Any], values: Sequence[Any]) -> list[Any]:
            return self._run(traced.jaxpr, constants, list(map(self._widened, values)))

        options = _PLAIN_KERNELS if self.op_by_op else None
        with jax.enable_x64(self.in_64_bits or jax.config.values["jax_enable_x64"]):
            results = jax.jit(run, compiler_options=options)(traced.consts, arguments)
        return list(map(np.asarray, results))

    def _run(self, jaxpr: Any, constants: Sequence[Any], arguments: Sequence[Any]) -> list[Any]:
        values = dict(zip(jaxpr.constvars, map(self._widened, constants), strict=True))
        values |= zip(jaxpr.invars, arguments, strict=True)

        def read(atom: Any) -> Any:
            if isinstance(atom, core.Var):
                return values[atom]
            return self._hidden(self._widened(np.asarray(atom.val, atom.aval.dtype)))

        for equation in jaxpr.eqns:
            results = self._apply(equation, list(map(read, equation.invars)))
            values |= zip(equation.outvars, map(self._hidden, results), strict=True)
        return list(map(read, jaxpr.outvars))

    def _apply(self, equation: Any, operands: list[Any]) -> Sequence[Any]:
        primitive, parameters = equation.primitive, equation.params
        if primitive.name == "debug_print":
            return []
        if primitive.name in _CALLS:
            return self._call(parameters.get("call_jaxpr") or parameters["jaxpr"], *operands)
        if primitive in _OWN_PRIMITIVES and primitive.name not in _TYPED:
            # XLA's functions of scalars, as in a reduction, must stay as simple as they are.
            inner = self if primitive.name in _CONTROL_FLOW else Evaluation(False, self.in_64_bits)
            parameters = {name: inner._parameter(name, each) for name, each in parameters.items()}
            if self.op_by_op and primitive.name.startswith("scatter"):
                operands[1] = _at_least_32_bits(operands[1])
        else:
            pairs = zip(operands, equation.invars, strict=True)
            operands = [x.astype(v.aval.dtype) if _is_numbers(x) else x for x, v in pairs]
        results = primitive.bind(*operands, **parameters)
        return list(map(self._widened, results if primitive.multiple_results else [results]))

    def _call(self, jaxpr: Any, *arguments: Any) -> list[Any]:
        return self._run(getattr(jaxpr, "jaxpr", jaxpr), getattr(jaxpr, "consts", ()), arguments)

    def _parameter(self, name: str, value: Any) -> Any:
        if isinstance(value, core.Jaxpr | core.ClosedJaxpr):
            avals: list[Any] = [v.aval for v in getattr(value, "jaxpr", value).invars]
            types = [jax.ShapeDtypeStruct(a.shape, self._type(a.dtype)) for a in avals]
            traced = jax.make_jaxpr(functools.partial(self._call, value))(*types)
            return traced if isinstance(value, core.ClosedJaxpr) else traced.jaxpr
        if isinstance(value, tuple) and any(isinstance(v, core.ClosedJaxpr) for v in value):
            return getattr(value, "_make", tuple)(self._parameter(name, each) for each in value)
        if isinstance(value, np.dtype):
            return self._type(value)
        return None if name == "precision" and self.in_64_bits else value

    def _type(self, dtype: Any) -> Any:
        return _WIDER.get(dtype, dtype) if self.in_64_bits else dtype

    def _widened(self, value: Any) -> Any:
        return value.astype(self._type(value.dtype)) if _is_numbers(value) else value

    def _hidden(self, value: Any) -> Any:
        return lax.optimization_barrier(value) if self.op_by_op and _is_numbers(value) else value


def _is_numbers(value: Any) -> bool:
    """False for PRNG keys, references and tokens."""
    return isinstance(getattr(value, "dtype", None), np.dtype) and not isinstance(value, jax.Ref)


def _at_least_32_bits(indices: Any) -> Any:
    """XLA's scatter compares them with the array's size in their own type."""
    return indices.astype(np.int32) if indices.dtype.itemsize < 4 else indices
