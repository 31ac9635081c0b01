"""Random operations for the rewrites of batches, caches, experts and sorts."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.differential import sizes
from tests.differential.operations import Operation


def _positive(m):
    return m @ m.T + len(m) * jnp.eye(len(m), dtype=m.dtype)


# Each takes a vector and a matrix that the batch may share, and gives a vector.
_SMALL_STEPS = {
    "matvec": lambda x, m: m @ x,
    "sines": lambda x, m: jnp.sin(x) * jnp.cos(x[::-1]),
    "outer": lambda x, m: (jnp.outer(x, x) * m).sum(0),
    "roll": lambda x, m: jnp.roll(x, 1) - x / 2,
    "pad": lambda x, m: x + jnp.pad(x[1:], (0, 1)),
    "update": lambda x, m: x.at[0].add(x[-1]),
    "index": lambda x, m: x + x[(m[0, 0] > 0).astype("i4")],
    "indexed update": lambda x, m: x.at[(m[0] > 0).sum()].set(1),
    "select": lambda x, m: jnp.where(m[0] > 0, x, jnp.tanh(x)),
    "softmax": lambda x, m: jax.nn.softmax(x),
    "jacobian": lambda x, m: jax.jacfwd(lambda y: jnp.cos(y) * jnp.roll(y, 1))(x).sum(1),
    "hessian": lambda x, m: jax.hessian(lambda y: (y * y * jnp.roll(y, 1)).sum())(x) @ m[0],
    "solve": lambda x, m: jnp.linalg.solve(jnp.roll(_positive(m), 1, 0), x),
    "cholesky": lambda x, m: jnp.linalg.cholesky(_positive(m)) @ x,
}


def small_function_of_a_batch(rng):
    batch, n = sizes.size(rng, 300, 32), rng.randint(2, 7)
    names = rng.choices(list(_SMALL_STEPS), k=rng.randint(2, 6))
    axes, out_axis = (rng.choice([0, 0, 1]), rng.choice([0, 0, 2, None])), rng.choice([0, 0, 1])

    def one(x, m):
        return functools.reduce(lambda x, name: _SMALL_STEPS[name](x, m), names, x)

    shapes = [[n], [n, n]]
    for shape, axis in zip(shapes, axes, strict=True):
        if axis is not None:
            shape.insert(axis, batch)
    return Operation(
        f"vmap of {names} over {axes} to {out_axis}",
        jax.vmap(one, axes, out_axis),
        shapes,
        rng.choice(["float32", "float32", "float64"]),
        takes_special_values=not {"solve", "cholesky"} & set(names),
        has_consistent_zeros=False,
    )


def attention_over_a_cache(rng):
    groups, heads, queries = sizes.size(rng, 3), sizes.size(rng, 9), rng.choice([1, 1, 1, 2, 20])
    keys, depth = sizes.size(rng, 1500, 256), rng.choice([16, 48, 64, 20])
    dtype, fill = rng.choice([None, jnp.bfloat16, jnp.float16]), rng.choice([-1e4, -1e30, -jnp.inf])
    begin, end = sorted(rng.choice([0, keys, rng.randrange(keys)]) for _ in "be")
    by_head = rng.randrange(2)

    def fn(q, k, v):
        ends = end - jnp.arange(queries) - by_head * jnp.arange(groups)[:, None, None]
        visible = (begin <= jnp.arange(keys)) & (jnp.arange(keys) < ends[..., None])
        if dtype:
            k, v = lax.optimization_barrier((k.astype(dtype), v.astype(dtype)))
        scores = jnp.einsum("qghd,kgd->ghqk", q, k.astype(q.dtype)) / depth**0.5
        weights = jax.nn.softmax(jnp.where(visible, scores, fill))
        return jnp.einsum("ghqk,kgd->qghd", weights, v.astype(q.dtype))

    shapes = [[queries, groups, heads, depth], *[[keys, groups, depth]] * 2]
    described = f"attention over keys {begin} to {end} of {dtype}, hiding by {fill} and {by_head}"
    return Operation(described, fn, shapes, takes_special_values=False)


def stacked_cache(rng):
    layers, length, width = rng.randint(2, 4), sizes.size(rng, 200, 70), 64
    at, rows = rng.choice([-1, 0, 5, length, 2 * length]), rng.randint(1, 3)
    updates = {
        "dynamic_update_slice": lambda c, x, at: lax.dynamic_update_slice_in_dim(c, x, at, 0),
        "one row": lambda c, x, at: c.at[at].set(x[0]),
        "rows": lambda c, x, at: c.at[at + jnp.arange(rows)].add(x),
    }
    name, loop = rng.choice(list(updates)), rng.choice(["scan", "stack", "at", "fori_loop"])

    def layer(x, cache):
        cache = updates[name](cache, x, lax.optimization_barrier(jnp.int32(at)))
        return x + (x @ cache.T) @ cache / (width * length), cache

    def in_stack(i, state):
        x, cache = layer(state[0], state[1][i])
        return x, state[1].at[i].set(cache)

    def fn(x, stack):
        if loop == "scan":
            return lax.scan(layer, x, stack)
        if loop == "fori_loop":
            return lax.fori_loop(0, layers, in_stack, (x, stack))
        if loop == "at":
            return functools.reduce(lambda state, i: in_stack(i, state), range(layers), (x, stack))
        caches = list(stack)
        for i in range(layers):
            x, caches[i] = layer(x, caches[i])
        return x, jnp.stack(caches)

    shapes = [[rows, width], [layers, length, width]]
    return Operation(f"{loop} over a cache, {name} at {at}", fn, shapes, has_consistent_zeros=False)


def experts(rng):
    count, k, n = rng.randint(2, 6), sizes.size(rng, 130, 64), sizes.size(rng, 130, 64)
    chosen = np.int32([rng.randint(-count - 1, count + 1) for _ in range(rng.randint(1, 3))])
    spellings = {
        "one": lambda x, w, e: x @ w[e[0]],
        "transposed": lambda x, w, e: w.mT[e[0]] @ x.T,
        "free": lambda x, w, e: jnp.einsum("mk,ekn->men", x, w[e]),
        "batch": lambda x, w, e: jnp.einsum("emk,ekn->emn", x * e[:, None, None], w[e]),
        "summed": lambda x, w, e: jnp.einsum("emk,ekn->mn", x * e[:, None, None], w[e]),
        "vmap": lambda x, w, e: jax.vmap(lambda i: x @ w[i])(e),
    }
    name, shapes = rng.choice(list(spellings)), [[sizes.size(rng, 20), k], [count, k, n]]
    return Operation(
        f"experts {chosen}, {name}",
        lambda x, w: spellings[name](x, jnp.asarray(w), lax.optimization_barrier(chosen)),
        shapes,
        has_consistent_zeros=False,
        chance_of_weights=0.8,
    )


def sorts(rng):
    shape = [sizes.size(rng, 3), sizes.size(rng, 3000, 30), sizes.size(rng, 3)]
    dtype = rng.choice(["float32", "float32", "bfloat16", "float16", "int32", "uint32", "int8"])
    descending = rng.random() < 0.5

    def fn(x):
        by_one = [each(x, 1, descending=descending) for each in (jnp.sort, jnp.argsort)]
        return by_one, lax.sort((x > 0, x), 1, num_keys=2)

    return Operation(f"sort, descending {descending}", fn, [shape], dtype)


def tied_embedding(rng):
    words, width = sizes.size(rng, 700, 260), sizes.size(rng, 130, 64)
    numbers, dtype = np.random.default_rng(rng.randrange(100)), rng.choice([jnp.bfloat16, jnp.int8])
    table = (40 * numbers.standard_normal((words, width))).clip(-128, 127).astype(dtype)
    tokens = numbers.integers(-words - 5, words + 5, sizes.size(rng, 9), np.int32)

    def fn(x):
        wide = jnp.asarray(table).astype(x.dtype)
        return (x + wide[lax.optimization_barrier(tokens)]) @ wide.T

    return Operation(f"a tied {table.dtype} embedding of {words}", fn, [[len(tokens), width]])


KINDS = [
    *[small_function_of_a_batch] * 3,
    *[attention_over_a_cache] * 2,
    stacked_cache,
    experts,
    sorts,
    tied_embedding,
]
