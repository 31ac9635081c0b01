"""What jax_parity_test runs must fail when the artifact is wrong."""

import re
import signal
import subprocess
import sys
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify

from jax_to_ir.errors import UserError
from jax_to_ir.export.flat_function import Leaf
from jax_to_ir.parity import given_inputs, input_keys
from jax_to_ir.signature import shapes
from tests.support.driver import HLO_RUNNER, ROOT

SOURCE = """\
import jax.numpy as jnp
def fn(x): return {"same": x + 1, "scaled": x * jnp.array([1.0, 2, 3])}
def root(x): return jnp.sqrt(x)
def narrow(x): return jnp.sqrt(x - 10)
from jax.experimental import checkify
def guarded(x):
    checkify.check(x.sum() > 10, "the sum {} is small", x.sum())
    return x * 2
def history(x): return x.at[1:].set(x[:-1])[None]
def cancelling(x): return (x * 1000.1 + 1) - x * 1000
def vanishing(x): return jnp.sin(x) ** 2 + jnp.cos(x) ** 2 - 1
def start(): return jnp.arange(3) + 18.0
def never():
    import signal
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pause()
"""


@pytest.fixture
def parity(driver, tmp_path):
    (tmp_path / "model.py").write_text(SOURCE)

    def run(shipped, name, *flags, start=subprocess.run):
        built = driver.build(shipped, {"x": "f32[3]"})
        command = [
            ROOT / "jax_to_ir/parity_tool",
            f"--fn=model.{name}",
            '--input_shapes={"x": "f32[3]"}',
        ]
        command += [f"--program={built.binary}", f"--runner={HLO_RUNNER}", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return start(command, cwd=tmp_path, text=True, **pipes)

    return run


def almost(x):
    return {"same": x + 1, "scaled": x * jnp.array([1.0, 2, 3.003])}


def test_a_wrong_artifact_fails_with_the_output_the_index_and_both_values(parity):
    result = parity(almost, "fn")
    assert result.returncode == 1 and "out.same" not in result.stderr
    got, wanted = re.search(
        r"out\.scaled: at \[2\] it is (\S+), expected (\S+)", result.stderr
    ).groups()
    assert float(got) / float(wanted) == pytest.approx(1.001)


def test_tolerances_and_inputs_are_honoured(parity):
    assert parity(almost, "fn", "--rtol=0.01").returncode == 0
    assert "it is 30.03, expected 30" in parity(almost, "fn", '--inputs={"x": "[1, 1, 10]"}').stderr
    assert "Did you mean 'x'" in parity(almost, "fn", '--inputs={"xx": "1"}').stderr


def test_a_mistake_that_jax_jit_shares_fails(parity):
    result = parity(lambda x: jnp.broadcast_to(x[0], (1, 3)), "history")
    assert result.returncode == 1 and "jax.jit is wrong about out" in result.stderr


def test_a_program_that_is_right_where_jax_jit_is_wrong_passes(parity):
    result = parity(lambda x: x.at[1:].set(x[:-1])[None], "history")
    assert result.returncode == 0 and "jax.jit is wrong about out" in result.stdout


def test_the_accuracy_bound_passes_unless_tolerances_are_given(parity):
    def off_by(error):
        return lambda x: x * (np.float32(1000.1) - 1000) + 1 + error

    inputs = '--inputs={"x": "[10.7, -10.3, -10.9]"}'
    result = parity(off_by(4e-4), "cancelling", inputs)
    assert result.returncode == 0 and "within the accuracy bound" in result.stdout
    assert parity(off_by(4e-4), "cancelling", inputs, "--rtol=1e-5").returncode == 1
    assert parity(off_by(1e-2), "cancelling", inputs).returncode == 1


def test_a_result_that_is_zero_but_for_rounding_is_held_to_the_bound(parity):
    inputs = '--inputs={"x": "[0.3, 1.1, 2.9]"}'
    result = parity(lambda x: x * 0 + 7e-8, "vanishing", inputs)
    assert result.returncode == 0 and "jax.jit is wrong" not in result.stdout
    assert parity(lambda x: x * 0 + 1e-5, "vanishing", inputs).returncode == 1


def test_nan_does_not_pass_for_agreement(parity):
    assert parity(jnp.sqrt, "root").returncode == 0
    result = parity(lambda x: jnp.log(x - 10), "narrow")
    assert result.returncode == 1 and "only NaN" in result.stderr


def test_inputs_from_python_reach_both_sides(parity):
    result = parity(almost, "fn", '--inputs={"x": "like:model.start"}')
    assert "it is 60.06, expected 60" in result.stderr


def test_a_failed_check_must_fail_in_cpp_too(parity):
    def shipped(x):
        checkify.check(x.sum() > 5, "the sum {} is small", x.sum())
        return x * 2

    result = parity(shipped, "guarded")
    assert result.returncode == 1 and "suitable values in `inputs`" in result.stderr
    result = parity(shipped, "guarded", '--inputs={"x": "[1, 1, 2]"}')
    assert result.returncode == 0 and "on the failure: the sum ... is small" in result.stdout
    result = parity(shipped, "guarded", '--inputs={"x": "[1, 2, 4]"}')
    assert result.returncode == 1 and "C++ gives no failure" in result.stderr


def test_a_timeout_names_the_stage_and_the_attribute(parity):
    with parity(almost, "fn", '--inputs={"x": "like:model.never"}', start=subprocess.Popen) as test:
        assert any("making the `inputs`" in line for line in test.stdout)
        test.terminate()
        error = test.stderr.read()
    assert test.returncode == -signal.SIGTERM
    assert "while making the `inputs` of the function" in error and "`timeout`" in error


STATE = {"s.key": "key<fry>[]", "s.q.0": "f32[n]", "s.q.1": "bf16[]", "s.steps": "u8[]"}


@pytest.fixture
def read(monkeypatch):
    def from_module(given, **values):
        monkeypatch.setitem(sys.modules, "sim", types.SimpleNamespace(**values))
        leaves = [Leaf(tuple(name.split(".")), shapes.parse(spec)) for name, spec in STATE.items()]
        return given_inputs.read(leaves, input_keys.in_order(given))

    return from_module


def state(**changes):
    return {"key": jax.random.key(5), "q": (np.array([0.1, 2]), 3), "steps": 7.0} | changes


def test_a_part_overrides_the_whole(read):
    given = {"s.q.1": "-4", "s.q": "like:sim.q", "s": "like:sim.state"}
    arrays = read(given, state=lambda: state(q=None, name="static"), q=[np.array([0.1, 8])])
    assert {name: (array.dtype.name, array.tolist()) for name, array in arrays.items()} == {
        "s.key": ("uint32", [0, 5]),
        "s.q.0": ("float32", [np.float32(0.1), 8]),
        "s.q.1": ("bfloat16", -4),
        "s.steps": ("uint8", 7),
    }
    assert read({"s.q.0": "like:sim.row"}, row=[1, 2.5])["s.q.0"].tolist() == [1, 2.5]


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        (state(steps=None), r"it has no array for s.steps, which is u8\[\]"),
        (state(extra=1), "s.extra is no input"),
        (state(steps=np.ones(2)), r"s.steps must be u8\[\], but has the shape \[2\]"),
        (state(steps=256), "cannot hold 256"),
        (state(steps=0.5), "cannot hold 0.5"),
        (state(q=(np.array([1, 1e300]), 1)), "cannot hold 1e.300"),
        (state(q=(np.ones(1), 1j)), "cannot hold 1j"),
        (state(steps=jax.ShapeDtypeStruct((), "u1")), "only a shape for s.steps"),
    ],
)
def test_a_value_that_does_not_fit(read, value, fault):
    with pytest.raises(UserError, match=f"like:sim.value does not fit s:\n  .*{fault}"):
        read({"s": "like:sim.value"}, value=value)


def test_a_literal_cannot_be_a_pytree(read):
    with pytest.raises(UserError, match="such as s.q.0, or take it from Python"):
        read({"s.q": "[1, 2]"})


def test_keys_go_to_the_methods_that_have_them():
    names = {"Reset": ["seed"], "Step": ["s.a", "s.b", "x"], "Look": ["s.a", "s.b"]}
    shares = input_keys.by_method({"Step.s": 1, "s.a": 2, "s": 3, "x": 4}, names)
    assert {method: list(share.items()) for method, share in shares.items()} == {
        "Reset": [],
        "Step": [("x", 4), ("s.a", 2), ("s", 1)],
        "Look": [("s", 3), ("s.a", 2)],
    }
    for key, fault in {"Look.x": "no input of any", "sed": "mean 'seed'", "Step": "Step.s"}.items():
        with pytest.raises(UserError, match=fault):
            input_keys.by_method({key: 1}, names)
