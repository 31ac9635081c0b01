import jax
import jax.numpy as jnp
import numpy as np


def sensitive(x, a, z):
    """Each result comes from a part of the runtime that -ffast-math would change."""
    return {
        "cholesky": jnp.linalg.cholesky(a[:4, :4]),
        "largest": x.max(),
        "relu": jax.nn.relu(a @ a),
        "solved": jax.scipy.linalg.solve_triangular(z, z[:, :1]),
        "sum": x.sum(),
    }


def denormal(x):
    """The text of this program spells a denormal in decimal."""
    smallest = jnp.asarray(np.full(2, 2.0**-149, np.float32))
    return {"constant": smallest, "root": jnp.sqrt(x)}
