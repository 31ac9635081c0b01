"""An equinox.error_if that trips becomes the call's error, with its message and its line."""

import re

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import lineax
import numpy as np
import optimistix
import pytest
from jax import lax
from jax.experimental import checkify

from jax_to_ir.errors import UserError
from tests.support.driver import FORMATS, assert_same

f32 = np.float32


@pytest.fixture(params=["HLO", "NATIVE"])
def backend(request):
    return request.param


def failure(driver, built, **inputs):
    reply = driver.command(built.binary, *driver.assignments(inputs))
    assert reply.status == 1 and not reply.out, reply
    return reply.error.rstrip()


def limited(x):
    x = eqx.error_if(x, x > 1, 'the "limit" {is} 100%')
    return jnp.where(x > 0, 0.0, 5.0)


@pytest.mark.parametrize("format", [*FORMATS, "NATIVE"])
def test_it_is_an_error_and_no_output(driver, format):
    built = driver.build(limited, {"x": "f32[]"}, format)
    assert built.names("outputs") == ["out"]
    assert driver.run(built, {"x": f32(-1)})["out"] == 5
    place = f"tests/export/error_if_test.py:{limited.__code__.co_firstlineno + 1}"
    assert failure(driver, built, x=f32(2)).endswith(f': {place}: the "limit" {{is}} 100%')


def test_with_open_sizes(driver):
    built = driver.build(limited, {"x": "f32[n]"}, "STABLEHLO")
    assert_same(driver.run(built, {"x": f32([-1, 1, 0])}), f32([5, 0, 5]))
    assert "limit" in failure(driver, built, x=f32([0, 0, 0, 2]))


def test_an_unused_result_checks_nothing_as_in_jax(driver):
    def fn(x):
        eqx.error_if(x, x > 1, "unused")
        return x + 1

    assert "checks" not in driver.check(fn, {"x": f32(2)}).manifest


def test_the_index_chooses_the_message(driver, backend):
    def fn(x, which):
        return eqx.branched_error_if(x, x > 1, which, ["first", "second", "third"])

    built = driver.build(fn, {"x": "f32[]", "which": "s32[]"}, backend)
    for which, message in enumerate(["first", "second", "third"]):
        assert failure(driver, built, x=f32(2), which=np.int32(which)).endswith(message)


def test_the_first_failure_wins_through_control_flow(driver, backend):
    def fn(x, n):
        def step(total, row):
            return total + eqx.error_if(row, row > 50, "in a scan"), None

        n = eqx.error_if(n, n < 0, "at the start")
        total = lax.scan(step, n.astype("f4"), x)[0]
        total = lax.cond(
            n == 3, lambda: eqx.error_if(total, total > 10, "in a branch"), lambda: total
        )
        return lax.while_loop(
            lambda total: eqx.error_if(total, total == 26, "in a condition") < 30,
            lambda total: eqx.error_if(total, total == 13, "in a body") * 2,
            total,
        )

    built = driver.build(fn, {"x": "f32[2]", "n": "s32[]"}, backend)
    assert driver.run(built, {"x": f32([1, 2]), "n": np.int32(3)})["out"] == 48
    for x, n, message in [
        ([1, 60], -1, "at the start"),
        ([1, 60], 3, "in a scan"),
        ([1, 9], 3, "in a branch"),
        ([1, 11], 1, "in a body"),
        ([1, 24], 1, "in a condition"),
    ]:
        assert failure(driver, built, x=f32(x), n=np.int32(n)).endswith(message)


def test_it_ends_a_loop_that_would_not_end(driver, backend):
    def fn(x):
        return lax.while_loop(lambda x: x < 100, lambda x: 2 * eqx.error_if(x, x <= 0, "stuck"), x)

    built = driver.build(fn, {"x": "f32[]"}, backend)
    assert driver.run(built, {"x": f32(3)})["out"] == 192
    assert failure(driver, built, x=f32(0)).endswith("stuck")


def test_a_loop_under_vmap(driver, backend):
    def halve(x):
        return lax.while_loop(lambda x: x > 1, lambda x: eqx.error_if(x, x == 5, "five") / 2, x)

    built = driver.build(jax.vmap(halve), {"x": "f32[3]"}, backend)
    assert_same(driver.run(built, {"x": f32([3, 8, 1])}), f32([0.75, 1, 1]))
    assert failure(driver, built, x=f32([3, 20, 1])).endswith("five")


def test_a_gradient(driver, backend):
    def loss(x):
        return lax.scan(lambda y, _: (eqx.error_if(y, y > 50, "diverged") * x, None), x, length=3)[
            0
        ]

    built = driver.build(lambda x: jax.grad(loss)(x), {"x": "f32[]"}, backend)
    assert driver.run(built, {"x": f32(2)})["out"] == 32
    assert failure(driver, built, x=f32(4)).endswith("diverged")


def test_beside_checkify(driver, backend):
    def fn(x):
        checkify.check(x != 3, "three")
        return eqx.error_if(x, x == 4, "four") + 1

    built = driver.build(fn, {"x": "f32[]"}, backend)
    assert driver.run(built, {"x": f32(2)})["out"] == 3
    assert "three" in failure(driver, built, x=f32(3))
    assert "four" in failure(driver, built, x=f32(4))


def test_lineax(driver, backend):
    def solve(a, b):
        operator = lineax.MatrixLinearOperator(a, lineax.positive_semidefinite_tag)
        return lineax.linear_solve(operator, b, lineax.Cholesky()).value

    built = driver.build(solve, {"a": "f32[2,2]", "b": "f32[2]"}, backend)
    assert_same(driver.run(built, {"a": f32([[4, 1], [1, 3]]), "b": f32([6, 7])}), f32([1, 2]))
    message = failure(driver, built, a=f32([[1, 2], [2, 1]]), b=f32([6, 7]))
    assert re.search(r"error_if_test.py:\d+: .*non-finite", message)


def test_optimistix(driver, backend):
    def root(square):
        solver = optimistix.Newton(rtol=1e-5, atol=1e-5)
        return optimistix.root_find(lambda y, _: y * y - square, solver, 0.7, max_steps=20).value

    built = driver.build(root, {"square": "f32[]"}, backend)
    assert_same(driver.run(built, {"square": f32(9)}), f32(3))
    assert "maximum number of steps" in failure(driver, built, square=f32(-2))


def test_diffrax(driver):
    def decay(until):
        term = diffrax.ODETerm(lambda t, y, _: -y)
        return diffrax.diffeqsolve(term, diffrax.Tsit5(), 0, until, 0.1, 1.0, max_steps=16).ys[0]

    built = driver.build(decay, {"until": "f32[]"}, "NATIVE")
    assert_same(driver.run(built, {"until": f32(1)}), np.exp(f32(-1)), 1e-5)
    assert "maximum number of solver steps" in failure(driver, built, until=f32(5))


def test_another_way_to_handle_errors_is_refused(driver):
    def fn(x):
        return eqx.error_if(x, x > 1, "limit", on_error="breakpoint")

    with pytest.raises(UserError, match="callback into Python"):
        driver.build(fn, {"x": "f32[]"})
