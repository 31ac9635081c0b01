import json
import os
from pathlib import Path

import jax.numpy as jnp


def from_libraries(x):
    from tests.rules import middle

    return middle.scaled(x)


def from_data(x):
    from vendored.factor import FACTOR

    beside = json.loads(Path(__file__).resolve().with_name("generated.json").read_text())
    from_root = json.loads(Path("tests/rules/table.json").read_text())
    return x * FACTOR + jnp.array(beside) + jnp.array(from_root)


def from_constants(x, text, axes, table, flag, limit):
    assert (axes, flag, limit) == ((0,), True, float("inf"))
    return jnp.array(list(text.encode()), jnp.uint8), jnp.sum(x * table["row"], axes)


def from_env(x):
    return x + jnp.array(list((os.environ["TEXT"] + os.environ["EMPTY"]).encode()), jnp.uint8)


def lookup(x, ids):
    return jnp.log(x - 10)[ids] + jnp.arange(ids.shape[0])
