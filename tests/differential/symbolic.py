"""Programs with symbolic dimensions. The runner fills all memory that a call is given with NaN."""

import functools
import itertools
import math
import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jax_to_ir.signature import dtypes
from tests.differential import as_written, programs, reach
from tests.differential.modelled import Modelled, random_target
from tests.differential.numpy_models import along

KINDS = [*programs.KINDS, *as_written.KINDS]
_MOST_ELEMENTS = 200_000


class OperationProgram(programs.Program):
    """One of the other families, where all the axes of some sizes are symbolic."""

    def __init__(self, seed):
        super().__init__(seed, KINDS)
        self.wrapper, self.constraints = None, []

    def __str__(self):
        return f"{super().__str__()}; {self.constraints}"

    def export(self, driver, example, call):
        """The function may rely on a size, or JAX may need it, so this tries ever fewer."""
        rng = random.Random(self.seed)
        sizes = sorted({size for each in example for size in each.shape})
        choices = [rng.sample(sizes, min(count, len(sizes))) for count in (3, 2, 2)]
        choices += [[size] for size in rng.sample(sizes, len(sizes))]
        for chosen, is_tight in itertools.product([*choices, []], (False, True)):
            self.constraints = [
                f"d{size} <= {size + rng.randint(1, min(size, 99) + 9)}" for size in chosen
            ]
            self.constraints += [f"d{size} >= {size}" for size in chosen if is_tight]
            spelled = [[f"d{n}" if n in chosen else str(n) for n in each.shape] for each in example]
            shapes = [
                f"{dtypes.name_of(e.dtype)}[{','.join(s)}]"
                for e, s in zip(example, spelled, strict=True)
            ]
            try:
                return driver.export(call, {"operands": shapes}, constraints=self.constraints)
            except Exception:  # JAX has many ways to refuse.
                if not chosen:
                    raise


def _axis(rng, x):
    return rng.randrange(x.ndim)


def _slice(rng, xp, x, y, indices):
    axis = _axis(rng, x)
    half = x.shape[axis] // 2
    ends = rng.choice(
        [(1, None), (None, -1), (half, None), (None, half), (-2, None), (None, 3), (None, None)]
    )
    return x[along(axis, slice(*ends, rng.choice([1, 1, 1, 2, 3])))]


def _rearrangement(rng, xp, x, y, indices):
    axis, order = _axis(rng, x), rng.sample(range(x.ndim), x.ndim)
    shapes = [[x.shape[i] for i in order], [x.size], [math.prod(x.shape[:axis]), *x.shape[axis:]]]
    choices = [x.transpose(order), x.reshape(rng.choice(shapes)), xp.flip(x, axis)]
    return rng.choice(choices)


def _broadcast(rng, xp, x, y, indices):
    return xp.expand_dims(x, axis := _axis(rng, x) + rng.randrange(2)) + xp.expand_dims(
        indices.astype(x.dtype), [i for i in range(x.ndim + 1) if i != axis]
    )


def _concatenation(rng, xp, x, y, indices):
    axis = _axis(rng, x)
    choices = [xp.concatenate([x, x[along(axis, slice(1))] + 1, -x], axis), xp.stack([x, y], axis)]
    return rng.choice([*choices, xp.roll(x, rng.choice([1, -2, 5]), axis)])


def _pad(rng, xp, x, y, indices):
    edges = [(rng.choice([0, 0, 1, 9]), rng.choice([0, 0, 2, indices.shape[0]])) for _ in x.shape]
    return xp.pad(x, edges, constant_values=7)


def _elementwise(rng, xp, x, y, indices):
    places = xp.arange(x.shape[-1]).astype(x.dtype)
    size = xp.asarray(x.shape[0]).astype(x.dtype)
    return rng.choice(
        [x + y, xp.where(x > y, x, 3 - y), xp.maximum(x, places), x - size, abs(x) % 5]
    )


def _reduction(rng, xp, x, y, indices):
    axes = tuple(rng.sample(range(x.ndim), rng.randint(1, x.ndim)))
    options = {"axis": axes, "keepdims": len(axes) == x.ndim or rng.random() < 0.5}
    choices = [x.sum(**options), x.max(**options, initial=-999), (x > 0).sum(**options)]
    return rng.choice([*choices, x - x.sum(axes, keepdims=True), x.cumsum(axes[0])]).astype(x.dtype)


def _matmul(rng, xp, x, y, indices):
    axis = _axis(rng, x)
    others = [i for i in range(x.ndim) if i != axis]
    matrix = (xp.arange(x.shape[-1])[:, None] + xp.arange(rng.choice([1, 3, 40]))) % 3
    return (
        xp.tensordot(x, y, (others, others)) if rng.random() < 0.5 else x @ matrix.astype(x.dtype)
    )


def _gather(rng, xp, x, y, indices):
    axis = _axis(rng, x)
    return xp.take(xp.concatenate([x, _ones(xp, x, axis)], axis), abs(indices), axis, mode="clip")


def _ones(xp, x, axis):
    return xp.ones([1 if i == axis else n for i, n in enumerate(x.shape)], x.dtype)


def _scatter(rng, xp, x, y, indices):
    axis = _axis(rng, x)
    x, at = xp.concatenate([x, _ones(xp, x, axis)], axis), abs(indices)
    values = xp.take(x, at[::-1], axis, mode="clip")
    if xp is jnp:
        return x.at[along(axis, at)].add(values, mode="drop")
    is_inside = at < x.shape[axis]
    np.add.at(x, along(axis, at[is_inside]), values[along(axis, is_inside)])
    return x


def _update(rng, xp, x, y, indices):
    axis = _axis(rng, x)
    x = xp.concatenate([x, _ones(xp, x, axis), y], axis)
    size = rng.choice([1, y.shape[axis]])
    read, written = (xp.clip(i, 0, x.shape[axis] - size) for i in (indices[0], indices[-1]))
    if xp is jnp:
        part = lax.dynamic_slice_in_dim(x, read, size, axis)
        return lax.dynamic_update_slice_in_dim(x, part * 2, written, axis)
    x[along(axis, slice(written, written + size))] = x[along(axis, slice(read, read + size))] * 2
    return x


def _control_flow(rng, xp, x, y, indices):
    def step(pair):
        return pair[1], xp.flip(pair[0]) + 1

    def row(total, each):
        return total + each, total - each

    kind = rng.choice(["loop", "cond", "scan"])
    if kind == "cond":
        return (
            lax.cond(indices[0] > 4, lambda: x, lambda: -y)
            if xp is jnp
            else (x if indices[0] > 4 else -y)
        )
    if kind == "loop" and xp is jnp:
        return lax.fori_loop(0, indices[0] % 3, lambda _, pair: step(pair), (x, y))[0]
    if kind == "loop":
        pair = (x, y)
        for _ in range(indices[0] % 3):
            pair = step(pair)
        return pair[0]
    x = xp.concatenate([x, _ones(xp, x, 0)])
    return (
        lax.scan(row, jnp.zeros_like(x[0]), x)[1]
        if xp is jnp
        else (x.cumsum(0) - 2 * x).astype(x.dtype)
    )


def _sort(rng, xp, x, y, indices):
    axis = _axis(rng, x)
    return rng.choice([xp.sort(x, axis), xp.argsort(x, axis, stable=True).astype(x.dtype)])


# Each takes two arrays of one shape. It is written once, for jax.numpy and for NumPy.
_STEPS = [_slice, _rearrangement, _elementwise] * 3 + [_reduction, _concatenation] * 2
_STEPS += [_broadcast, _pad, _matmul, _gather, _scatter, _update, _control_flow, _sort]


class ChainProgram:
    """Steps that work at any size, on whole numbers, which keep the results exact."""

    STEPS = _STEPS

    def __init__(self, seed):
        rng = random.Random(seed)
        self.seed, self.target, self.dtype = seed, random_target(rng), rng.choice(["f32", "s32"])
        self.bounds = self._random_bounds(rng)
        self.dims = [
            rng.choice(["n", "n", "m", "m", 1, 3, 8, 20]) for _ in range(rng.choice([1, 2, 2, 3]))
        ]
        self.steps = []
        for _ in range(rng.randint(3, 9)):
            self.steps.append((rng.choice(self.STEPS), rng.randrange(1 << 30)))
            if not self._is_sound():
                self.steps.pop()

    def __str__(self):
        names = ", ".join(step.__name__ for step, _ in self.steps)
        return f"{self.dtype}{self.dims} within {self.bounds}: {names}; {self.target}"

    def move_to(self, platform):
        self.target = {"cpu": platform}

    def judge(self, driver):
        built = driver.build_library(self._export(driver), **self.target)
        for sizes in self._sizes_to_try():
            inputs = self._inputs(sizes)
            results = zip(driver.run(built, inputs).items(), self._run(np, **inputs), strict=True)
            for (name, ours), expected in results:
                Modelled(f"{name} at {sizes}", None, np.asarray, None, 0).check(ours, expected)
        return reach.of_library(built)

    def _random_bounds(self, rng):
        return {name: rng.choice([2, 5, 20, 40, 140]) for name in "nm"} | {"k": rng.choice([3, 12])}

    def _sizes_to_try(self):
        rng = np.random.default_rng(self.seed)
        between = [{k: rng.integers(1, n + 1) for k, n in self.bounds.items()} for _ in range(3)]
        return [dict.fromkeys(self.bounds, 1), *between, self.bounds]

    def _export(self, driver):
        shapes = {"x": f"{self.dtype}[{','.join(map(str, self.dims))}]", "indices": "s32[k]"}
        return driver.export(
            lambda x, indices: self._run(jnp, x, indices), shapes, constraints=self._constraints()
        )

    def _constraints(self):
        return [f"{k} <= {n}" for k, n in self.bounds.items() if k in ("k", *self.dims)]

    def _is_sound(self):
        """Whether it is small and exact at the bounds, and JAX can export it."""
        bounded = jax.eval_shape(functools.partial(self._run, jnp), **self._inputs(self.bounds))
        if bounded[-1].size > _MOST_ELEMENTS or bounded[-1].ndim > 4:
            return False
        last = self._run(np, **self._inputs(self.bounds))[-1]
        return np.abs(last).sum() < 2**22 and self._can_export(last.dtype)

    def _can_export(self, dtype):
        names = jax.export.symbolic_shape("n, m, k", constraints=self._constraints())
        shape = [{"n": names[0], "m": names[1]}.get(dim, dim) for dim in self.dims]
        types = jax.ShapeDtypeStruct(shape, dtype), jax.ShapeDtypeStruct(names[2:], np.int32)
        try:
            jax.export.export(jax.jit(functools.partial(self._run, jnp)))(*types)
        except Exception:  # JAX has many ways to refuse.
            return False
        return True

    def _inputs(self, sizes):
        rng, shape = np.random.default_rng(self.seed), [sizes.get(dim, dim) for dim in self.dims]
        x = rng.integers(-3, 4, shape).astype(dtypes.to_numpy(self.dtype))
        return {"x": x, "indices": rng.integers(-2, 12, sizes["k"], np.int32)}

    def _run(self, xp, x, indices):
        """Some of the arrays on the way are results too, and the step after one may read it."""
        results, earlier = [], x * 2
        for step, seed in self.steps:
            rng = random.Random(seed)
            is_result, is_alike = rng.random() < 0.25, step in (_elementwise, _sort)
            results += [x] * is_result
            after = step(rng, xp, x, earlier, indices)
            x, earlier = after, x if is_alike else xp.flip(after, 0) * 2
        return [*results, x]
