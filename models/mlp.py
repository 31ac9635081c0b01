"""A 64-128-128-10 perceptron that closes over its weights."""

import itertools

import jax

SIZES = (64, 128, 128, 10)


def _layer(seed: int, inputs: int, outputs: int) -> tuple[jax.Array, jax.Array]:
    weight_key, bias_key = jax.random.split(jax.random.key(seed))
    weight = jax.random.normal(weight_key, (inputs, outputs)) / inputs**0.5
    return weight, 0.1 * jax.random.normal(bias_key, (outputs,))


LAYERS = [_layer(seed, *sizes) for seed, sizes in enumerate(itertools.pairwise(SIZES))]


def predict(x: jax.Array) -> jax.Array:
    for weight, bias in LAYERS[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    weight, bias = LAYERS[-1]
    return x @ weight + bias
