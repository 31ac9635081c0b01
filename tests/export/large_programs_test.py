"""Constants that bypass MLIR, the text as a step of its own, and saying which stage is slow."""

import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jax_to_ir import stages
from jax_to_ir.errors import UserError
from jax_to_ir.export.mlir import large_constants
from jax_to_ir.signature.call_targets import CONSTANT
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


def whole(*shape, dtype="f4"):
    return RNG.integers(-3, 4, shape).astype(dtype)


def test_a_large_model_keeps_every_constant(driver):
    first, second = whole(2100, 2048), whole(2048, 2100).T
    assert first.nbytes + second.nbytes > large_constants.LEAST_TOTAL_BYTES
    small = [whole(600, 600, dtype=t) for t in ("i1", "c8", jnp.bfloat16, jnp.int4, bool)]
    inner = jax.jit(lambda i: [jnp.asarray(table)[i] for table in small])

    def fn(x, i):
        return jnp.sign(x @ first) @ second.T, jax.lax.map(inner, i)

    inputs = {"x": whole(2, 2100), "i": np.int32([0, 599])}
    built = driver.build(fn, inputs, with_text=False)
    assert not built.text.exists() and CONSTANT.encode() not in built.binary.read_bytes()
    for each in (built, driver.build_library(built)):
        assert_same(driver.run(each, inputs), jax.jit(fn)(**inputs), 0)


def test_xla_still_checks_such_a_model(driver, monkeypatch):
    monkeypatch.setattr(large_constants, "LEAST_TOTAL_BYTES", 0)
    weights, checked = whole(300, 300), []
    monkeypatch.setattr(driver.xla, "check", lambda path, *_: checked.append(path))
    built = driver.build(lambda x: x @ weights + 1, {"x": "f32[300]"})
    x = {"x": whole(300)}
    assert checked[0].stat().st_size < weights.nbytes
    assert (driver.run(type(built)(checked[0], None, built.manifest), x)["out"] == 1).all()
    assert_same(driver.run(built, x, text=True), x["x"] @ weights + 1, 0)


def test_a_user_cannot_pose_as_such_a_constant(driver):
    call = jax.ffi.ffi_call(CONSTANT, jax.ShapeDtypeStruct((2,), "f4"))
    with pytest.raises(UserError, match="is reserved"):
        driver.build(lambda x: call(x), {"x": "f32[2]"})


def test_only_a_long_command_says_its_stages(capsys, monkeypatch):
    with stages.reported("quick"):
        stages.start("tracing")
    monkeypatch.setattr(stages, "QUIET_SECONDS", 0)
    said = ""
    with stages.reported("slow"):
        while not said:
            time.sleep(0.01)
            said += capsys.readouterr().err
        stages.start("checking")
    lines = (said + capsys.readouterr().err).splitlines()
    assert [(line.split()[0], line.split()[-1]) for line in lines] == [
        ("slow:", "starting"),
        ("slow:", "checking"),
    ]
