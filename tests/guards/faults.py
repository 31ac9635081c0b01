"""Inputs that the pinned XLA gets wrong, each with its right value, by the guard against it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


@dataclasses.dataclass
class Fault:
    guard: str
    name: str
    fn: Callable
    operands: list
    expected: Any
    tolerance: float = 1e-6

    def call(self, operands):
        return self.fn(*operands)

    def __str__(self):
        return f"{self.guard}-{self.name}"


def count_trips(first, goes_on, step, state=()):
    def body(carried):
        i, trips, x = carried
        return i + step, trips + 1, [each * 1.5 for each in x]

    _, trips, x = lax.while_loop(lambda c: goes_on(c[0]), body, (first, jnp.int32(0), list(state)))
    return trips, x


def scatter_add(x, indices, updates, axes):
    numbers = lax.ScatterDimensionNumbers((), tuple(range(x.ndim)), axes)
    return lax.scatter_add(x, indices, updates, numbers)


def edit_part(x, at, inner):
    part = lax.dynamic_slice(x, [at], [3])
    return lax.dynamic_update_slice(x, lax.dynamic_update_slice(part, -x[:1] - 1, [inner]), [at])


def window_sum(x, window, padding, strides=None, **options):
    return lax.reduce_window(x, 0.0, lax.add, window, strides or [1] * x.ndim, padding, **options)


def convolve(x, padding):
    """With the identity, along the second axis."""
    identity = jnp.eye(x.shape[-1])[None]
    return lax.conv_general_dilated(x, identity, [1], [padding], None, None, ("NWC", "WIO", "NWC"))


def with_nan(shape):
    x = np.linspace(-1, 1, np.prod(shape), dtype="f4").reshape(shape)
    x.flat[70] = np.nan
    return x


def with_holes(x):
    spread = np.zeros((len(x), 2 * x.shape[1] - 1), x.dtype)
    spread[:, ::2] = x
    return spread


f32, i32 = np.float32, np.int32
FOUR, SIX, LONG = f32([1, 2, 3, 4]), np.arange(6, dtype="f4"), np.arange(1, 141, dtype="f4")
SQUARE = np.arange(96 * 96, dtype="f4").reshape(96, 96)
SIGNAL = np.arange(1, 97, dtype="f4").reshape(2, 6, 8)
TENTHS = np.full(1_000_000, 0.1, "f4")

FAULTS = [
    Fault("in_place", "history", lambda x: x.at[1:].set(x[:-1])[None], [FOUR], f32([[1, 1, 2, 3]])),
    Fault(
        "in_place",
        "cumsum",
        lambda x: jnp.cumsum(x.at[1:].set(2 * x[:-1])),
        [FOUR],
        f32([1, 3, 7, 13]),
    ),
    Fault(
        "in_place",
        "rows",
        lambda x: (x + 1).at[1:].set((x + 1)[:-1])[None],
        [SQUARE],
        SQUARE[None, [0, *range(95)]] + 1,
    ),
    Fault(
        "in_place",
        "starts that are inputs",
        lambda x, at, to: lax.dynamic_update_slice(x, lax.dynamic_slice(x, [at], [3]), [to])[None],
        [SIX, i32(1), i32(2)],
        f32([[0, 1, 1, 2, 3, 5]]),
    ),
    Fault(
        "clamp_starts",
        "slice of a roll",
        lambda x, by, at: lax.dynamic_slice_in_dim(jnp.roll(x, by), at, 3),
        [SIX, i32(2), i32(9)],
        f32([1, 2, 3]),
    ),
    Fault(
        "clamp_starts",
        "update of a slice",
        edit_part,
        [SIX, np.uint32(9), np.uint32(1)],
        f32([0, 1, 2, 3, -1, 5]),
    ),
    Fault(
        "clamp_starts",
        "gather from a roll",
        lambda x, by, at: jnp.roll(x, by).at[at].get(mode="clip"),
        [SIX, i32(2), i32([9])],
        f32([3]),
    ),
    Fault(
        "clamp_starts",
        "scatter into a roll",
        lambda x, by, at: jnp.roll(x, by).at[at].set(50),
        [SIX, i32(2), i32(7)],
        f32([4, 5, 0, 1, 2, 3]),
    ),
    Fault(
        "slice_off_negative_padding",
        "window of a crop",
        lambda x: window_sum(lax.pad(x, 0.0, [(0, 0, 1), (-1, 0, 0)]), (1, 2), [(0, 0), (1, 0)]),
        [f32([[100, 1, 2]])],
        f32([[1, 3]]),
    ),
    Fault(
        "slice_off_negative_padding",
        "convolution",
        lambda x: convolve(x, (-2, 1)),
        [SIGNAL],
        np.pad(SIGNAL[:, 2:], [(0, 0), (0, 1), (0, 0)]),
    ),
    Fault(
        "slice_off_negative_padding",
        "gradient of a convolution",
        lambda x, y: jax.vjp(lambda x: convolve(x, (2, -1)), x)[1](y)[0],
        [SIGNAL, np.pad(SIGNAL, [(0, 0), (1, 0), (0, 0)])],
        np.pad(SIGNAL[:, 1:], [(0, 0), (0, 1), (0, 0)]),
    ),
    Fault(
        "slice_off_negative_padding",
        "window of one element",
        lambda x: window_sum(x, (1, 1), [(-1, 0), (0, 0)]),
        [SIX.reshape(3, 2)],
        SIX.reshape(3, 2)[1:],
    ),
    Fault(
        "hide_operand_of_long_window",
        "padded window of a pad",
        lambda x: window_sum(jnp.pad(x, [(0, 0), (1, 1)]), (1, 2), [(0, 0), (1, 1)]),
        [f32([[7], [8]])],
        f32([[0, 7, 7, 0], [0, 8, 8, 0]]),
    ),
    Fault(
        "hide_irregular_trip_count",
        "one trip",
        lambda x: count_trips(i32(0), lambda i: i < 1, 2, [x]),
        [FOUR],
        (i32(1), [FOUR * 1.5]),
    ),
    Fault(
        "hide_irregular_trip_count",
        "no trip",
        lambda x: count_trips(i32(1), lambda i: i <= 0, 2, [x]),
        [FOUR],
        (i32(0), [FOUR]),
    ),
    Fault(
        "hide_irregular_trip_count",
        "from below zero",
        lambda x: count_trips(i32(-7), lambda i: i < 8, 2, [x]),
        [np.ones(4096, "f4")],
        (i32(8), [np.full(4096, 1.5**8, "f4")]),
    ),
    Fault(
        "hide_irregular_trip_count",
        "wrapping counter",
        lambda x: count_trips(np.uint8(250), lambda i: i > 5, np.uint8(2), [x]),
        [FOUR],
        (i32(3), [FOUR * 1.5**3]),
    ),
    Fault("signed_indices", "constant u8", lambda x: x[jnp.uint8(130)], [LONG], f32(131)),
    Fault(
        "signed_indices",
        "gather",
        lambda x: lax.gather(
            x, np.uint8([130]), lax.GatherDimensionNumbers((), (0,), (0,)), (1,), mode="clip"
        ),
        [LONG],
        f32(131),
    ),
    Fault(
        "widen_indices",
        "scatter",
        lambda x, at: scatter_add(x, at, jnp.ones(1), (0,)),
        [np.zeros(300, "f4"), np.uint8([[100]])],
        np.eye(300, dtype="f4")[100],
    ),
    Fault(
        "index_every_update",
        "scalar",
        lambda x, updates: scatter_add(x, np.zeros((2, 0), "i4"), updates, ()),
        [f32(100), f32([1, 10])],
        f32(111),
    ),
    Fault(
        "keep_from_ynn",
        "sum of a broadcast",
        # The race does not go wrong every time.
        lambda x: lax.map(lambda v: jnp.broadcast_to(v, (2, 1024, 1024)).sum(), x),
        [np.ones((100, 1024, 1), "f4")],
        np.full(100, 2**21, "f4"),
    ),
    Fault(
        "keep_from_ynn",
        "dilated window",
        lambda x: window_sum(x, (2, 1), "VALID", (2, 1), base_dilation=(1, 2)),
        [SQUARE],
        with_holes(SQUARE[::2] + SQUARE[1::2]),
    ),
    Fault(
        "keep_from_ynn",
        "window of a pad with holes",
        lambda x: window_sum(lax.pad(x, 0.0, [(0, 0, 0), (0, 0, 1)]), (2, 1), "VALID", (2, 1)),
        [SQUARE],
        with_holes(SQUARE[::2] + SQUARE[1::2]),
    ),
    Fault(
        "keep_from_ynn",
        "padding across the window",
        lambda x: window_sum(x, (2, 1, 1), [(0, 0), (0, 3), (0, 0)], (2, 1, 1)),
        [SQUARE[:, None]],
        np.pad((SQUARE[::2] + SQUARE[1::2])[:, None], [(0, 0), (0, 3), (0, 0)]),
    ),
    Fault(
        "keep_from_ynn",
        "a pad across the window",
        lambda x: window_sum(jnp.pad(x, [(0, 0), (0, 3), (0, 0)]), (2, 1, 1), "VALID", (2, 1, 1)),
        [SQUARE[:, None]],
        np.pad((SQUARE[::2] + SQUARE[1::2])[:, None], [(0, 0), (0, 3), (0, 0)]),
    ),
    Fault(
        "restore_nan",
        "max and min",
        lambda x: (x.max(), x.min(), x.max(1), x.min(0)),
        [x := with_nan((64, 128))],
        (x.max(), x.min(), x.max(1), x.min(0)),
    ),
    Fault(
        "restore_nan",
        "pooling",
        lambda x: lax.reduce_window(x, -np.inf, lax.max, (2, 2), (2, 2), "VALID"),
        [x],
        x.reshape(32, 2, 64, 2).max((1, 3)),
    ),
    Fault(
        "keep_comparison_with_zero",
        "NaN",
        lambda x: (jnp.abs(x) >= 0, x * x >= 0, 0 <= jnp.exp(x)),  # noqa: SIM300
        [f32([np.nan, -2, 0])],
        (np.array([False, True, True]),) * 3,
    ),
    Fault(
        "long_matvec_to_sum",
        "tenths",
        lambda a, x: (a @ x, x @ a.T.copy()),
        [np.ones((3, len(TENTHS)), "f4"), TENTHS],
        (np.full(3, 100_000, "f4"),) * 2,
        tolerance=1e-5,
    ),
    Fault(
        "long_matvec_to_sum",
        "batched",
        lambda a, x: jnp.einsum("kmb,bk->bm", a, x),
        [
            np.arange(6, dtype="f4").reshape(3, 2) * np.ones((250_000, 1, 1), "f4"),
            TENTHS[:500_000].reshape(2, -1) * f32([[1], [2]]),
        ],
        f32([[0, 2, 4], [2, 6, 10]]) * 25_000,
        tolerance=1e-5,
    ),
    Fault(
        "keep_ties_in_order",
        "approx_max_k",
        lambda x: lax.approx_max_k(x.astype(jnp.bfloat16), 3)[1],
        [np.tile(SIX, 100)],
        i32([5, 11, 17]),
    ),
    Fault(
        "separate_initial_value",
        "window",
        lambda x: lax.reduce_window(x, 5.0, lax.add, (140,), (1,), [(139, 0)])[-1],
        [LONG],
        f32(9875),
    ),
    Fault(
        "separate_initial_value",
        "reduce",
        lambda x: lax.reduce(x, f32(5), lax.add, (0,)),
        [LONG[:100]],
        f32(5055),
    ),
    Fault(
        "separate_initial_value",
        "concatenation",
        lambda x, y: lax.reduce(jnp.concatenate([x, y]), f32(5), lax.add, (0,)),
        [FOUR, SIX],
        f32(30),
    ),
]
