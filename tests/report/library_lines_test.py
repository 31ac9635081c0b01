"""Source lines inside installed libraries, and work that a lowering adds."""

import importlib.util
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.report.reports import report_of

HERE = "tests/report/library_lines_test.py"
LIBRARY = """\
import jax
import jax.numpy as jnp

@jax.jit
def square(x):
    return x @ x

def step(x):
    x = jax.lax.scan(lambda c, _: (square(c), None), x, length=3)[0]
    return jnp.log(square(x))
"""
PHYSICS = "site-packages/physics.py"
PRODUCT = 2 * 20**3


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed") / "site-packages"
    directory.mkdir()
    (directory / "physics.py").write_text(LIBRARY + "\n" * 20 + "# Far from any operation.\n")
    return directory


@pytest.fixture(scope="module")
def simulate(packages):
    spec = importlib.util.spec_from_file_location("physics", packages / "physics.py")
    physics = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(physics)
    return lambda x: physics.step(x)


def test_a_report_goes_from_the_users_line_down(driver, simulate, packages):
    report = report_of(driver, simulate, {"x": "f32[20,20]"}, packages=[packages])
    own = f"{HERE}:{simulate.__code__.co_firstlineno}"
    assert report["flops"]["by_source"] == {own: 4 * PRODUCT}
    assert report["flops"]["by_innermost_source"] == {f"{PHYSICS}:6": 4 * PRODUCT}

    def stack_of(call):
        above = [] if call["source"] == own else stack_of(report["calls"][call["caller"]])
        return [*above, call["source"]]

    products = [call for call in report["calls"] if call["source"] == f"{PHYSICS}:6"]
    assert {tuple(dict.fromkeys(stack_of(call))): call["flops"] for call in products} == {
        (own, f"{PHYSICS}:9", f"{PHYSICS}:6"): 3 * PRODUCT,
        (own, f"{PHYSICS}:10", f"{PHYSICS}:6"): PRODUCT,
    }
    assert report["sources"][PHYSICS] == LIBRARY.rstrip()
    assert any(f"{PHYSICS}:10" in kernel["library_sources"] for kernel in report["kernels"])
    assert str(packages.parent) not in json.dumps(report)


def test_a_nan_is_reported_with_both_lines(driver, simulate, tmp_path):
    built = driver.build(simulate, {"x": "f32[2,2]"})
    flags = ["x=[[1,-1],[0,1]]", "--stop_at_nan", f"--dump_values={tmp_path}"]
    own = f"{HERE}:{simulate.__code__.co_firstlineno}"
    error = driver.command(built.binary, *flags).error
    assert f"{own} (inside {PHYSICS}:10): log gives nan at [0,1]" in error
    last = json.loads((tmp_path / "index.json").read_text())["values"][-1]
    assert (last["source"], last["library_source"]) == (own, f"{PHYSICS}:10")


@pytest.mark.parametrize("padding", ["VALID", "SAME", ((0, 3), (2, 0))])
@pytest.mark.parametrize(("strides", "dilation"), [((2, 2), (1, 1)), ((3, 2), (2, 3))])
def test_a_transposed_convolution_inserts_zeros(driver, padding, strides, dilation):
    def fn(x, w):
        return jax.lax.conv_transpose(x, w, strides, padding, rhs_dilation=dilation)

    ones = {"x": np.ones((2, 7, 5, 4), "f"), "w": np.ones((3, 4, 4, 6), "f")}
    report, result = report_of(driver, fn, ones), fn(**ones)
    # On ones, each result counts the products that went into it.
    assert report["useful_flops"]["total"] == 2 * result.sum()
    assert report["flops"]["total"] == 2 * result.size * 3 * 4 * 4


def test_a_ragged_dot_multiplies_each_row_by_one_group(driver):
    def loss(x, w, sizes):
        return jax.lax.ragged_dot(x, w, sizes).sum()

    shapes, useful = {"x": "f32[12,8]", "w": "f32[5,8,16]", "sizes": "s32[5]"}, 2 * 12 * 8 * 16
    for fn, count in ((loss, 1), (jax.grad(loss, (0, 1)), 2)):
        report = report_of(driver, lambda x, w, sizes, fn=fn: fn(x, w, sizes), shapes)
        assert report["flops"]["by_kind"]["matmul"] == 5 * count * useful
        assert report["useful_flops"]["by_kind"]["matmul"] == count * useful


def test_all_other_work_is_useful(driver):
    def fn(x, w):
        return jax.lax.conv(jnp.where(x > 0, x, 0) @ x, w, (2, 2), "SAME")

    report = report_of(driver, fn, {"x": "f32[1,2,8,8]", "w": "f32[3,2,3,3]"})
    assert report["useful_flops"]["by_kind"] == report["flops"]["by_kind"]
