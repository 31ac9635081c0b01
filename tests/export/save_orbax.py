"""A small model, and a training run's last step: it saves the model, sharded over two devices."""

import os
import sys

import jax
import jax.numpy as jnp
import numpy as np

SEED = 7


def parameters(seed):
    rng = np.random.default_rng(seed)
    first = {"w": rng.normal(size=(3, 2)).astype("f4"), "b": rng.normal(size=2).astype("f4")}
    return {"layers": [first], "scale": rng.normal(size=2).astype(jnp.bfloat16)}


def layer(params, x):
    (first,) = params["layers"]
    return (x @ first["w"] + first["b"]) * jnp.asarray(params["scale"])


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 2)
    import orbax.checkpoint as ocp

    mesh = jax.make_mesh((2,), ("model",))

    def shard(array):
        last_axis = jax.P(*[None] * (array.ndim - 1), "model")
        return jax.device_put(array, jax.NamedSharding(mesh, last_axis))

    with ocp.CheckpointManager(os.path.abspath(sys.argv[1])) as manager:
        manager.save(100, args=ocp.args.StandardSave(jax.tree.map(shard, parameters(SEED))))
