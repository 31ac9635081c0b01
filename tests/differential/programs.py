"""Makes a program of a seed: an operation, what surrounds it, its inputs and its target."""

import copy
import functools
import math
import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jax_to_ir.native.settings import Settings
from jax_to_ir.native.targets import TARGETS
from tests.differential import fused_operations, judge, operations, reach, respellings

KINDS = [*operations.KINDS, *fused_operations.KINDS]

# Equal terms make rounding errors add up, where random ones let them cancel.
ORDINARY_VALUES = ["normal", "uniform", "equal"]
SPECIAL_VALUES = ["not finite", "zeros"]
_MOST_CONSTANT_ELEMENTS = _MOST_REPEATED_ELEMENTS = 300_000
# None of these saturates, which would hide the error of one sum and not that of another.
_ACTIVATIONS = [jax.nn.leaky_relu, jax.nn.gelu, jax.nn.silu, jax.nn.softplus, jax.nn.hard_swish]


def random_array(rng, shape, dtype, values):
    dtype = jnp.dtype(dtype)
    if jnp.issubdtype(dtype, jnp.integer):
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    if jnp.issubdtype(dtype, jnp.complexfloating):
        parts = [random_array(rng, shape, jnp.finfo(dtype).dtype, values) for _ in range(2)]
        return np.stack(parts, -1).view(dtype)[..., 0]
    if values == "equal":
        return np.full(shape, rng.uniform(0.05, 1), dtype)
    if values == "zeros":
        return np.full(shape, rng.choice([-0.0, -0.0, 0.0, 1.0]), dtype)
    array = (rng.random if values == "uniform" else rng.standard_normal)(shape, np.float32)
    array = np.asarray(array, dtype)
    if values == "not finite":
        for special in rng.choice([np.nan, np.inf, -np.inf], rng.integers(3)):
            array.flat[rng.choice([0, array.size - 1, rng.integers(array.size)])] = special
    return array


class Program:
    def __init__(self, seed, kinds=KINDS):
        rng = random.Random(seed)
        self.seed = seed
        self.operation = operation = kinds[seed % len(kinds)](rng)
        self.shapes = list(operation.shapes)
        is_real = jnp.issubdtype(operation.dtype, jnp.floating)
        is_small = max(map(math.prod, self.shapes)) <= _MOST_REPEATED_ELEMENTS

        self.values = list(ORDINARY_VALUES if is_real or "complex" in operation.dtype else ["any"])
        if is_real and operation.takes_special_values:
            self.values += SPECIAL_VALUES
        self.weights = None
        can_be_constant = math.prod(self.shapes[-1]) <= _MOST_CONSTANT_ELEMENTS
        if can_be_constant and rng.random() < operation.chance_of_weights:
            values = rng.choice([kind for kind in self.values if kind != "zeros"])
            self.weights = random_array(
                np.random.default_rng(seed), self.shapes.pop(), operation.dtype, values
            )
        self.extras = [
            step
            for step in ("halved", "bias", "relu", "activation", "shared")
            if operation.chance_of_weights and is_real and rng.random() < 0.4
        ]
        self.activation = rng.choice(_ACTIVATIONS)
        self.control = (
            rng.choice(["scan", "while", "vmap", "cond", *[None] * 6]) if is_small else None
        )
        if operation.is_loop_body:
            self.control = rng.choice(["scan", "while"])
        if self.control == "cond" and "convolution" in operation.description:
            # Only there, jax.jit keeps a weight that is not finite from the padding.
            self.values = [kind for kind in self.values if kind != "not finite"]
            if self.weights is not None:
                self.weights[~np.isfinite(self.weights)] = 1
        if self.control in ("scan", "while", "vmap"):
            self.shapes[0] = [2, *self.shapes[0]]

        choices = rng.choice([{"reductions": "xla"}, {"small_loop_bytes": 1 << 24}, *[{}] * 8])
        choices = choices | {"wider_microkernels": rng.random() < 0.5}
        self.target = {
            "cpu": rng.choice(["x86-64-v2", "x86-64-v3", "x86-64-v3"]),
            "threads": rng.choice([1, 1, 2, 3]),
            "settings": Settings(choices),
        }
        self.format = "SANITIZED" if is_small and rng.random() < 0.3 else "NATIVE"
        self.wrapper = rng.choice([*respellings.WRAPPERS, *[None] * 12])

    def move_to(self, platform):
        threads = self.target["threads"] if TARGETS[platform].has_threads else 1
        self.target |= {"cpu": platform, "threads": threads}

    def __str__(self):
        operation, target = self.operation, self.target
        details = [
            f"{operation.description} of {operation.dtype} {operation.shapes}",
            *(["constant weights"] if self.weights is not None else []),
            *(self.activation.__name__ if each == "activation" else each for each in self.extras),
            *filter(None, [self.control, self.wrapper, dict(target["settings"].compiler)]),
            f"{target['cpu']}, {target['threads']} threads",
        ]
        return "; ".join(map(str, details))

    def judge(self, driver):
        """Runs it as a native library, and returns what that reached."""
        example = [jax.ShapeDtypeStruct(shape, self.operation.dtype) for shape in self.shapes]
        signs = self.operation.takes_special_values and self.operation.has_consistent_zeros
        signs &= not (self.operation.is_inner_product and self.control == "vmap")
        export = functools.partial(self.export, driver, example)
        comparison = judge.Comparison(
            driver, self, example, self.format, signs, export, **self.target
        )
        for values in self.values:
            try:
                comparison.ratio(functools.partial(self.inputs, values))
            except AssertionError as error:
                raise judge.WrongResultError(f"on {values} values, {error}") from None
        if self.wrapper:
            plain = copy.copy(self)
            plain.wrapper = None
            expected = judge.Comparison(driver, plain, example, **self.target).built.plan
            respellings.check_routines(comparison.built.plan, expected)
        return reach.of_library(comparison.built)

    def export(self, driver, example, call):
        return driver.export(call, {"operands": example})

    def inputs(self, values, draw):
        rng = np.random.default_rng([self.seed, draw])
        return [random_array(rng, shape, self.operation.dtype, values) for shape in self.shapes]

    def __call__(self, operands):
        first, *others = operands
        if self.weights is not None:
            others.append(self.weights.astype(first.dtype))

        def plain_step(x):
            x = x / 2 if "halved" in self.extras else x  # XLA may fuse this with the operation.
            return jax.tree.map(self._finish, self.operation.fn(x, *others))

        step = respellings.WRAPPERS[self.wrapper](plain_step) if self.wrapper else plain_step

        if self.control == "scan":
            return lax.map(step, first)
        if self.control == "vmap":
            return jax.vmap(step)(first)
        if self.control is None:
            return step(first)
        one = first[0] if self.control == "while" else first
        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(step, one))
        # The barrier keeps the branch and the trip count from being known.
        count = lax.optimization_barrier(jnp.int32(2))
        if self.control == "cond":
            return lax.cond(count > 0, step, lambda _: zeros, first)
        return lax.fori_loop(jnp.int32(0), count, lambda i, _: step(first[i]), zeros)

    def _finish(self, result):
        finished = result
        if "bias" in self.extras and result.ndim:
            finished += (np.arange(result.shape[-1]) % 7 / 8).astype(result.dtype)
        if "relu" in self.extras:
            finished = jax.nn.relu(finished)
        if "activation" in self.extras:
            finished = self.activation(finished)
        return (finished, result) if "shared" in self.extras else finished
