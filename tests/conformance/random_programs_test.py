"""Seeded random programs, which mix operations as the harnesses never do."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from tests.support import marks
from tests.support.driver import FORMATS

SIZE = 6

# Each maps two square matrices to one. All are continuous, so rounding cannot flip a result.
OPERATIONS = [
    lambda a, b: a @ b / SIZE,
    lambda a, b: a.T * b,
    lambda a, b: jnp.maximum(a, b[::-1]),
    lambda a, b: jnp.sort(a, axis=0) - b,
    lambda a, b: jnp.cumsum(a, axis=1) / SIZE + b.mean(0),
    lambda a, b: jax.nn.softmax(a) + jax.nn.gelu(b),
    lambda a, b: a.at[jnp.array([4, 1, 1])].add(b[:3]),
    lambda a, b: jnp.concatenate([a[:2], jnp.roll(b, 1)[2:]]),
    lambda a, b: jnp.fft.ifft(jnp.fft.fft(a) * b).real,
    lambda a, b: jax.scipy.signal.convolve2d(a, b[:3, :3], mode="same") / SIZE,
    lambda a, b: jnp.linalg.solve(a @ a.T + SIZE * jnp.eye(SIZE), b),
    lambda a, b: lax.scan(lambda c, row: (c / 2 + row, jnp.sin(c)), a[0], b)[1],
    lambda a, b: lax.fori_loop(0, 3, lambda i, x: x.at[i].multiply(b[i]), a),
    lambda a, b: lax.cond(a.size > 1 + b[0, 0], jnp.subtract, jnp.add, a, b),
    lambda a, b: jax.grad(lambda x: jnp.sum(jnp.sin(x @ b)))(a) / SIZE,
    lambda a, b: a + b * jax.random.uniform(jax.random.key(3), a.shape),
    lambda a, b: jnp.pad(lax.top_k(a, 3)[0], ((0, 0), (0, 3))) + b,
]


@pytest.mark.parametrize("seed", [*range(4), *map(marks.extended, range(4, 28))])
def test_random_program(driver, seed):
    def fn(x, y):
        rng = random.Random(seed)
        values = [x, y]
        for _ in range(10):
            values.append(jnp.tanh(rng.choice(OPERATIONS)(*rng.choices(values[-4:], k=2))))
        return {"last": values[-1], "others": rng.choices(values, k=3)}

    x, y = np.random.default_rng(seed).normal(size=(2, SIZE, SIZE)).astype(np.float32)
    driver.check(
        fn, {"x": x, "y": y}, [*FORMATS, "NATIVE"][seed % 4], tolerance=1e-5, texts=[seed % 3 == 0]
    )
