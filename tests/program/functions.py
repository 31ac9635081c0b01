import functools

import jax


@functools.partial(jax.jit, donate_argnames="state")
def accumulate(step, state):
    return state + step


def scale_rows(x):
    return x * x.shape[0]


def square(x):
    return jax.numpy.sin(x) @ x / 2
