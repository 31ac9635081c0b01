"""What the native compiler assumes about the pinned jaxlib."""

import jax
import jax.numpy as jnp
import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import CHOICES, Settings
from tests.support.driver import Driver

NO_STRAIGHT_LINE = {"straight_line": "off"}


@pytest.fixture(scope="module")
def small_loop(driver):
    def fn(a, b, c):
        def step(_, state):
            a, b, c = state
            return jnp.sin(b) + c, a * c, a - b

        return jax.lax.fori_loop(0, 5000, step, (a, b, c))

    return driver.export(fn, dict.fromkeys("abc", "f32[4]"))


def has_loop(driver, built, **choices):
    plan = driver.compile(built, Settings(choices)).plan
    return bool(plan.steps_of(steps.CountedLoop) or plan.steps_of(steps.WhileLoop))


def test_xla_reads_the_option_that_makes_a_small_loop_one_kernel(driver, small_loop):
    assert not has_loop(driver, small_loop, **NO_STRAIGHT_LINE)
    assert has_loop(driver, small_loop, **NO_STRAIGHT_LINE, small_loop_bytes=0)


def test_xla_runs_the_hook_that_keeps_a_loop_for_straight_line_code(driver, small_loop):
    assert has_loop(driver, small_loop)


def test_two_processes_give_the_same_code(driver, small_loop, tmp_path):
    other, settings = Driver(tmp_path), Settings(NO_STRAIGHT_LINE)
    first, second = (each.generate(small_loop, settings=settings) for each in (driver, other))
    other.close()
    assert (first / "kernels.o").read_bytes() == (second / "kernels.o").read_bytes()


def test_xla_knows_every_option_that_tuning_can_set(driver, small_loop):
    unusual = Settings({name: choices[-1] for name, choices in CHOICES.items()})
    assert driver.compile(small_loop, unusual, threads=2).plan.steps_of(steps.Kernel)


@pytest.mark.parametrize(("threads", "parts"), [(1, 1), (3, 3)])
def test_only_our_hook_splits_kernels(driver, threads, parts):
    built = driver.export(lambda x: (x + 1) * x, {"x": "f32[300,4096]"})
    (kernel,) = driver.compile(built, threads=threads).plan.steps_of(steps.Kernel)
    assert kernel.workgroups == (parts, 1, 1)


def test_a_crash_is_an_error_after_which_xla_starts_again(driver, small_loop):
    driver.jaxlib._process.kill()
    with pytest.raises(UserError, match="XLA crashed"):
        driver.compile(small_loop)
    assert driver.compile(small_loop).plan
