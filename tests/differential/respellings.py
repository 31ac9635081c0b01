"""One random stack of layers in each way of writing it. All must run the same routines."""

import collections
import functools
import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.differential import classes, reach, sizes
from tests.differential.judge import WrongResultError
from tests.differential.modelled import Modelled, random_target


def with_custom_vjp(fn):
    wrapped = jax.custom_vjp(fn)
    wrapped.defvjp(functools.partial(jax.vjp, fn), lambda backward, g: backward(g))
    return wrapped


# None of these changes what a function computes, or how it should run.
WRAPPERS = {
    "nested jit": lambda fn: jax.jit(jax.jit(fn)),
    "remat": jax.checkpoint,
    "custom_vjp": with_custom_vjp,
}


def _convolve(xp, x, kernel, is_channels_first):
    if xp is np or not is_channels_first:
        return classes.convolve(xp, x, kernel)
    image = jnp.concatenate([x] * 8).reshape(1, len(x), 8, -1).transpose(0, 3, 1, 2)
    return lax.conv(image, kernel.transpose(3, 2, 0, 1), (1, 1), "SAME")[0, :, :, 1].T


def _dequantized(xp, p):
    return p["bytes"].astype("f4") * xp.repeat(p["scales"], 8, axis=0)


# Each keeps the shape of x, and has another spelling if `other` is set.
LAYERS = {
    "dense": lambda xp, x, p, other: xp.tanh(
        (xp.einsum("kn,mk->mn", p["w"], x) if other else x @ p["w"]) + p["b"]
    ),
    "transposed": lambda xp, x, p, other: (p["w"] @ x.T).T if other else x @ p["w"].T,
    "bf16": lambda xp, x, p, other: x @ (p["half"] if other else p["half"].astype(x.dtype)),
    "int8": lambda xp, x, p, other: xp.tanh(x @ _dequantized(xp, p)),
    "convolution": lambda xp, x, p, other: _convolve(xp, x, p["kernel"], other),
}


def _pick(stacked, index):
    return jax.tree.map(lambda stack: stack[index], stacked)


def _listed(stacked):
    return [_pick(stacked, i) for i in range(len(stacked["b"]))]


def _python_loop(layer, stacked, x):
    return functools.reduce(layer, _listed(stacked), x)


def _scan(layer, stacked, x):
    return lax.scan(lambda x, p: (layer(x, p), None), x, stacked)[0]


def _reversed_scan(layer, stacked, x):
    flipped = jax.tree.map(lambda *each: jnp.stack(each), *_listed(stacked)[::-1])
    return lax.scan(lambda x, p: (layer(x, p), None), x, flipped, reverse=True)[0]


def _fori_loop(layer, stacked, x):
    return lax.fori_loop(0, len(stacked["b"]), lambda i, x: layer(x, _pick(stacked, i)), x)


def _cond(layer, stacked, x):
    for p in _listed(stacked):
        x = lax.cond(x[0, 0] < jnp.inf, functools.partial(layer, p=p), lambda x: x, x)
    return x


def _in_a_while_loop(layer, stacked, x):
    restacked = jax.tree.map(lambda *each: jnp.stack(each), *_listed(stacked))
    once = lax.optimization_barrier(jnp.int32(1))
    return lax.fori_loop(0, once, lambda _, x: _scan(layer, restacked, x), x)


def _at_any_index(layer, stacked, x):
    zero = lax.optimization_barrier(jnp.int32(0))
    for i in range(len(stacked["b"])):
        x = layer(x, _pick(stacked, zero + i))
    return x


LOOPS = [_scan, _reversed_scan, _fori_loop, _cond, _in_a_while_loop, _at_any_index]


def routines_of(plan):
    """How many steps run each routine of the runtime."""
    found = collections.Counter()
    for step in plan.steps():
        if isinstance(step, reach.ROUTINES):
            narrow = getattr(step, "narrow", None)
            found[
                type(step).__name__, getattr(step, "is_packed", None), narrow and narrow.encoding
            ] += 1
    return found


def check_routines(plan, plain_plan):
    if (ours := routines_of(plan)) != (plain := routines_of(plain_plan)):
        raise WrongResultError(f"it runs {dict(ours)}, and plainly written {dict(plain)}")


class LayersProgram:
    def __init__(self, seed):
        rng, numbers = random.Random(seed), np.random.default_rng(seed)
        self.seed, self.target = seed, random_target(rng)
        depth, width = rng.randint(2, 4), 8 * sizes.size(rng, 17, 8)
        self.x = numbers.standard_normal((sizes.size(rng, 40), width), np.float32)
        self.loop, self.wrapper = LOOPS[seed % len(LOOPS)], rng.choice([None, *WRAPPERS])
        # Only a matmul reads its weights at an index that is not known.
        names = [n for n in LAYERS if n != "convolution" or self.loop is not _at_any_index]
        self.layers = {name: rng.random() < 0.5 for name in rng.sample(names, rng.randint(1, 3))}
        if "dense" in self.layers:  # A matrix that is read both ways stays unpacked.
            self.layers.pop("transposed", None)
        self.is_embedded = rng.random() < 0.4

        def normal(*shape):
            return numbers.standard_normal((depth, *shape), np.float32) / np.float32(width**0.5)

        self.weights = {
            "w": normal(width, width),
            "b": normal(width),
            "half": normal(width, width).astype(jnp.bfloat16),
            "bytes": numbers.integers(-128, 128, (depth, width, width), np.int8),
            "scales": normal(width // 8, width) / 64,
            "kernel": normal(3, 3, width, width) / 3,
        }

    def __str__(self):
        how = f"{self.loop.__name__}, {self.wrapper}, embedded {self.is_embedded}"
        return f"{self.target}, {how}, {self.layers} on {self.x.shape}"

    def move_to(self, platform):
        self.target, self.is_embedded = {"cpu": platform}, True

    def judge(self, driver):
        path = classes.save(self.weights, driver.new_directory() / "weights.safetensors")

        def export(loop, layer):
            options = {"weights": {"params": str(path)}, "embed_weights": self.is_embedded}
            return driver.export(lambda params, x: loop(layer, params, x), {"x": self.x}, **options)

        respelled = functools.partial(self._layer, jnp, True)
        wrapped = (
            WRAPPERS[self.wrapper](lambda x, p: respelled(x, p)) if self.wrapper else respelled
        )
        built = driver.build_library(export(self.loop, lambda x, p: wrapped(x, p)), **self.target)
        flags = [] if self.is_embedded else [f"--weights={path}"]
        model = functools.partial(
            _python_loop, functools.partial(self._layer, np, False), self.weights
        )
        ours = driver.run(built, {"x": self.x}, *flags)["out"]
        Modelled("the result", None, model, None, tolerance=1e-4).check(ours, self.x.astype("f8"))
        plain = export(_python_loop, functools.partial(self._layer, jnp, False))
        check_routines(built.plan, driver.compile(plain, **self.target).plan)
        return reach.of_library(built)

    def _layer(self, xp, is_respelled, x, p):
        for name, other in self.layers.items():
            x = LAYERS[name](xp, x, p, other and is_respelled)
        return x
