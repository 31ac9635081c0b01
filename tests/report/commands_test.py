"""Comparing programs, budgets, and the dumps of passes."""

import json
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.report import budget, comparison
from tests.driver import ROOT
from tests.report.reports import report_of

SHAPES = {"a": "f32[200,200]"}
ROLLOUT = ROOT / "models/rollout_report.json"


def command(*arguments):
    words = [sys.executable, "-B", "-m", "jax_to_ir.report", *arguments]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def test_renumbering_is_no_difference(driver):
    def before(a):
        return jnp.tanh(a @ a)

    def after(a):
        with jax.named_scope("renamed"):
            return jnp.sort(a), jax.jit(before)(a)

    first = report_of(driver, before, SHAPES)
    difference = comparison.compare(first, report_of(driver, after, SHAPES))
    assert difference["kernels_removed"] == [] and difference["kernels_unchanged"] == len(
        first["kernels"]
    )
    assert "Sort" in [kernel["routine"] for kernel in difference["kernels_added"]]
    assert {"flops.sort", "memory.result_bytes"} <= {
        figure["name"] for figure in difference["figures"]
    }
    assert comparison.compare(first, first)["figures"] == []
    other_cpu = comparison.compare(first, report_of(driver, before, SHAPES, cpu="x86-64-v2"))
    assert "memory.code_bytes" in [figure["name"] for figure in other_cpu["figures"]]


def test_the_baseline_attribute():
    report = json.loads((ROOT / "models/rollout_gradient_report.json").read_text())
    assert report["comparison"] == comparison.compare(json.loads(ROLLOUT.read_text()), report)


def test_dumps_of_another_xla(tmp_path):
    for name, steps in (("a", 2), ("b", 6)):
        looped = jax.jit(
            lambda x, steps=steps: jax.lax.fori_loop(0, steps, lambda _, c: jnp.sin(c @ x), x)
        )
        (tmp_path / name).write_text(looped.lower(jnp.ones((100, 100))).compile().as_text())
    result = command("compare", tmp_path / "a", tmp_path / "b", f"--html={tmp_path}/page.html")
    assert "flops.matmul: 4,000,000 -> 12,000,000 (+200.0%)" in result.stdout, result.stderr
    assert (tmp_path / "page.html").stat().st_size
    (tmp_path / "a").write_text((tmp_path / "b").read_text()[:-200])
    assert "cut short" in command("compare", tmp_path / "a", ROLLOUT).stderr
    assert "No such file" in command("compare", tmp_path / "absent", ROLLOUT).stderr


def test_a_budget():
    flops = json.loads(ROLLOUT.read_text())["flops"]["total"]
    assert command("budget", ROLLOUT, f"--max_flops={flops}").returncode == 0
    for flag in (f"max_flops={flops - 1}", "max_memory_bytes=100", "max_scratch_bytes=1"):
        result = command("budget", ROLLOUT, f"--{flag}")
        assert result.returncode == 1 and f"over {flag.partition('=')[0]}" in result.stderr


def test_an_open_loop_meets_no_budget(driver):
    report = report_of(
        driver, lambda a: jax.lax.while_loop(lambda c: c > 1, lambda c: c / 2, a), {"a": "f32[]"}
    )
    with pytest.raises(UserError, match=r"commands_test.py:\d+: the open loop"):
        budget.check(report, 1e9, None, None)


def test_each_pass_is_dumped():
    names = [path.name for path in (ROOT / "models/rollout_report.passes").iterdir()]
    assert len(names) > 10 and any("after_fusion" in name for name in names)
