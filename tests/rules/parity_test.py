"""What jax_parity_test runs must fail when the artifact is wrong."""

import re
import subprocess

import jax.numpy as jnp
import pytest

from tests.support.driver import HLO_RUNNER, ROOT

SOURCE = """\
import jax.numpy as jnp
def fn(x): return {"same": x + 1, "scaled": x * jnp.array([1.0, 2, 3])}
def root(x): return jnp.sqrt(x)
def narrow(x): return jnp.sqrt(x - 10)
"""


@pytest.fixture
def parity(driver, tmp_path):
    (tmp_path / "model.py").write_text(SOURCE)

    def run(shipped, name, *flags):
        built = driver.build(shipped, {"x": "f32[3]"})
        command = [
            ROOT / "jax_to_ir/parity_tool",
            f"--fn=model.{name}",
            '--input_shapes={"x": "f32[3]"}',
        ]
        command += [f"--program={built.binary}", f"--runner={HLO_RUNNER}", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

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


def test_nan_does_not_pass_for_agreement(parity):
    assert parity(jnp.sqrt, "root").returncode == 0
    result = parity(lambda x: jnp.log(x - 10), "narrow")
    assert result.returncode == 1 and "only NaN" in result.stderr
