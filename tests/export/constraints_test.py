"""Conditions on open sizes."""

import re

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jax_to_ir.errors import UserError
from jax_to_ir.signature import constraints
from tests.support.driver import assert_same


def top_three(x):
    return jax.lax.top_k(x, 3)[0]


def ramps(**sizes):
    return {name: np.sin(np.arange(1, size + 1, dtype="f")) for name, size in sizes.items()}


@pytest.mark.parametrize("format", ["STABLEHLO", "TF"])
def test_a_call_that_breaks_one_is_told_which(driver, format):
    built = driver.build(top_three, {"x": "f32[n]"}, format, constraints=["n >= 3"])
    assert built.manifest["constraints"] == ["n >= 3"]
    for size in (3, 9):
        assert_same(driver.run(built, ramps(x=size)), top_three(**ramps(x=size)))
    reply = driver.command(built.binary, "x=[1,2]")
    assert reply.status == 1 and "constraint n >= 3" in reply.error


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("n > 100", (101, 1), (100, 1)),
        ("2 * (n + 1) < m", (1, 5), (1, 4)),
        ("n % 4 == 0", (8, 1), (6, 1)),
        ("1 == mod(n, 3)", (4, 1), (3, 1)),
        ("n == m + 2", (5, 3), (5, 4)),
        ("max(n, m) <= 2", (2, 1), (1, 3)),
        ("n // 2 >= m", (4, 2), (3, 2)),
    ],
)
def test_every_form_is_checked_and_quoted_as_written(driver, text, good, bad):
    fn = lambda x, y: x.sum() + y.sum()  # noqa: E731
    built = driver.build(fn, {"x": "f32[n]", "y": "f32[m]"}, "STABLEHLO", constraints=[text])
    inputs = ramps(x=good[0], y=good[1])
    assert_same(driver.run(built, inputs), fn(**inputs), 1e-5)
    reply = driver.command(built.binary, *driver.assignments(ramps(x=bad[0], y=bad[1])))
    assert f"the sizes break the constraint {text}" in reply.error


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("n<=16", "n<=16"),
        ("n <= 1_6", "n <= 16"),
        ("0x10 >= n", "16 >= n"),
        ("(n <= 16)", "n <= 16"),
        ("(max)(n, 0b10,) <= 16", "max(n, 2) <= 16"),
    ],
)
def test_the_loader_reads_each_spelling_as_python_does(driver, text, quoted):
    built = driver.build(lambda x: 2 * x, {"x": "f32[n]"}, "STABLEHLO", constraints=[text])
    assert_same(driver.run(built, ramps(x=16)), 2 * ramps(x=16)["x"])
    reply = driver.command(built.binary, *driver.assignments(ramps(x=17)))
    assert f"the sizes break the constraint {quoted}, since n = 17" in reply.error


def test_a_size_that_is_part_of_a_dimension(driver):
    built = driver.build(top_three, {"x": "f32[2*n-1]"}, "STABLEHLO", constraints=["n >= 2"])
    assert_same(driver.run(built, ramps(x=3)), top_three(**ramps(x=3)))
    assert "constraint n >= 2, since n = 1" in driver.command(built.binary, "x=[1]").error


def test_dims_are_held_to_them(driver):
    options = {"constraints": ["n >= 3"]}
    built = driver.build(top_three, {"x": "f32[n]"}, dims={"n": 3}, **options)
    assert "constraints" not in built.manifest
    with pytest.raises(UserError, match="{'n': 2}, which breaks the constraint n >= 3"):
        driver.build(top_three, {"x": "f32[n]"}, dims={"n": 2}, **options)

    shapes, options = {"x": "f32[n]", "y": "f32[k]"}, {"dims": {"k": 4}, "constraints": ["n >= k"]}
    built = driver.build(lambda x, y: x[:4] * y, shapes, "STABLEHLO", **options)
    assert "constraint n >= k" in driver.command(built.binary, "x=[1]", "y=[1,2,3,4]").error


@pytest.mark.parametrize(
    ("fn", "wanted"), [(top_three, "n >= 3"), (lambda x: x if x.size > 5 else -x, "n > 5")]
)
def test_the_suggested_one_is_enough(driver, fn, wanted):
    with pytest.raises(UserError, match=r"constraints_test.py:\d+: JAX cannot decide") as caught:
        driver.build(fn, {"x": "f32[n]"}, "STABLEHLO")
    assert re.search('Add "(.*?)"', str(caught.value))[1] == wanted
    built = driver.build(fn, {"x": "f32[n]"}, "STABLEHLO", constraints=[wanted])
    assert_same(driver.run(built, ramps(x=6)), fn(**ramps(x=6)))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("n >= 3", "must be a list"),
        (["n = 3"], "write two expressions with >="),
        (["n != 3"], "write two expressions with >="),
        (["1 <= n <= 3"], "Make a constraint of each"),
        (["n >= 2.5"], "cannot have 2.5"),
        (["n >= len(x)"], r"cannot have len\(x\)"),
        (["nn >= 3"], "no input shape uses. Did you mean 'n'"),
        (["n >= 5", "n <= 4"], "no sizes were found that meet n >= 5, n <= 4"),
        (["n % 0 == 1"], "no sizes were found"),
        (["n >= " + "(" * 500], "over 200 characters"),
    ],
)
def test_refusals(driver, texts, message):
    with pytest.raises(UserError, match=message):
        driver.build(lambda x: x, {"x": "f32[n]"}, "STABLEHLO", constraints=texts)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"nm03+-*%(),#'\\\0é ", "//", ">=", "<", "==", "max"])).map("".join)
)
def test_any_text_is_refused_or_means_what_it_does_in_python(text):
    try:
        constraint = constraints.parse(text)
    except UserError as error:
        assert "Invalid constraint" in str(error)
        return
    sizes = {name: 2 + len(name) for name in constraint.symbols}
    try:
        expected = eval(text.strip(), {}, sizes)
    except ZeroDivisionError:
        expected = False
    assert constraint.holds(sizes) == expected
