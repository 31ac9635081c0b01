"""Compares a native library with jax.jit, by their errors against the same function in 64 bits."""

import collections
import dataclasses
import shutil

import jax
import jax.numpy as jnp
import numpy as np

from jax_to_ir.parity import npy_files
from tests.support.driver import widened

MOST_TIMES_JIT = 4
# On one input jax.jit can be lucky, so a library that seems to fail is tried on this many.
_MOST_DRAWS = 16
# The 64-bit results come from XLA's plain kernels, since its library for reductions drops NaNs.
_PLAIN_KERNELS = {"xla_cpu_experimental_ynn_fusion_type": ""}


class WrongResultError(AssertionError):
    pass


@dataclasses.dataclass
class Errors:
    """The largest of each, for one output over several inputs."""

    ours: float = 0
    jit: float = 0
    # One rounding of the largest result. No routine can promise less, so jit's error counts as this
    # at the least.
    rounding: float = 0

    @property
    def ratio(self):
        return self.ours and self.ours / max(self.jit, self.rounding, np.finfo(float).tiny)

    def add(self, ours, jit, exact, epsilon):
        is_finite = np.isfinite(ours) & np.isfinite(jit) & np.isfinite(exact)
        ours, jit, exact = ours[is_finite], jit[is_finite], exact[is_finite]
        self.ours = max(self.ours, np.abs(ours - exact).max(initial=0))
        self.jit = max(self.jit, np.abs(jit - exact).max(initial=0))
        self.rounding = max(self.rounding, epsilon * np.abs(exact).max(initial=0))


def epsilon_of(dtype):
    # 64-bit results have nothing better to be judged by, so this finds only their gross faults.
    return max(float(jnp.finfo(dtype).eps), 2.0**-36)


def check_special_values(name, ours, jit, exact, signs_of_zeros=True):
    """Where jax.jit disagrees with itself in 64 bits, either answer is right."""

    def kinds(array):
        return np.isnan(array) + 2 * np.isposinf(array) + 3 * np.isneginf(array)

    for part in (np.real, np.imag):
        a, b, c = map(part, (ours, jit, exact))
        is_wrong = (kinds(a) != kinds(b)) & (kinds(a) != kinds(c))
        if signs_of_zeros and not np.iscomplexobj(ours):
            is_zero = (a == 0) & (b == 0) & (c == 0)
            is_wrong |= (
                is_zero & (np.signbit(a) != np.signbit(b)) & (np.signbit(a) != np.signbit(c))
            )
        if is_wrong.any():
            at = tuple(map(int, np.argwhere(is_wrong)[0]))
            raise WrongResultError(f"{name} at {at} is {ours[at]}, and {jit[at]} in jax.jit")


class Comparison:
    """A function of a list of arrays, built and compiled in each of the three ways."""

    def __init__(
        self, driver, fn, example, format="NATIVE", signs_of_zeros=True, export=None, **target
    ):
        def call(operands):
            return fn(operands)

        self._driver, self._signs_of_zeros = driver, signs_of_zeros
        with jax.enable_x64(True):
            program = export(call) if export else driver.export(call, {"operands": example})
        self.built = driver.build_library(program, format, **target)
        self._jit, self._exact = jax.jit(call), jax.jit(call, compiler_options=_PLAIN_KERNELS)

    def ratio(self, draw_inputs):
        """Our error over jax.jit's, for the worst output, on draw_inputs(0) and perhaps on more."""
        errors = collections.defaultdict(Errors)
        for draw in range(_MOST_DRAWS):
            self._add(errors, draw_inputs(draw))
            name, worst = max(
                errors.items(), key=lambda item: item[1].ratio, default=("", Errors())
            )
            if worst.ratio <= MOST_TIMES_JIT:
                return worst.ratio
        raise WrongResultError(f"{name} has {worst.ratio:.3g} times jax.jit's error: {worst}")

    def _add(self, errors, operands):
        before = set(self._driver.directory.iterdir())
        outputs = self._driver.run(self.built, {"operands": operands})
        for directory in set(self._driver.directory.iterdir()) - before:
            shutil.rmtree(directory)
        with jax.enable_x64(True):
            jits = jax.tree.leaves(self._jit(operands))
            exacts = jax.tree.leaves(self._exact(list(map(widened, operands))))
        for (name, ours), jit, exact in zip(outputs.items(), jits, exacts, strict=True):
            if not jnp.issubdtype(jit.dtype, jnp.inexact):
                np.testing.assert_array_equal(ours, npy_files.widen(jit), name, strict=True)
                continue
            arrays = [np.atleast_1d(widened(array)) for array in (ours, jit, exact)]
            check_special_values(name, *arrays, self._signs_of_zeros)
            errors[name].add(*arrays, epsilon_of(jit.dtype))
