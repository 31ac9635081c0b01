"""An Equinox recurrent network. The model is a pytree, so it can be closed over or passed in."""

import equinox as eqx
import jax
import jax.numpy as jnp


class Recurrent(eqx.Module):
    cell: eqx.nn.GRUCell
    head: eqx.nn.MLP

    def __init__(self, key: jax.Array) -> None:
        cell_key, head_key = jax.random.split(key)
        self.cell = eqx.nn.GRUCell(3, 8, key=cell_key)
        self.head = eqx.nn.MLP(8, 2, width_size=16, depth=1, key=head_key)

    def __call__(self, sequence: jax.Array) -> jax.Array:
        last, _ = jax.lax.scan(lambda state, x: (self.cell(x, state), None), jnp.zeros(8), sequence)
        output: jax.Array = self.head(last)
        return output


MODEL = Recurrent(jax.random.key(0))


def apply(model: Recurrent, sequence: jax.Array) -> jax.Array:
    return model(sequence)
