"""Each guard against a fault of XLA gives the right value, and is still needed."""

import jax
import numpy as np
import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.native.simplify import guards
from tests.guards.faults import FAULTS
from tests.support.driver import FORMATS, Driver, RunnerCrashError, assert_same


def check(driver, fault, format, *flags):
    inputs = {"operands": fault.operands}
    built = driver.build(fault.call, inputs, format, trial_compile=False, with_text=False)
    assert_same(driver.run(built, inputs, *flags), fault.expected, fault.tolerance)


def check_foreign(driver, fault):
    """As StableHLO that no export of ours has touched."""
    (path := driver.new_directory() / "lowered.mlir").write_text(
        jax.jit(fault.fn, keep_unused=True).lower(*fault.operands).as_text()
    )
    inputs = {f"arg{i}": operand for i, operand in enumerate(fault.operands)}
    reply = driver.command(path, *driver.assignments(inputs), f"--output_dir={path.parent}")
    assert reply.status == 0, reply.error
    leaves = jax.tree.leaves(fault.expected)
    names = [f"out.{i}" for i in range(len(leaves))] if len(leaves) > 1 else ["out"]
    outputs = {f"out.{i}": np.load(path.parent / f"{name}.npy") for i, name in enumerate(names)}
    assert_same(outputs, leaves, fault.tolerance)


@pytest.mark.parametrize("format", [*FORMATS, "NATIVE"])
@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_an_export_is_right(driver, fault, format):
    check(driver, fault, format)


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_stablehlo_from_elsewhere_is_right(driver, fault):
    check_foreign(driver, fault)


@pytest.mark.parametrize("format", ["STABLEHLO", "TF"])
def test_with_open_sizes(driver, format):
    built = driver.build(lambda x: x.at[1:].set(x[:-1])[None], {"x": "f32[n+3]"}, format)
    for n in (4, 9):
        x = np.arange(1, n + 1, dtype="f4")
        assert_same(driver.run(built, {"x": x}), x[None, [0, *range(n - 1)]])


def test_hlo_that_jaxlib_writes_has_signed_indices(tmp_path, driver):
    built = driver.build_without_xla(lambda x: x[np.uint8(130)], {"x": "f32[140]"})
    x = np.arange(1, 141, dtype="f4")
    assert driver.run(built, {"x": x}, "--allow_xla_mismatch")["out"] == 131


@pytest.fixture(scope="module")
def unguarded(tmp_path_factory):
    started = Driver(tmp_path_factory.mktemp("unguarded"), has_guards=False)
    yield started
    started.close()


@pytest.mark.parametrize(
    "guard", sorted({fault.guard for fault in FAULTS} - {"keep_ties_in_order"})
)
def test_the_guard_is_still_needed(unguarded, guard):
    """If this fails after a pin has moved, XLA has mended the fault: delete the guard."""
    with pytest.raises((AssertionError, RunnerCrashError, UserError)):
        for fault in FAULTS:
            if fault.guard == guard:
                check_foreign(unguarded, fault)


@pytest.mark.parametrize("guard", [rule.__name__ for rule in guards.RULES])
def test_the_native_guard_is_still_needed(unguarded, guard):
    with pytest.raises(AssertionError):
        for fault in FAULTS:
            if fault.guard == guard:
                check(unguarded, fault, "NATIVE")
