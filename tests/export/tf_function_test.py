"""A tf.function as the function to export."""

import numpy as np
import pytest
import tensorflow as tf

from jax_to_ir.errors import UserError
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)
X, W = RNG.normal(size=(3, 4)).astype("f4"), RNG.normal(size=(4, 4)).astype("f4")


class Recurrent(tf.Module):
    def __init__(self):
        self.w = tf.Variable(np.zeros_like(W))
        self.w.assign(W)

    @tf.function
    def __call__(self, state, steps, shift=0.0):
        x = state["x"]
        for _ in tf.range(steps):
            x = tf.tanh(x @ self.w) + shift
        return {"x": x}, tf.reduce_max(tf.sort(x)[:, 1])


MODEL = Recurrent()


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO", "TF", "NATIVE"])
@pytest.mark.parametrize("fn", [MODEL, MODEL.__call__], ids=["module", "method"])
def test_variables_loops_pytrees_and_constants(driver, fn, format):
    shapes = {"state": {"x": "f32[3,4]"}, "steps": "s32[]"}
    built = driver.build(fn, shapes, format, constants={"shift": 0.5})
    x = np.tanh(np.tanh(X @ W) @ W + 0.5 * W.sum(0)) + 0.5
    outputs = driver.run(built, {"state": {"x": X}, "steps": np.int32(2)})
    assert_same(outputs, ({"x": x}, np.sort(x)[:, 1].max()), 1e-5)


def test_no_path_of_the_machine_reaches_the_program(driver):
    built = driver.build(MODEL, {"state": {"x": "f32[3,4]"}, "steps": "s32[]"}, "STABLEHLO")
    assert "site-packages/tensorflow" not in built.text.read_text()


COUNT = tf.Variable(1.0)


def asserting(x):
    tf.debugging.assert_positive(x)
    return x


def counting(x):
    if x[0] > 0:
        COUNT.assign_add(1.0)
    return x


@pytest.mark.parametrize(
    ("fn", "shape", "message"),
    [
        (counting, "f32[3]", "changes a tf.Variable"),
        (lambda x: x + tf.random.normal([3]), "f32[3]", "tf.random.stateless"),
        (asserting, "f32[3]", "would drop"),
        (lambda x: tf.cast(x, tf.float64), "f32[3]", "Set x64 = True"),
        (lambda x: x, "f32[n]", "set them in `dims`"),
    ],
)
def test_what_would_silently_differ_is_refused(driver, fn, shape, message):
    with pytest.raises(UserError, match=rf"tf_function_test.py:\d+: .*{message}"):
        driver.build(tf.function(fn), {"x": shape}, "STABLEHLO")
