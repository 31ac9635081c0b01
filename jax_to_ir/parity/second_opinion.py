"""Judges jax.jit itself, and a library that differs from it. docs/rules.md has the rules."""

import functools
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from jax_to_ir.export.flat_function import FlatFunction
from jax_to_ir.parity import npy_files
from jax_to_ir.parity.evaluation import Evaluation
from jax_to_ir.signature import dtypes

Arrays = Mapping[str, np.ndarray]

# The accuracy bound, as a multiple of the error of jax.jit.
MOST_TIMES_JIT = 4
# Relative to the largest result. Rounding errors are taken to stay below both.
_GROSS_ERROR, _GROSS_ROUNDINGS = 1e-3, 16
# Rounding errors shrink by more than this in 64 bits.
_VANISHING = 1e-5


class SecondOpinion:
    def __init__(self, function: FlatFunction, inputs: Arrays, jit: Arrays) -> None:
        self._function, self._inputs, self._jit = function, inputs, jit
        self._epsilons = {
            leaf.name: _epsilon(leaf.spec.physical.dtype) for leaf in function.outputs
        }
        # For the test to print.
        self.notes: list[str] = []

    def expected(self) -> dict[str, np.ndarray]:
        """The results of jax.jit, but for those that XLA has miscompiled."""
        doubted = self._differing(self._jit, self._evaluated(op_by_op=True, in_64_bits=False))
        if not doubted:
            return dict(self._jit)
        # A rounding error can flip a comparison, but hardly the same one in 64 bits.
        wrong = doubted & self._differing(self._jit_in_64_bits, self._true)
        wrong = {name for name in wrong if not self._is_only_rounding(name)}
        self.notes += [
            f"jax.jit is wrong about {name}, as evaluating the function op by op shows. "
            "C++ is compared with that result"
            for name in sorted(wrong)
        ]
        return {name: (self._true if name in wrong else self._jit)[name] for name in self._jit}

    def reconsidered(
        self, expected: Arrays, ours: Arrays, allows_bound: bool
    ) -> dict[str, np.ndarray]:
        """What to expect of a library that gave `ours`, if that is nearer to the 64-bit results."""
        revised = dict(expected)
        for name, true in self._true.items():
            if np.array_equal(ours[name], expected[name]):
                continue
            error, of_expected = (_largest_error(each[name], true) for each in (ours, expected))
            is_slight = of_expected <= 10 * self._gross_error(name, true)
            is_rounding = is_slight or self._is_only_rounding(name)
            bound = MOST_TIMES_JIT * max(of_expected, self._epsilons[name] * _size(true))
            is_alike = _have_same_special_values(ours[name], expected[name])
            if (
                allows_bound
                and self._epsilons[name]
                and is_rounding
                and is_alike
                and error <= bound
            ):
                revised[name] = ours[name]
                self.notes.append(
                    f"{name} is within the accuracy bound: it is {error:.3g} from the 64-bit "
                    f"result, and jax.jit is {of_expected:.3g} from it"
                )
            elif error < of_expected or (
                not is_alike and _have_same_special_values(ours[name], true)
            ):
                revised[name] = true
                self.notes.append(
                    f"jax.jit is wrong about {name}, or less accurate than C++, as evaluating the "
                    "function op by op in 64 bits shows. C++ is compared with that result"
                )
        return revised

    @functools.cached_property
    def _true(self) -> dict[str, np.ndarray]:
        return self._evaluated(op_by_op=True, in_64_bits=True)

    @functools.cached_property
    def _jit_in_64_bits(self) -> dict[str, np.ndarray]:
        return self._evaluated(op_by_op=False, in_64_bits=True)

    def _is_only_rounding(self, name: str) -> bool:
        """Whether the result should be zero. A fault, unlike rounding, would stay in 64 bits."""
        if not self._epsilons[name]:
            return False
        most = _VANISHING * _size(self._jit[name])
        if _size(self._true[name]) >= most:
            return False
        return name in self._jit_in_64_bits and _size(self._jit_in_64_bits[name]) < most

    def _evaluated(self, op_by_op: bool, in_64_bits: bool) -> dict[str, np.ndarray]:
        """It is empty if the function cannot be evaluated in that way."""
        try:
            results = Evaluation(op_by_op, in_64_bits).of(self._function, [*self._inputs.values()])
        except Exception as error:  # The function may use any primitive of any library.
            cause = str(error).partition("\n")[0][:200]
            self.notes.append(f"jax.jit cannot be checked by evaluating op by op: {cause}")
            return {}
        pairs = zip(self._function.outputs, results, strict=True)
        return {leaf.name: npy_files.widen(x) for leaf, x in pairs if leaf.name in self._jit}

    def _differing(self, results: Arrays, reference: Arrays) -> set[str]:
        return {
            name
            for name in results.keys() & reference.keys()
            if _largest_error(results[name], reference[name])
            > self._gross_error(name, reference[name])
        }

    def _gross_error(self, name: str, values: np.ndarray) -> float:
        if not (epsilon := self._epsilons[name]):
            return 0
        return max(_GROSS_ERROR, _GROSS_ROUNDINGS * epsilon) * _size(values)


def _size(values: np.ndarray) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _epsilon(dtype_name: str) -> float:
    """It is 0 for integers and booleans."""
    dtype = dtypes.to_numpy(dtype_name)
    return float(jnp.finfo(dtype).eps) if jnp.issubdtype(dtype, jnp.inexact) else 0


def _largest_error(values: np.ndarray, reference: np.ndarray) -> float:
    """Where both are finite. XLA's simplifications may rightly change what is not."""
    if not np.issubdtype(reference.dtype, np.inexact):
        return float(np.count_nonzero(values != reference))
    is_finite = np.isfinite(values) & np.isfinite(reference)
    return float(
        np.abs(values[is_finite].astype(reference.dtype) - reference[is_finite]).max(initial=0)
    )


def _have_same_special_values(a: Any, b: Any) -> bool:
    is_special = ~(np.isfinite(a) & np.isfinite(b))
    return np.array_equal(a[is_special], b[is_special], equal_nan=bool(is_special.any()))
