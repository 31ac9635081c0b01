"""Runs one of JAX's own primitive harnesses through export and the C++ runner."""

import collections
import functools
import random
import sys
import warnings
import zlib
from unittest import mock

import jax
import numpy as np
from jax._src import public_test_util

from jax_to_ir.errors import UserError
from jax_to_ir.parity import npy_files
from tests.support.driver import RunnerCrashError, leaves_by_name, physical, widened

NOT_RUN = "not run by jax.jit"
ROUNDING = "rounds differently"
VERDICTS = ["right", ROUNDING, "refused", "outside the tolerance", "crashed"]


@functools.cache
def all_harnesses():
    """Those for the CPU, by a name that is unique."""
    with mock.patch.object(sys, "argv", sys.argv[:1]):  # The module parses flags on import.
        from jax._src.internal_test_util import test_harnesses
    harnesses, counts = {}, collections.Counter()
    for harness in test_harnesses.all_harnesses:
        if harness.filter("cpu"):
            counts[harness.fullname] += 1
            harnesses[f"{harness.fullname}#{counts[harness.fullname]}"] = harness
    return harnesses


def sample(per_group, seed=0):
    groups = collections.defaultdict(list)
    for name, harness in all_harnesses().items():
        groups[harness.group_name].append(name)
    rng = random.Random(seed)
    return [n for names in groups.values() for n in rng.sample(names, min(per_group, len(names)))]


def judge(driver, name, format, **options):
    """Returns a verdict and its reason."""
    harness = all_harnesses()[name]

    def fn(arguments):
        return harness.dyn_fun(*arguments)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            made = harness.dyn_args_maker(np.random.RandomState(zlib.crc32(name.encode())))
            arguments = jax.tree.map(jax.numpy.asarray, list(made))
            expected = jax.block_until_ready(jax.jit(fn)(arguments))
        except Exception as error:
            return NOT_RUN, repr(error)
        try:
            built = driver.build(fn, {"arguments": arguments}, format, **options)
        except UserError as error:
            return "refused", str(error)
        except Exception as error:
            return "refused", repr(error)

    try:
        outputs = driver.run(built, {"arguments": arguments})
    except (RunnerCrashError, AssertionError) as error:
        return "crashed", str(error)
    try:
        for leaf_name, leaf in leaves_by_name({"out": expected}).items():
            value = physical(leaf)
            # The harnesses have no tolerances of their own, so JAX's tests use one for each type.
            tolerance = public_test_util.tolerance(value.dtype)
            np.testing.assert_allclose(
                outputs[leaf_name], npy_files.widen(value), tolerance, tolerance, strict=True
            )
    except AssertionError as error:
        is_rounding = as_accurate_as_jax(fn, arguments, outputs, expected)
        return ROUNDING if is_rounding else "outside the tolerance", str(error)
    return "right", ""


def in_64_bits(fn, arguments):
    """The leaves of the result."""
    traced = jax.make_jaxpr(fn)(arguments).jaxpr
    wide = jax.tree.map(widened, arguments)
    with jax.enable_x64(True):
        # A product that names its result's type would refuse wider operands, or round to it.
        if len(traced.eqns) == 1 and traced.eqns[0].params.get("preferred_element_type"):
            (product,) = traced.eqns
            return [
                product.primitive.bind(*wide, **product.params | {"preferred_element_type": None})
            ]
        return jax.tree.leaves(jax.jit(fn)(wide))


def as_accurate_as_jax(fn, arguments, outputs, expected):
    """Whether each output's largest error, against 64 bits, is within 4 times jax.jit's."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exact = in_64_bits(fn, arguments)
    except Exception:
        return False
    for ours, *others in zip(outputs.values(), jax.tree.leaves(expected), exact, strict=True):
        theirs, true = map(npy_files.widen, others)
        if np.array_equal(ours, theirs, equal_nan=True):
            continue
        if not np.abs(ours - true).max() <= 4 * np.abs(theirs - true).max():
            return False
    return True
