"""The C++ training loop against the same loop in JAX."""

import re
import subprocess

import jax
import numpy as np
from flax import nnx

from models.networks import flax_model, training
from tests.driver import ROOT, Built, assert_same


def test_training_from_cxx_follows_jax():
    output = subprocess.check_output([ROOT / "models/networks/train"], text=True)
    losses = {int(i): float(loss) for i, loss in re.findall(r"step (\d+): loss (\S+)", output)}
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
