"""What the build and a library's binary say about symbolic dimensions."""

import json
import subprocess

import jax
import jax.numpy as jnp
import pytest

from jax_to_ir.errors import UserError
from tests.support.driver import ROOT
from tests.symbolic import cloud

HERE = ROOT / "tests/symbolic"


def run(binary, *flags):
    weights = [f"--weights={HERE}/weights.npz"] * (binary != "single")
    command = [HERE / f"{binary}_run", *weights, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("binary", ["native_cloud", "xla_cloud"])
def test_the_binary_reads_the_sizes_from_the_arrays(binary):
    assert "f32[4] = [3, 1.5, 4, 2]" in run(binary, "--method=Pairs", "x=[6,8]", "y=[2,4]").stdout
    assert "n % 4 == 0" in run(binary, "--method=Quads", "x=[1,2,3]").stderr
    state = ["state.position=[[1,2,3]]", "state.velocity=[[1,2,3],[4,5,6]]", "state.steps=0"]
    assert "state.velocity" in run(binary, "--method=Advance", *state, "dt=1").stderr


def test_the_line_of_an_infinity():
    result = run("single", "x=[6,8]", "y=[2,0,1]", "--stop_at_nan")
    assert f"cloud.py:{cloud.pairs.__code__.co_firstlineno + 1}: div gives inf" in result.stderr
    assert run("single", "x=[6,8]", "y=[2,1]", "--stop_at_nan").returncode == 0


@pytest.mark.parametrize("binary", ["native_cloud", "xla_cloud"])
def test_a_trace(binary, tmp_path):
    result = run(binary, "--method=Embed", "points=[[1,2,3],[4,5,7]]", f"--trace={tmp_path}/t.json")
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]


def test_a_missing_bound_gives_the_line_to_add(driver):
    exported = driver.export(cloud.pairs, {"x": "f32[n]", "y": "f32[m]"}, constraints=["n <= 9"])
    with pytest.raises(UserError, match=r'"m <= \d+"'):
        driver.compile(exported)


def test_what_cannot_run_is_refused_at_its_line(driver):
    def nibbles(x):
        return x.astype(jnp.int4)

    line = f"commands_test.py:{nibbles.__code__.co_firstlineno + 1}"
    with pytest.raises(UserError, match=f"{line}: the native backend cannot run"):
        driver.compile(driver.export(nibbles, {"x": "s32[n]"}, constraints=["n <= 9"]))


def test_exports_are_the_same_each_time(driver):
    def fn(x, y):
        return jax.grad(lambda x: jnp.concatenate([x[1:], y, jnp.outer(x, y).ravel()]).var())(x)

    shapes, bounds = {"x": "f32[n]", "y": "f32[m]"}, ["n <= 9", "m <= 9"]
    exports = (driver.export(fn, shapes, constraints=bounds) for _ in range(3))
    assert len({each.binary.read_bytes() for each in exports}) == 1
