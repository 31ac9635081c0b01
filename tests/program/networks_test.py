"""The C++ training loop against the same loop in JAX."""

import re
import subprocess

import jax
import numpy as np
import pytest
from flax import nnx

from jax_to_ir.errors import UserError
from models.networks import flax_model, training
from tests.support.driver import ROOT, Built, assert_same


def test_training_from_cxx_follows_jax():
    output = subprocess.check_output([ROOT / "models/networks/train"], text=True)
    losses = {int(i): float(loss) for i, loss in re.findall(r"step (\d+): loss (\S+)", output)}
    assert list(losses) == [1, 20, 100, 200, 300, 400, 500]
    state = training.initial_state()
    for i in range(1, 21):
        state = training.step(state)
        if i in losses:
            np.testing.assert_allclose(losses[i], state.loss, rtol=1e-4)
    assert losses[500] < losses[1] / 100


def test_the_checkpoint_reproduces_the_flax_model(driver):
    images = jax.random.normal(jax.random.key(0), (2, 8, 8, 1))
    built = Built(ROOT / "models/networks/flax_hlo.pb", None, {"outputs": [{"name": "out"}]})
    expected = jax.nn.softmax(flax_model.Classifier(nnx.Rngs(1))(images))
    assert_same(driver.run(built, {"images": images}), expected)


def trained():
    return flax_model.Classifier(nnx.Rngs(2))


def trained_state():
    return nnx.state(trained())


def apply_state(params, images):
    return nnx.merge(nnx.graphdef(nnx.eval_shape(trained)), params)(images)


@pytest.mark.parametrize(
    ("fn", "example", "embed"),
    [
        (apply_state, "trained_state", True),
        (apply_state, "trained_state", False),
        (lambda params, images: params(images), "trained", True),
    ],
)
def test_like_a_flax_state_takes_the_checkpoint(driver, tmp_path, fn, example, embed):
    model, path = flax_model.Classifier(nnx.Rngs(3)), str(tmp_path / "w.npz")
    flax_model.save(model, path)
    images = jax.random.normal(jax.random.key(0), (2, 8, 8, 1))
    shapes = {"params": f"like:tests.program.networks_test.{example}", "images": images}
    built = driver.build(fn, shapes, weights={"params": path}, embed_weights=embed)
    flags = [] if embed else [f"--weights={path}"]
    assert_same(driver.run(built, {"images": images}, *flags), jax.jit(model.__call__)(images))


def test_what_a_flax_checkpoint_lacks_goes_by_flaxs_name(driver, tmp_path):
    model, path = trained(), str(tmp_path / "w.npz")
    del model.head.bias
    flax_model.save(model, path)
    shapes = {"params": "like:tests.program.networks_test.trained_state", "images": "f32[2,8,8,1]"}
    with pytest.raises(UserError, match=r"params:\n  missing head\.bias: f32\[10\]$"):
        driver.build(apply_state, shapes, weights={"params": path})
