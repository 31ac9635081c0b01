"""A Flax NNX classifier whose weights come from a checkpoint."""

import sys
from typing import Any

import jax
from flax import nnx, traverse_util


class Classifier(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.convolution = nnx.Conv(1, 4, (3, 3), rngs=rngs)
        self.norm = nnx.LayerNorm(4, rngs=rngs)
        self.head = nnx.Linear(4 * 4 * 4, 10, rngs=rngs)

    def __call__(self, images: jax.Array) -> jax.Array:
        features = nnx.avg_pool(nnx.gelu(self.norm(self.convolution(images))), (2, 2), (2, 2))
        logits: jax.Array = self.head(features.reshape(images.shape[0], -1))
        return logits


def classify(params: dict[str, Any], images: jax.Array) -> jax.Array:
    graph, state = nnx.split(nnx.eval_shape(lambda: Classifier(nnx.Rngs(0))))
    nnx.replace_by_pure_dict(state, params)
    return jax.nn.softmax(nnx.merge(graph, state)(images))


def save(model: Classifier, path: str) -> None:
    """Writes the file that `weights` reads."""
    jax.numpy.savez(path, **traverse_util.flatten_dict(nnx.to_pure_dict(nnx.state(model)), sep="."))


if __name__ == "__main__":
    save(Classifier(nnx.Rngs(1)), sys.argv[1])
