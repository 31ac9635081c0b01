"""Comparing programs, budgets, and the dumps of passes."""

import json
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.report import budget, comparison
from tests.report.reports import report_of
from tests.support.driver import ROOT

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
    again = comparison.compare(first, report_of(driver, lambda a: before(a), SHAPES))
    assert again["figures"] == again["kernels_added"] == again["kernels_removed"] == []
    v3, v2 = (report_of(driver, lambda a: jnp.tanh(a), SHAPES, cpu=f"x86-64-v{n}") for n in (3, 2))
    other_cpu = comparison.compare(v3, v2)
    assert "memory.code_bytes" in [figure["name"] for figure in other_cpu["figures"]]


def test_the_baseline_attribute():
    report = json.loads((ROOT / "models/rollout_gradient_report.json").read_text())
    baseline = json.loads(ROLLOUT.read_text())
    flops = {"baseline": baseline["flops"]["total"], "current": report["flops"]["total"]}
    assert report["comparison"]["figures"][0] == {"name": "flops", **flops}
    assert report["comparison"]["baseline"]["name"] == baseline["name"] != report["name"]


def test_dumps_of_another_xla(tmp_path):
    for name, steps in (("a", 2), ("b", 6)):
        looped = jax.jit(
            lambda x, steps=steps: jax.lax.fori_loop(0, steps, lambda _, c: jnp.sin(c @ x), x)
        )
        (tmp_path / name).write_text(looped.lower(jnp.ones((100, 100))).compile().as_text())
    result = command("compare", tmp_path / "a", tmp_path / "b", f"--html={tmp_path}/page.html")
    assert "flops.matmul: 4,000,000 -> 12,000,000 (+200.0%)" in result.stdout, result.stderr
    assert '"baseline":4000000,"current":12000000' in (tmp_path / "page.html").read_text()
    (tmp_path / "a").write_text((tmp_path / "b").read_text().replace(" sine(", " novel("))
    result = command("compare", tmp_path / "a", tmp_path / "b")
    assert result.stdout.endswith(f"{tmp_path}/a: the FLOPs of novel are unknown\n")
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
