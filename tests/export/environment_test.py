"""--env sets variables for the user's code."""

import json
import os
import subprocess
import sys

import hypothesis
import pytest
from hypothesis import strategies as st

from jax_to_ir.command import environment
from jax_to_ir.errors import UserError
from tests.support.driver import XLA_TOOL

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


@hypothesis.given(TEXT)
def test_any_text_is_a_value(value):
    for flag in (f"A={value}", repr({"A": value}), json.dumps({"A": value})):
        with environment.applied(environment.parse([flag])):
            assert os.environ["A"] == value
        assert "A" not in os.environ


@pytest.mark.parametrize(
    ("flag", "problem"),
    [
        ("A", "takes NAME=VALUE, or a dict"),
        ("{'A'}", "takes NAME=VALUE, or a dict"),
        ("{'A': 'b'", "not a valid literal"),
        ("=b", "cannot be the name"),
        ("{'A=B': 'c'}", "cannot be the name"),
        ("{1: 'c'}", "cannot be the name"),
        ("{'A': 1}", "write it as a string"),
        ("{'A': '\\0'}", "a NUL"),
        ("{'A': '\\ud800'}", "cannot encode"),
        ("XLA_FLAGS=--xla_dump_to=x", "would not reach the XLA"),
        ("PYTHONPATH=src", "Use `imports`"),
        ("PYTHONHASHSEED=1", "only as Python starts"),
        ("TMPDIR=x", "temporary directory"),
    ],
)
def test_what_is_refused(flag, problem):
    with pytest.raises(UserError, match=problem):
        environment.parse([flag])


def test_a_variable_of_a_jax_that_is_already_imported():
    with pytest.raises(UserError, match="already imported jax"):  # noqa: SIM117
        with environment.applied({"JAX_ENABLE_X64": "1"}):
            pass


def test_a_library_reads_it_on_import(driver, tmp_path):
    (tmp_path / "m.py").write_text(
        "import equinox as eqx\ndef f(x):\n  return 2 * eqx.error_if(x, x < 0, 'negative')"
    )
    command = [sys.executable, "-B", "-m", "jax_to_ir", f"--xla_tool={XLA_TOOL}", "--fn=m.f"]
    command += ["--input_shapes={'x': 'f32[2]'}", "--ir_dest=f.pb", "--env=EQX_ON_ERROR=nan"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert driver.command(tmp_path / "f.pb", "x=[1,3]").out == "out: f32[2] = [2, 6]\n"
    assert driver.command(tmp_path / "f.pb", "x=[1,-3]").out == "out: f32[2] = [nan, nan]\n"
