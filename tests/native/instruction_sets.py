"""For the tests that compare the runtime with jax.jit on each set of microkernels."""

import dataclasses

import jax
import numpy as np
import pytest

from jax_to_ir.native import targets
from jax_to_ir.native.settings import Settings
from tests.support.driver import assert_same

_RNG = np.random.default_rng(0)
# XLA's kernels are for x86-64-v2, whose vectors are as wide as those of the portable microkernels.
PORTABLE = dataclasses.replace(targets.TARGETS["x86-64-v2"], microkernels="portable")
TARGETS = [
    pytest.param({"cpu": "x86-64-v2"}, id="v2"),
    pytest.param({"settings": Settings({"wider_microkernels": False})}, id="v3"),
    # It has the AVX-512 microkernels where the processor does.
    pytest.param({"threads": 3}, id="threads"),
    pytest.param({"cpu": PORTABLE}, id="portable"),
]


def whole(*shape, dtype="f4"):
    """Small integers, which make every sum exact."""
    return _RNG.integers(-3, 4, shape).astype(dtype)


def nonzero(*shape):
    """The same without zeros, which keep a kernel from Winograd's algorithm."""
    return _RNG.choice([-3, -2, -1, 1, 2, 3], shape).astype("f4")


def check(driver, fn, inputs, expected=None, **target):
    """Returns the plan."""
    built = driver.build_library(driver.export(fn, inputs), "SANITIZED", **target)
    assert_same(driver.run(built, inputs), expected or jax.jit(fn)(**inputs), tolerance=0)
    return built.plan
