"""Our own C++ under `--copt=-Ofast --linkopt=-Ofast`, against the same without them."""

import subprocess

import jax
import numpy as np
import pytest

from tests.compilers import functions
from tests.support.driver import ROOT, assert_same

HERE = ROOT / "tests/compilers"


def run(binary, *arguments):
    return subprocess.run([HERE / binary, *arguments], capture_output=True, text=True, check=False)


def inputs(special):
    rng = np.random.default_rng(0)
    x, a = (rng.normal(size=shape).astype(np.float32) for shape in (65536, (64, 64)))
    a[:4, :4] = a[:4, :4] @ a[:4, :4].T + np.eye(4)
    x[40000] = a[1, 1] = special
    # The square of such a number overflows, which a complex division must survive.
    z = 1e30 * (rng.normal(size=(3, 3)) + 1j * rng.normal(size=(3, 3)) + 3 * np.eye(3))
    return {"x": x, "a": a, "z": z.astype(np.complex64)}


@pytest.mark.parametrize("special", [20, -5, np.nan, np.inf])
def test_a_library_gives_the_same_bits(driver, tmp_path, special):
    values = inputs(special)
    results = {}
    for binary in ("sensitive_run", "ofast_sensitive_run"):
        reply = run(binary, *driver.assignments(values), f"--output_dir={tmp_path / binary}")
        assert reply.returncode == 0, reply.stderr
        results[binary] = {
            path.stem: np.load(path) for path in sorted((tmp_path / binary).iterdir())
        }
    plain, fast = ({name: a.tobytes() for name, a in each.items()} for each in results.values())
    assert plain == fast
    if np.isfinite(special):
        assert_same(results["ofast_sensitive_run"], jax.jit(functions.sensitive)(**values), 1e-3)
    else:
        np.testing.assert_array_equal(results["ofast_sensitive_run"]["out.largest"], special)


def test_the_runner_keeps_its_checks(tmp_path):
    def runner(*arguments):
        return run("ofast_hlo_runner", HERE / "denormal_hlo.txt", *arguments)

    assert runner("x=[inf,-1]").stdout == (
        "out.constant: f32[2] = [1e-45, 1e-45]\nout.root: f32[2] = [inf, nan]\n"
    )
    assert "sqrt gives nan at [1]" in runner("x=[4,-1]", "--stop_at_nan").stderr
    assert "1e39 does not fit in f32" in runner("x=[1e39,1]").stderr
    assert "not negative, not nan" in runner("x=[4,1]", "--rtol=nan").stderr
    assert runner("x=[4,1]", f"--output_dir={tmp_path}").returncode == 0
    assert "it is nan, expected 1" in runner("x=[4,-1]", f"--expect_dir={tmp_path}").stderr
