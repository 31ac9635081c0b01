"""Generated code that is split into parts."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify

from tests.support.driver import CXX_FLAGS, assert_same

X = np.sin(np.arange(1600, dtype="f")).reshape(40, 40)


def chain(x, layers):
    for _ in range(layers):
        x = jnp.sort(x[::-1], axis=0).T + 1
    return x


def largest_frame(driver, layers):
    directory = driver.generate(driver.export(lambda x: chain(x, layers), {"x": X}))
    subprocess.run(["g++", *CXX_FLAGS, "-fstack-usage", "-c", "f.cc"], cwd=directory, check=True)
    return max(int(line.split("\t")[1]) for line in (directory / "f.su").read_text().splitlines())


def test_the_stack_frame_does_not_grow_with_the_program(driver):
    assert largest_frame(driver, 300) <= 1.2 * largest_frame(driver, 30)


def test_long_loops_branches_and_lists_of_arrays(driver):
    def fn(x, leaves, index):
        x = jax.lax.while_loop(lambda x: x.min() < 30, lambda x: chain(x, 20), chain(x, 20))
        x = jax.lax.switch(index, [lambda x, n=n: chain(x, n) for n in (1, 20, 8)], x)
        checkify.check(x[0, 0] > 0, "negative")
        return x, [leaf + x[0, 0] for leaf in leaves], leaves

    inputs = {"x": X, "leaves": list(X), "index": np.int32(1)}
    built = driver.build(fn, inputs, "NATIVE")
    assert "Run0Part5(" in built.binary.with_name("f.cc").read_text()
    for index in (1, 2):
        inputs["index"] = np.int32(index)
        assert_same(driver.run(built, inputs), checkify.checkify(fn)(**inputs)[1])
