"""Each function of functions.py as one library, against jax.jit at extreme and awkward sizes."""

import jax
import numpy as np
import pytest

from jax_to_ir.signature import constraints, dtypes, shapes
from tests.support.marks import extended
from tests.symbolic.functions import CASES

IN_CI = ("attention", "gradient_of_convolutions", "reductions", "scans", "scatters", "sorts")


def draw(rng, spec):
    dtype = dtypes.to_numpy(spec.dtype)
    if spec.dtype == "pred":
        return rng.random(spec.shape) < 0.7
    if spec.dtype[0] in "su":
        return rng.integers(-40 if spec.dtype[0] == "s" else 0, 100, spec.shape).astype(dtype)
    return rng.normal(size=spec.shape).astype(dtype)


def assert_close(name, got, wanted):
    tolerance = 1e-2 if wanted.dtype.itemsize == 2 else 1e-4
    wanted = np.asarray(wanted).astype(got.dtype)
    assert got.shape == wanted.shape, name
    if got.dtype.kind in "fc":
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(got, wanted, tolerance, tolerance * largest, err_msg=name)
    else:
        np.testing.assert_array_equal(got, wanted, name)


@pytest.mark.parametrize("name", [n if n in IN_CI else extended(n) for n in CASES])
def test_gives_what_jax_gives_at_the_true_size(driver, name):
    case = CASES[name]
    exported = driver.export(case.fn, case.shapes, constraints=case.constraints)
    built = driver.build_library(exported, threads=2)
    parsed = constraints.parse_all(case.constraints)
    names = sorted({symbol for each in parsed for symbol in each.symbols})
    example = constraints.example_sizes(parsed, dict.fromkeys(names, 3), {})
    for sizes in constraints.extreme_sizes(parsed, example, names):
        rng = np.random.default_rng(0)
        specs = {key: shapes.parse(text).with_sizes(sizes) for key, text in case.shapes.items()}
        inputs = {key: draw(rng, spec) for key, spec in specs.items()}
        results = driver.run(built, inputs, "--threads=2").items()
        expected = jax.tree.leaves(jax.jit(case.fn)(**inputs))
        for (output, got), wanted in zip(results, expected, strict=True):
            assert_close(f"{output} at {sizes}", got, wanted)
