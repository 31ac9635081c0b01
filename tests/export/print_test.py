"""jax.debug.print writes its lines to standard error, in order."""

import os
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import checkify

from jax_to_ir.errors import UserError
from tests.support.driver import FORMATS, HLO_RUNNER

f32 = np.float32


@pytest.fixture(params=["HLO", "NATIVE"])
def backend(request):
    return request.param


def lines(driver, built, **inputs):
    arguments = [built.binary, *driver.assignments(inputs)]
    if built.plan:
        return driver.command(*arguments).error.splitlines()
    # Importing JAX has set a variable that turns on XLA's log.
    environment = {name: value for name, value in os.environ.items() if "LOG_LEVEL" not in name}
    done = subprocess.run(
        [HLO_RUNNER, *arguments], env=environment, capture_output=True, text=True, check=False
    )
    return done.stderr.splitlines()


@pytest.mark.parametrize("format", [*FORMATS, "NATIVE"])
def test_a_line(driver, format):
    def fn(x):
        jax.debug.print('"{}" sums to {total:.2f}; 100% \\ é', x, total=x.sum())
        return x * 2

    built, x = driver.build(fn, {"x": "f32[3]"}, format), f32([1, 2.5, 3])
    assert lines(driver, built, x=x) == ['"[1. 2.5 3.]" sums to 6.50; 100% \\ é']
    assert driver.run(built, {"x": x})["out"].tolist() == [2, 5, 6]


def test_lines_come_in_order_through_control_flow(driver, backend):
    def fn(x, n):
        def goes_on(i):
            jax.debug.print("test {}", i)
            return i < n

        jax.debug.print("start")
        lax.scan(lambda _, row: (jax.debug.print("row {}", row), None), None, x)
        lax.cond(n > 1, lambda: jax.debug.print("many"), lambda: jax.debug.print("few"))
        lax.while_loop(goes_on, lambda i: jax.debug.print("trip", ordered=True) or i + 1, 0)
        jax.vmap(lambda v: jax.debug.print("lane {}", v))(x[:, 0])
        jax.debug.print("end {}", n)
        return n

    built = driver.build(fn, {"x": "s32[2,2]", "n": "s32[]"}, backend)
    assert lines(driver, built, x=np.int32([[1, 2], [3, 4]]), n=np.int32(1)) == [
        *("start", "row [1 2]", "row [3 4]", "few", "test 0", "trip", "test 1"),
        *("lane 1", "lane 3", "end 1"),
    ]


def test_values_and_fields(driver, backend):
    def fn(x, n):
        jax.debug.print("{} {}", x.T, {"n": n, "flag": n > 0})
        jax.debug.print("{0:4d}|{0:<4}|{0:04}|{1:9.2e}|{2[1]}|{3}", n, x[0, 1], x, "text")
        jax.debug.print(
            "{} {} {}", x[0].astype(jnp.bfloat16), n.astype(jnp.int4), jax.random.key(n)
        )
        return n

    built = driver.build(fn, {"x": "f32[2,2]", "n": "s32[]"}, backend)
    assert lines(driver, built, x=f32([[1, 2], [3, 4]]), n=np.int32(7)) == [
        "[[1. 3.] [2. 4.]] {'flag': True, 'n': 7}",
        "   7|7   |0007| 2.00e+00|[3. 4.]|text",
        "[1. 2.] 7 [0 7]",
    ]


def test_in_a_gradient_and_beside_a_check(driver, backend):
    def loss(x):
        jax.debug.print("x is {}", x)
        checkify.check(x > 0, "not positive")
        return x * x

    built = driver.build(lambda x: jax.grad(loss)(x), {"x": "f32[]"}, backend)
    assert lines(driver, built, x=f32(3)) == ["x is 3.0"]
    printed, error = lines(driver, built, x=f32(-3))
    assert printed == "x is -3.0" and "not positive" in error


def test_a_field_that_needs_python_is_refused(driver):
    with pytest.raises(UserError, match="cannot format this line"):
        driver.build(lambda x: jax.debug.print("{0.real}", x) or x, {"x": "f32[]"})
