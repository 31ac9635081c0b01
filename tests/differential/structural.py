"""Chains of slices, updates, pads, gathers, scatters, windows and loops, with a NumPy model.

XLA's faults here lie in how it merges neighbouring steps, so the chains are short and the arrays
are mostly small. Their elements are whole numbers, which keeps the results exact."""

import math
import operator
import random

import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.differential import numpy_models as models
from tests.differential.modelled import Modelled, ModelledProgram, random_target
from tests.differential.numpy_models import along, clamped, updated

_CHAINS, _MOST_ELEMENTS = 6, 60_000
_INDEX_TYPES = ["i4", "i4", "i4", "u4", "u1", "i1", "i2", "u2"]


class Chain:
    """What the steps so far make. A step returns its description, its function and its model.

    Both take the array, and the list of the program's inputs."""

    def __init__(self, rng):
        self.rng, self.dtype = rng, np.dtype(rng.choice(["f4", "f4", "i4"]))
        sizes = rng.choice([range(1, 8)] * 5 + [(1, 2, 130, 140, 300), (1, 64, 96)])
        self.shape = [rng.choice(sizes) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
        while math.prod(self.shape) > _MOST_ELEMENTS:
            self.shape.pop()
        shape, has_nan = tuple(self.shape), self.dtype.kind == "f" and rng.random() < 0.15

        def draw(numbers):
            x = numbers.integers(-99, 100, shape).astype(self.dtype)
            return updated(x, tuple(numbers.integers(shape)), np.nan) if has_nan else x

        self.draws, self.has_nan = [draw], has_nan
        self.description = f"{self.dtype}{list(shape)}{' with a NaN' * has_nan}"

    def axis(self):
        axis = self.rng.randrange(len(self.shape))
        return axis, self.shape[axis]

    def index(self, length, shape=(), dtype=None):
        """A constant or an input, which can be out of range. It is a function of the inputs."""
        dtype = np.dtype(dtype or self.rng.choice(_INDEX_TYPES))
        limits = np.iinfo(dtype)

        def draw(numbers):
            values = numbers.integers(-3, length + 4, shape)
            values = np.where(numbers.random(shape) < 0.1, limits.max, values)
            return np.clip(values, limits.min, limits.max).astype(dtype)

        if self.rng.random() < 0.3:
            constant = draw(np.random.default_rng(self.rng.randrange(1000)))
            return Named(f"{dtype}({constant.tolist()})", lambda _: constant)
        self.draws.append(draw)
        return Named(f"{dtype}{list(shape)}", operator.itemgetter(len(self.draws) - 1))


class Named:
    def __init__(self, name, fn):
        self._name, self._fn = name, fn

    def __call__(self, *arguments):
        return self._fn(*arguments)

    def __repr__(self):
        return self._name


def in_both(description, fn):
    """For a step that NumPy spells as jax.numpy does."""
    return description, lambda x, _: fn(jnp, x), lambda x, _: fn(np, x)


def strided_slice(chain):
    (axis, n), rng = chain.axis(), chain.rng
    start = rng.randrange(n)
    part = slice(start, rng.randint(start + 1, n), rng.choice([1, 1, 2, 3]))
    return in_both(f"{part} of axis {axis}", lambda _, x: x[along(axis, part)])


def rearrangement(chain):
    (axis, _), rng = chain.axis(), chain.rng
    order = rng.sample(range(len(chain.shape)), len(chain.shape))
    choices = {
        f"new axis {axis}": lambda xp, x: xp.expand_dims(x, axis),
        "new first axis": lambda xp, x: x[None],
        "flatten": lambda xp, x: x.reshape(-1),
        f"transpose {order}": lambda xp, x: x.transpose(order),
        f"flip {axis}": lambda xp, x: xp.flip(x, axis),
        "broadcast": lambda xp, x: xp.broadcast_to(x, (2, *x.shape)),
        f"concatenate along {axis}": lambda xp, x: xp.concatenate([x, x + 1], axis),
        f"append zeros along {axis}": lambda xp, x: xp.concatenate([x, xp.zeros_like(x)], axis),
    }
    return in_both(*rng.choice(list(choices.items())))


def elementwise(chain):
    choices = {
        "2 * x + 1": lambda xp, x: 2 * x + 1,
        "x * 1": lambda xp, x: x * 1,
        "clip": lambda xp, x: xp.clip(x, -50, 50),
        "abs(x) >= 0": lambda xp, x: xp.where(abs(x) >= 0, x, 7).astype(x.dtype),
    }
    return in_both(*chain.rng.choice(list(choices.items())))


def shift(chain):
    (axis, n), factor = chain.axis(), chain.rng.choice([1, 2])
    size = chain.rng.randint(max(n - 2, 1), n)
    source, target = (
        along(axis, slice(start, start + size))
        for start in (chain.rng.randint(0, n - size) for _ in "st")
    )
    return (
        f"x.at[{target[-1]} of axis {axis}].set({factor} * x[{source[-1]}])",
        lambda x, _: x.at[target].set(factor * x[source]),
        lambda x, _: updated(x, target, factor * x[source]),
    )


def _starts(x, axis, start):
    # JAX refuses a negative start that is a NumPy value.
    start = jnp.asarray(start) + jnp.zeros((), start.dtype)
    return [start if each == axis else np.zeros((), start.dtype) for each in range(x.ndim)]


def _slice_at(x, axis, start, size):
    sizes = [size if each == axis else n for each, n in enumerate(x.shape)]
    return lax.dynamic_slice(x, _starts(x, axis, start), sizes, allow_negative_indices=False)


def _update_at(x, axis, start, values):
    starts = _starts(x, axis, start)
    return lax.dynamic_update_slice(x, values, starts, allow_negative_indices=False)


def dynamic_slice(chain):
    axis, n = chain.axis()
    size, at = chain.rng.randint(1, min(n, 8)), chain.index(n)
    return (
        f"dynamic_slice of {size} along {axis} at {at}",
        lambda x, inputs: _slice_at(x, axis, at(inputs), size),
        lambda x, inputs: x[along(axis, clamped(at(inputs), size, n))],
    )


def dynamic_update(chain):
    axis, n = chain.axis()
    size, source = chain.rng.randint(1, n), chain.index(n)
    target = chain.rng.choice([source, chain.index(n), chain.index(n)])

    def model(x, inputs):
        read, written = (along(axis, clamped(at(inputs), size, n)) for at in (source, target))
        return updated(x, written, x[read] + 1)

    return (
        f"move {size} along {axis} from {source} to {target}",
        lambda x, inputs: _update_at(
            x, axis, target(inputs), _slice_at(x, axis, source(inputs), size) + 1
        ),
        model,
    )


def nested_update(chain):
    axis, n = chain.axis()
    size, outer, inner = chain.rng.randint(1, n), chain.index(n), chain.index(n)

    def fn(x, inputs):
        part = _slice_at(x, axis, outer(inputs), size)
        part = _update_at(part, axis, inner(inputs), -x[along(axis, slice(1))])
        return _update_at(x, axis, outer(inputs), part)

    def model(x, inputs):
        start = clamped(outer(inputs), size, n).start + clamped(inner(inputs), 1, size).start
        return updated(x, along(axis, slice(start, start + 1)), -x[along(axis, slice(1))])

    return f"update at {inner} in a slice of {size} along {axis} at {outer}", fn, model


def roll(chain):
    axis, n = chain.axis()
    by = chain.index(n, dtype="i2")
    return (
        f"roll along {axis} by {by}",
        lambda x, inputs: jnp.roll(x, by(inputs).astype("i4"), axis),
        lambda x, inputs: np.roll(x, int(by(inputs)), axis),
    )


def _padding(rng, length):
    """At least one position remains of those that there were."""
    low = rng.choice([0, 0, 1, 2, -min(1, length - 1), -min(2, length - 1)])
    return low, rng.choice([0, 0, 1, low if low > 0 else 3, -min(1, length + min(low, 0) - 1)])


def pad(chain):
    rng, value = chain.rng, chain.dtype.type(chain.rng.choice([0, 0, 0, 5]))
    holes = [rng.choice([0, 0, 0, 1, 2]) for _ in chain.shape]
    config = [(*_padding(rng, n + (n - 1) * h), h) for n, h in zip(chain.shape, holes, strict=True)]
    return (
        f"pad with {value} by {config}",
        lambda x, _: lax.pad(x, value, config),
        lambda x, _: models.padded(x, value, config),
    )


def _window_axis(rng, n):
    """Its size, stride, padding, the spread of the input and the gaps in the window."""
    spread, gap = (rng.choice([1, 1, 1, 1, 2]) for _ in "sg")
    padding = _padding(rng, (n - 1) * spread + 1)
    size = rng.randint(1, min(((n - 1) * spread + sum(padding)) // gap + 1, 3))
    return size, rng.choice([1, 1, size, 2]), padding, spread, gap


def reduce_window(chain):
    options = list(zip(*(_window_axis(chain.rng, n) for n in chain.shape), strict=True))
    least = -np.inf if chain.dtype.kind == "f" else np.iinfo(chain.dtype).min
    initial, reducer, reduce = chain.rng.choice([(0, lax.add, np.sum), (least, lax.max, np.max)])
    initial, axes = chain.dtype.type(initial), tuple(range(-len(chain.shape), 0))
    return (
        f"reduce_window by {reducer.__name__} {options}",
        lambda x, _: lax.reduce_window(x, initial, reducer, *options),
        lambda x, _: reduce(models.windows(x, initial, *options), axes).astype(x.dtype),
    )


def convolution(chain):
    """Along the last axis but one, with the last as the channels."""
    if len(chain.shape) < 2 or chain.has_nan:
        return elementwise(chain)
    *batch, n, channels = chain.shape
    size, stride, padding, spread, gap = options = _window_axis(chain.rng, n)
    numbers = np.random.default_rng(chain.rng.randrange(1000))
    kernel = numbers.integers(-1, 2, (size, channels, 2)).astype(chain.dtype)

    def fn(x, _):
        x, layout = jnp.clip(x, -99, 99).reshape(-1, n, channels), ("NWC", "WIO", "NWC")
        y = lax.conv_general_dilated(x, kernel, [stride], [padding], [spread], [gap], layout)
        return y.reshape(*batch, -1, 2)

    def model(x, _):
        around = ((1, 1, (0, 0), 1, 1), options, (1, 1, (0, 0), 1, 1))
        x = np.clip(x, -99, 99).reshape(-1, n, channels)
        patches = models.windows(x, 0, *zip(*around, strict=True))[:, :, :, 0, :, 0]
        return np.einsum("nwit,tio->nwo", patches, kernel).reshape(*batch, -1, 2)

    return f"convolution {options}", fn, model


def reduction(chain):
    (axis, _), start = chain.axis(), chain.dtype.type(5)
    if chain.rng.random() < 0.3:
        return (
            f"sum along {axis} from 5",
            lambda x, _: jnp.expand_dims(lax.reduce(x, start, lax.add, [axis]), axis),
            lambda x, _: x.sum(axis, x.dtype, keepdims=True) + start,
        )
    choices = {
        f"cumsum along {axis}": lambda xp, x: xp.cumsum(x, axis, x.dtype),
        f"sum along {axis}": lambda xp, x: x.sum(axis, x.dtype, keepdims=True),
        f"max along {axis}": lambda xp, x: x.max(axis, keepdims=True),
    }
    return in_both(*chain.rng.choice(list(choices.items())))


def long_sum(chain):
    """It adds a number to the array, from a sum that is large whatever the array's shape."""
    if chain.rng.random() < 0.5:
        chain.draws.append(lambda _: np.full(500_000, 0.1, "f4"))
        description, scale = "matvec of 500,000 tenths", 50_000

        def total(terms):
            return (terms @ jnp.stack([terms > 0] * 2, 1).astype("f4").at[0, 0].add(0))[1]
    else:
        chain.draws.append(lambda _: np.ones((1024, 1), "f4"))
        description, scale = "sum of a large broadcast", 2**21

        def total(terms):
            return jnp.broadcast_to(terms, (2, 1024, 1024)).sum()

    terms = operator.itemgetter(len(chain.draws) - 1)
    return (
        description,
        lambda x, inputs: x + jnp.round(total(terms(inputs)) / scale * 5000).astype(x.dtype),
        lambda x, _: x + 5000,
    )


def gather(chain):
    axis, n = chain.axis()
    at = chain.index(n, (chain.rng.choice([1, 1, 3]), 1))
    others = tuple(each for each in range(len(chain.shape)) if each != axis)
    numbers = lax.GatherDimensionNumbers(others, (axis,), (axis,))
    sizes = [1 if each == axis else size for each, size in enumerate(chain.shape)]
    return (
        f"gather along {axis} at {at}",
        lambda x, inputs: lax.gather(x, at(inputs), numbers, sizes, mode="clip"),
        lambda x, inputs: x.take(np.clip(at(inputs)[:, 0].astype("i8"), 0, n - 1), axis),
    )


def scatter(chain):
    (axis, n), count = chain.axis(), chain.rng.choice([1, 1, 3])
    at, rows = chain.index(n, (count, 1)), np.arange(count)[::-1] % n
    others = tuple(each for each in range(len(chain.shape)) if each != axis)
    numbers = lax.ScatterDimensionNumbers(others, (axis,), (axis,))
    # Which of several updates of one element is set last is not specified.
    is_set = count == 1 and chain.rng.random() < 0.5

    def fn(x, inputs):
        apply = lax.scatter if is_set else lax.scatter_add
        return apply(x, at(inputs), x[along(axis, rows)] + 1, numbers, mode="drop")

    def model(x, inputs):
        result = x.copy()
        for row, index in zip(rows, map(int, at(inputs)[:, 0]), strict=True):
            if 0 <= index < n:
                place = along(axis, index)
                result[place] = x[along(axis, row)] + 1 + (0 if is_set else result[place])
        return result

    return f"scatter{'' if is_set else '_add'} along {axis} at {at}", fn, model


def scatter_without_indices(chain):
    numbers = lax.ScatterDimensionNumbers(tuple(range(1, len(chain.shape) + 1)), (), ())
    return (
        "scatter_add of x and 1 with empty indices",
        lambda x, _: lax.scatter_add(x, np.zeros((2, 0), "i4"), jnp.stack([x, x * 0 + 1]), numbers),
        lambda x, _: 2 * x + 1,
    )


def loop(chain):
    rng, (axis, _) = chain.rng, chain.axis()
    compare = rng.choice(
        [operator.lt, operator.lt, operator.le, operator.gt, operator.ge, operator.ne]
    )
    dtype, counters = np.dtype(rng.choice(["i4", "i4", "u1", "i1", "u4"])), None
    while counters is None or len(counters) > 12:
        middle = rng.choice([0, 0, 125, 250])
        first, bound = (np.int64(rng.randint(-8, 8) + rng.choice([0, middle])) for _ in "fb")
        first, bound, step = np.array([first, bound, rng.choice([1, 2, 2, 3, 5, -1, -2])]).astype(
            dtype
        )
        counters = list((first + np.arange(14).astype(dtype) * step).astype(dtype))
        counters = counters[
            : next((k for k, i in enumerate(counters) if not compare(i, bound)), 14)
        ]
    is_rolled = rng.random() < 0.5

    def body(xp, i, x):
        return (xp.roll(x, 1, axis) if is_rolled else x) + (i % 7).astype(x.dtype) + 1

    def fn(x, _):
        goes_on, advance = (lambda c: compare(c[0], bound)), lambda c: (c[0] + step, body(jnp, *c))
        last, x = lax.while_loop(goes_on, advance, (first, x))
        return x + (last % 7).astype(x.dtype)

    def model(x, _):
        for i in counters:
            x = body(np, i, x)
        return x + ((counters[-1] + step if counters else first) % 7).astype(x.dtype)

    return f"loop from {dtype}({first}) by {step} while {compare.__name__} {bound}", fn, model


def recurrence(chain):
    """A loop whose every trip reads what the one before has written."""
    axis, n = chain.axis()
    size = chain.rng.randint(1, min(n, 3))

    def fn(x, _):
        def body(i, x):
            return _update_at(x, axis, i, _slice_at(x, axis, i - 1, size) + 1)

        return lax.fori_loop(jnp.int32(0), jnp.int32(min(n, 9)), body, x)

    def model(x, _):
        for i in range(min(n, 9)):
            read, written = (along(axis, clamped(start, size, n)) for start in (i - 1, i))
            x = updated(x, written, x[read] + 1)
        return x

    return f"recurrence of {size} along {axis}", fn, model


# How often each comes.
STEPS = {
    **dict.fromkeys([dynamic_slice, pad, rearrangement, reduce_window, shift], 8),
    **dict.fromkeys([dynamic_update, gather, loop, reduction, roll, scatter], 5),
    **dict.fromkeys([convolution, elementwise, nested_update, recurrence, strided_slice], 3),
    **dict.fromkeys([long_sum, scatter_without_indices], 0.5),
}


def random_chain(rng):
    chain, steps = Chain(rng), []
    numbers = np.random.default_rng(0)
    x = chain.draws[0](numbers)
    for make in rng.choices(list(STEPS), list(STEPS.values()), k=rng.randint(2, 4)):
        if x.size > _MOST_ELEMENTS or x.ndim > 4:
            break
        steps.append(make(chain))
        with np.errstate(all="ignore"):
            x = steps[-1][2](x, [draw(numbers) for draw in chain.draws])
        chain.shape = list(x.shape)

    def run(side, inputs):
        x = inputs[0]
        for step in steps:
            x = step[side](x, inputs)
        return x

    return Modelled(
        "; ".join([chain.description, *(step[0] for step in steps)]),
        lambda inputs: run(1, inputs),
        lambda inputs: run(2, inputs),
        lambda numbers: [draw(numbers) for draw in chain.draws],
    )


def program(seed):
    rng = random.Random(seed)
    return ModelledProgram(seed, [random_chain(rng) for _ in range(_CHAINS)], random_target(rng))
