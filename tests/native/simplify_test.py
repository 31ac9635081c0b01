"""The graph that the matchers see."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.driver import assert_same


def graph_of(driver, fn):
    (function,) = driver.read({"Run": driver.export(fn, {"x": "f32[3,4]"})}).functions
    return function.graph


def opcodes_of(driver, fn):
    listed = (each.opcode for each in graph_of(driver, fn).entry)
    return collections.Counter(o for o in listed if o not in ("broadcast", "constant"))


@pytest.mark.parametrize(
    "spelling",
    [
        lambda x: jax.jit(jax.jit(jnp.tanh))(x) * 6,
        lambda x: jax.checkpoint(jnp.tanh)(x.astype("f4").reshape(3, 4)) * 6,
        lambda x: (jnp.tanh(x + 0) * 2) * 3,
        lambda x: jax.jit(lambda x: (jnp.cos(x), jnp.tanh(x)))(x)[1] / (1 / 6),
    ],
)
def test_spellings_of_one_function_give_one_graph(driver, spelling):
    assert opcodes_of(driver, spelling) == {"parameter": 1, "tanh": 1, "multiply": 1, "tuple": 1}


def test_an_operation_that_repeats_is_computed_once(driver):
    assert opcodes_of(driver, lambda x: jnp.sin(x) + jax.jit(jnp.sin)(x))["sine"] == 1


def test_prints_that_repeat_all_stay_in_order(driver):
    def fn(x):
        for word in ("one", "one", "two"):
            jax.debug.print(word)
        return x

    reply = driver.command(driver.build(fn, {"x": "f32[]"}, "NATIVE").binary, "x=1")
    assert [w for w in (reply.out + reply.error).split() if w in ("one", "two")] == [
        "one",
        "one",
        "two",
    ]


def test_each_call_of_a_shared_function_keeps_its_own_line(driver):
    shared = jax.jit(jnp.tanh)

    def fn(x):
        first = shared(x)
        return shared(first)

    located = [each.location for each in graph_of(driver, fn).entry if each.opcode == "tanh"]
    assert len({location.stack for location in located}) == 2
    assert all("simplify_test.py" in str(location.stack) for location in located)


def test_a_mask_hides_what_is_not_finite_as_in_jax_jit(driver):
    def fn(x, w):
        return (y := x @ w) * (y > 0)

    inputs = {"x": np.full((8, 32), -np.inf, "f4"), "w": np.ones((32, 64), "f4")}
    inputs["x"][::2] = 0.5
    assert_same(driver.run(driver.build(fn, inputs, "NATIVE"), inputs), jax.jit(fn)(**inputs))
