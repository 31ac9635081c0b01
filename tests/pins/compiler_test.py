"""The places where rules_jax steps into XLA's ahead-of-time compilation."""

import contextlib
import json
import re

import jax
import jax.numpy as jnp
import pytest

from jax_to_ir.export.xla_tool import XlaError, XlaTool
from jax_to_ir.native.settings import CHOICES, Settings
from tests.support.driver import XLA_TOOL

DEFAULT_OPTIONS = Settings().debug_options(threads=1)


@pytest.fixture
def compile_with(driver):
    def compile_(built, options=DEFAULT_OPTIONS, xla=None):
        directory = driver.new_directory()
        target = "x86_64-unknown-linux-gnu", "x86-64-v3"
        (xla or driver.xla).compile(built.binary, *target, directory, [], options)
        return directory

    return compile_


@pytest.fixture(scope="module")
def small_loop(driver):
    def fn(a, b, c):
        def step(_, state):
            a, b, c = state
            return jnp.sin(b) + c, a * c, a - b

        return jax.lax.fori_loop(0, 10, step, (a, b, c))

    return driver.build(fn, dict.fromkeys("abc", "f32[4]"))


def test_a_hoisted_loop_has_the_attribute_that_xla_names_h_looks_for(compile_with, small_loop):
    assert 'xla_cpu_small_call="true"' in (compile_with(small_loop) / "optimized.txt").read_text()


def test_stable_kernel_order_gives_two_processes_the_same_code(compile_with, small_loop):
    with contextlib.closing(XlaTool(str(XLA_TOOL))) as other:
        first, second = (compile_with(small_loop, xla=xla) for xla in (None, other))
    assert (first / "kernels.o").read_bytes() == (second / "kernels.o").read_bytes()


def test_a_stale_symbol_in_stable_kernel_order_is_reported(compile_with, small_loop, tmp_path):
    name = b"19EmitKernelPrototypeERN4llvm"
    original, stale = XLA_TOOL.read_bytes(), tmp_path / "xla_tool"
    assert name in original
    stale.write_bytes(original.replace(name, name.swapcase()))
    stale.chmod(0o755)
    with (
        contextlib.closing(XlaTool(str(stale))) as xla,
        pytest.raises(XlaError, match=r"stable_kernel_order\.cc"),
    ):
        compile_with(small_loop, xla=xla)


def test_xla_knows_every_option_that_tuning_can_set(compile_with, small_loop):
    unusual = Settings({name: choices[-1] for name, choices in CHOICES.items()})
    assert (compile_with(small_loop, unusual.debug_options(threads=2)) / "kernels.o").stat().st_size


def test_an_unknown_backend_option_is_refused(compile_with, small_loop):
    with pytest.raises(XlaError, match="the backend option xla_cpu_renamed is unknown"):
        compile_with(small_loop, 'xla_backend_extra_options { key: "xla_cpu_renamed" value: "" }')


def test_xla_runs_the_hook_that_unhoists_loops(driver, compile_with):
    def fn(x, w):
        return jax.lax.fori_loop(0, 3, lambda _, y: y + (x + y[0, 0]) @ w, jnp.zeros((2, 2)))

    built = driver.build(fn, {"x": "f32[2,2048]", "w": "f32[2048,2]"})
    options = Settings({"small_loop_bytes": 1 << 24}).debug_options(threads=1)
    plan = json.loads((compile_with(built, options) / "plan.json").read_text())
    assert plan["rewrites"]["unhoist_loop"] == 1


@pytest.mark.parametrize(("threads", "splits"), [(1, []), (3, ['["3"]'])])
def test_only_our_hook_splits_kernels(driver, compile_with, threads, splits):
    built = driver.build(lambda x: jnp.tanh(x) * x, {"x": "f32[300,4096]"})
    directory = compile_with(built, Settings().debug_options(threads))
    text = (directory / "optimized.txt").read_text()
    assert re.findall(r'"outer_dimension_partitions":(\["[^]]*\])', text) == splits
