import jax


def step(position: jax.Array, velocity: jax.Array, dt: float) -> dict[str, jax.Array]:
    velocity = velocity - dt * position
    return {"position": position + dt * velocity, "velocity": velocity}
