"""A Flax policy. `python policy.py DIRECTORY` saves one with Orbax, as a training run would."""

import os
import sys
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

OBSERVATIONS, HIDDEN, ACTIONS = 11, 64, 3


class Policy(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.first = nnx.Linear(OBSERVATIONS, HIDDEN, rngs=rngs)
        self.second = nnx.Linear(HIDDEN, HIDDEN, rngs=rngs)
        self.head = nnx.Linear(HIDDEN, ACTIONS, rngs=rngs)

    def __call__(self, observation: jax.Array) -> jax.Array:
        return jnp.tanh(self.head(nnx.swish(self.second(nnx.swish(self.first(observation))))))


def restore(params: dict[str, Any]) -> Policy:
    graph, state = nnx.split(nnx.eval_shape(lambda: Policy(nnx.Rngs(0))))
    nnx.replace_by_pure_dict(state, params)
    policy: Policy = nnx.merge(graph, state)
    return policy


if __name__ == "__main__":
    import orbax.checkpoint as ocp

    with ocp.CheckpointManager(os.path.abspath(sys.argv[1])) as manager:
        manager.save(
            0, args=ocp.args.StandardSave(nnx.to_pure_dict(nnx.state(Policy(nnx.Rngs(1)))))
        )
