"""One Runge-Kutta step of a quadrotor, and its derivatives.

The state is a position, a velocity, an attitude quaternion and body rates. casadi_models.py has the
same in CasADi."""

import jax
import jax.numpy as jnp
import numpy as np

MASS, STEP, DRAG = 0.75, 0.02, 0.1
GRAVITY = np.array([0, 0, -9.81], np.float32)
INERTIA = np.array([0.0025, 0.0021, 0.0043], np.float32)
# From the thrusts of the rotors to the torques.
MIXER = np.array(
    [[0.1, -0.1, -0.1, 0.1], [-0.1, -0.1, 0.1, 0.1], [0.02, -0.02, 0.02, -0.02]], np.float32
)


def _rates(state: jax.Array, thrusts: jax.Array) -> jax.Array:
    velocity, (w, x, y, z), spin = state[3:6], state[6:10], state[10:]
    rotation = jnp.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )
    force = rotation @ jnp.array([0, 0, thrusts.sum()]) - DRAG * velocity
    turning = 0.5 * jnp.array([[-x, -y, -z], [w, -z, y], [z, w, -x], [-y, x, w]]) @ spin
    torque = MIXER @ thrusts - jnp.cross(spin, INERTIA * spin)
    return jnp.concatenate([velocity, force / MASS + GRAVITY, turning, torque / INERTIA])


def step(x: jax.Array, u: jax.Array) -> jax.Array:
    k1 = _rates(x, u)
    k2 = _rates(x + STEP / 2 * k1, u)
    k3 = _rates(x + STEP / 2 * k2, u)
    k4 = _rates(x + STEP * k3, u)
    return x + STEP / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def jacobian(x: jax.Array, u: jax.Array) -> jax.Array:
    """With respect to the state and then the thrusts."""
    return jnp.concatenate(jax.jacfwd(step, argnums=(0, 1))(x, u), axis=1)


def hessian(x: jax.Array, u: jax.Array, multipliers: jax.Array) -> jax.Array:
    """Of the step's term in a Lagrangian, with respect to the state."""
    result: jax.Array = jax.hessian(lambda x: multipliers @ step(x, u))(x)
    return result
