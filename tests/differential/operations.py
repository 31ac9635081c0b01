"""Random operations, at least one kind for each routine of the runtime and each HLO rewrite.

A function here works in the type of its operands, so that it can also be run in 64 bits."""

import dataclasses
import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.differential import sizes


@dataclasses.dataclass
class Operation:
    description: str
    fn: Callable
    shapes: list
    dtype: str = "float32"
    # False where it depends on the algorithm which results are NaN, infinite or negative zeros.
    takes_special_values: bool = True
    # XLA's kernel for a vector times a matrix gives -0 only in the columns that fill no vector.
    has_consistent_zeros: bool = True
    # `vmap` makes such a product of it.
    is_inner_product: bool = False
    # How likely its last operand is to be a constant. Such operations may get an epilogue.
    chance_of_weights: float = 0
    # Whether it is always put in a loop.
    is_loop_body: bool = False


def float_type(rng):
    return rng.choices(["float32", "float64", "bfloat16", "float16"], [12, 4, 1, 1])[0]


def einsum(rng, dtype, m, n, k, batch=(), **options):
    """A matmul whose operands have their axes in any order."""
    lengths = dict(zip("abmnk", (*batch, *[1] * (2 - len(batch)), m, n, k), strict=True))
    sides = [[*"ab"[: len(batch)], *names] for names in ("mk", "kn", "mn")]
    if rng.random() < 0.5:  # A vector in place of one row or column.
        sides = [[name for name in side if lengths[name] > 1 or name in "abk"] for side in sides]
    for side in sides:
        if rng.random() < 0.3:
            rng.shuffle(side)
    spec = "{},{}->{}".format(*map("".join, sides))
    shapes = [[lengths[name] for name in side] for side in sides[:2]]
    fn = functools.partial(jnp.einsum, spec, **options)
    is_vector = k > 1 and (m == 1) != (n == 1)
    return Operation(
        f"einsum {spec}",
        fn,
        shapes,
        dtype,
        has_consistent_zeros=not is_vector,
        is_inner_product=k > 1 and m == n == 1,
        chance_of_weights=0.5,
    )


def matmul(rng):
    dtype = rng.choice([float_type(rng), "float32", rng.choice(["int32", "complex64"])])
    m, n, k = sizes.shape(rng, 3, 1e6 if dtype == "complex64" else 2e7)
    if rng.random() < 0.2:
        m, n = sizes.size(rng, 64), sizes.size(rng, 64)
        k = sizes.completing(rng, 8192, m, n)
    return einsum(rng, dtype, m, n, k)


def typed_matmul(dtype, rng):
    return einsum(rng, dtype, *(sizes.size(rng, most, 32) for most in (64, 64, 1024)))


def long_matmul(rng):
    m, n = sizes.size(rng, 7), sizes.size(rng, 20)
    batch = rng.choice([(), (), (2,)])
    dtype = rng.choices(["float32", "float64", "complex64"], [4, 1, 1])[0]
    return einsum(rng, dtype, m, n, sizes.long(rng, (m + n) * math.prod(batch)), batch)


def batched_matmul(rng):
    batch = [sizes.size(rng, 9) for _ in range(rng.choice([1, 2]))]
    m, n = (sizes.size(rng, 65, rng.choice([1, 8])) for _ in "mn")
    k = rng.choice([sizes.size(rng, 800), sizes.completing(rng, 8192, m, n)])
    return einsum(rng, rng.choice(["float32", float_type(rng)]), m, n, k, batch)


def vector_times_matrix(rng):
    layer = einsum(rng, "float32", 1, sizes.size(rng, 34, 2), sizes.size(rng, 3000, 100))
    return dataclasses.replace(layer, chance_of_weights=0.9)


def inner_product(rng):
    batch = rng.choice([(), (sizes.size(rng, 20),)])
    k = rng.choice([sizes.long(rng, 20), sizes.completing(rng, 4096, *batch)])
    return einsum(rng, float_type(rng), 1, 1, k, batch)


def matmul_in_small_loop(rng):
    m, n, k = sizes.size(rng, 7, 2), sizes.size(rng, 18, 2), sizes.size(rng, 200, 31)
    return dataclasses.replace(einsum(rng, "float32", m, n, k), is_loop_body=True)


def int8_matmul(rng):
    m, n = sizes.size(rng, 200), sizes.size(rng, 200)
    k = rng.choice([sizes.size(rng, 2000, 64), sizes.completing(rng, 16384, m, n)])
    return einsum(rng, rng.choice(["int8", "uint8"]), m, n, k, preferred_element_type=jnp.int32)


def convolve(rng, dtype, image, window, channels, filters, groups=1, spread=None, strides=None):
    """With random strides, padding, dilation and order of axes."""
    rank = len(image)
    is_plain = bool(spread) and rng.random() < 0.7
    drawn = [[1 if is_plain else rng.choice([1, 1, 2, 3]) for _ in image] for _ in "sg"]
    strides, gaps = (strides, [1] * rank) if strides else drawn
    spread = spread or [1] * rank
    padding = [rng.choice([(0, 0), (0, 0), (1, 1), (2, 0), (-1, 3)]) for _ in image]
    # So that the window fits.
    image = [
        n + max(0, -(((n - 1) * s + sum(p) - (w - 1) * g) // s))
        for n, s, p, w, g in zip(image, spread, padding, window, gaps, strict=True)
    ]
    spatial = "DHW"[:rank]
    last, first = f"N{spatial}C", f"NC{spatial}"
    layout = rng.choice([(last, spatial + "IO", last)] * 2 + [(first, "OI" + spatial, first)])
    of_image = dict(zip(last, [rng.choice([1, 1, 3]), *image, channels * groups], strict=True))
    of_kernel = dict(zip(spatial + "IO", [*window, channels, filters * groups], strict=True))
    options = (strides, padding, spread, gaps, layout, groups)
    return Operation(
        f"convolution {options}",
        lambda x, w: lax.conv_general_dilated(x, w, *options),
        [[of_image[name] for name in layout[0]], [of_kernel[name] for name in layout[1]]],
        dtype,
        chance_of_weights=0.5,
    )


def small_image(rng):
    rank = rng.choice([1, 2, 2, 3])
    image = [sizes.size(rng, [400, 20, 6][rank - 1], 2) for _ in range(rank)]
    return image, [rng.choice([1, 2, 3, [9, 5, 3][rank - 1]]) for _ in range(rank)]


def convolution(rng):
    dtype = rng.choice([float_type(rng), "float32", "float32", "complex64"])
    channels, filters = sizes.size(rng, 70), sizes.size(rng, 70)
    return convolve(rng, dtype, *small_image(rng), channels, filters, rng.choice([1, 1, 1, 2, 3]))


def convolution_in_64_bits(rng):
    return convolve(rng, "float64", *small_image(rng), sizes.size(rng, 70, 33), sizes.size(rng, 20))


def depthwise_convolution(rng):
    image, window = small_image(rng)
    if rng.random() < 0.3:
        image, window = [5], [sizes.size(rng, 9000, 30)]
    return convolve(rng, "float32", image, window, 1, rng.choice([1, 1, 2]), sizes.size(rng, 40, 2))


def sliding_convolution(rng):
    image, window = (
        [sizes.size(rng, 30, 4) for _ in "hw"],
        [rng.choice([1, 3, 7]), rng.choice([3, 5, 7])],
    )
    strides = [rng.choice([1, 2, 3]), rng.choice([1, 2])]
    return convolve(rng, "float32", image, window, 1, 1, sizes.size(rng, 70, 16), strides=strides)


def winograd_convolution(rng):
    image, channels, filters = (
        [sizes.size(rng, 30, 8) for _ in "hw"],
        *(sizes.size(rng, 150, 16) for _ in "io"),
    )
    layer = convolve(rng, "float32", image, [3, 3], channels, filters, strides=[1, 1])
    return dataclasses.replace(layer, chance_of_weights=1)


def transposed_convolution(rng):
    image, window = small_image(rng)
    spread = [rng.choice([2, 2, 3]) for _ in image]
    channels, filters, groups = sizes.size(rng, 20), sizes.size(rng, 20), rng.choice([1, 1, 1, 2])
    return convolve(rng, "float32", image, window, channels, filters, groups, spread)


def long_convolution(rng):
    channels, filters = rng.choice([1, 1, 3, 9]), rng.choice([1, 2, 5, 17])
    window = sizes.long(rng, 30 * channels * filters)
    return convolve(
        rng, rng.choice(["float32"] * 3 + ["float64"]), [9], [window], channels, filters
    )


def convolution_gradient(rng):
    layer = rng.choice([convolution, depthwise_convolution, transposed_convolution])(rng)
    result = jax.eval_shape(layer.fn, *(jax.ShapeDtypeStruct(s, "f4") for s in layer.shapes))
    return Operation(
        f"gradient of {layer.description}",
        lambda x, w, cotangent: jax.vjp(layer.fn, x, w)[1](cotangent),
        [*layer.shapes, list(result.shape)],
    )


def pool(rng, image, window, initial, reducer):
    image = [n + w for n, w in zip(image, window, strict=True)]
    strides = [rng.choice([1, 2, w]) for w in window]
    options = (
        [1, *window, 1],
        [1, *strides, 1],
        [(0, 0), *[(rng.randrange(2), 0)] * len(image), (0, 0)],
    )
    return Operation(
        f"pooling by {reducer.__name__} {options}",
        lambda x: lax.reduce_window(x, initial, reducer, *options),
        [[rng.choice([1, 2]), *image, sizes.size(rng, 40, 4)]],
    )


def pooling(rng):
    image, window = rng.choice([small_image(rng), ([3], [sizes.size(rng, 600, 30)])])
    return pool(
        rng, image, window, *rng.choice([(0.0, lax.add), (-np.inf, lax.max), (np.inf, lax.min)])
    )


def long_pooling(rng):
    return pool(rng, [3], [sizes.size(rng, 20_000, 500)], 0.0, lax.add)


def pooling_by_tiles(rng):
    shape = [sizes.size(rng, 5), sizes.size(rng, 200, 64), sizes.size(rng, 200, 64)]
    window = [1, sizes.size(rng, 64, 4), sizes.size(rng, 64, 4)]
    if rng.random() < 0.5:
        shape, window = shape[::-1], window[::-1]
    padding = rng.choice(["VALID", "SAME"])
    return Operation(
        f"{padding} pooling by tiles of {window}",
        lambda x: lax.reduce_window(x, 0.0, lax.add, window, window, padding),
        [shape],
        rng.choice(["float32", "float32", "float64"]),
    )


def sum_from_variable(x, axis):
    return lax.reduce(x, lax.optimization_barrier(jnp.zeros((), x.dtype)), lax.add, axis)


def sum_of_squares(x, axis):
    return (x * x).sum(axis)


def count_positive(x, axis):
    return (x > 0).sum(axis, jnp.int32)


REDUCERS = [jnp.sum, jnp.sum, jnp.mean, jnp.max, jnp.min, sum_of_squares, sum_from_variable]


def reduce(rng, reducer, shape):
    axes = tuple(sorted(rng.sample(range(len(shape)), rng.randint(1, len(shape)))))
    dtype = rng.choices(["float32", "float64"], [3, 1])[0]
    return Operation(f"{reducer.__name__} over {axes}", lambda x: reducer(x, axes), [shape], dtype)


def reduction(rng):
    shape = sizes.shape(rng, rng.choice([1, 2, 3, 4]), 1e6)
    shape[0] = max(shape[0], sizes.completing(rng, rng.choice([4096, 50_000]), *shape[1:]))
    return reduce(rng, rng.choice(REDUCERS), shape)


def long_reduction(rng):
    shape = [sizes.size(rng, 9) for _ in range(rng.choice([0, 1, 1, 2]))]
    shape.insert(rng.randint(0, len(shape)), sizes.long(rng, math.prod(shape)))
    return reduce(rng, rng.choice(REDUCERS), shape)


def sum_over_separate_axes(rng):
    shape = [sizes.size(rng, 40, 8), sizes.size(rng, 20, 2), sizes.size(rng, 1000, 256)]
    shape = rng.choice([shape, shape[::-1]])
    return Operation("sum over (0, 2)", lambda x: x.sum((0, 2)), [shape])


def sum_of_sums(rng):
    shape = [sizes.size(rng, 15, 8) for _ in range(4)]
    axes = [rng.randrange(rank) for rank in range(4, rng.randrange(3), -1)]
    return Operation(
        f"sums over {axes} in turn", lambda x: functools.reduce(jnp.sum, axes, x), [shape]
    )


def pairwise_products(x, y):
    return x[:, None] * y


def pairwise_distances(x, y):
    return ((jnp.stack([x, x / 2], 1)[:, None] - jnp.stack([y, -y], 1)) ** 2).sum(-1)


def masked_pairwise_sums(x, y):
    row, column = (lax.broadcasted_iota(jnp.int32, (len(y), len(x)), axis) for axis in (0, 1))
    return jnp.where(row <= column, y[:, None] + x, 0).T


def reduction_over_broadcast(rng):
    pairs = rng.choice([pairwise_products, pairwise_distances, masked_pairwise_sums])
    rows = sizes.size(rng, 300_000)
    columns = sizes.completing(rng, rng.choice([1 << 20, 3 << 20, 5 << 20]), rows)
    reducers = rng.sample([*REDUCERS, count_positive], rng.choice([1, 2]))
    axes = [rng.choice([(0,), (1,), (0, 1)]) for _ in reducers]

    def fn(x, y):
        shared = pairs(x, y)
        return [reducer(shared, axis) for reducer, axis in zip(reducers, axes, strict=True)]

    names = ", ".join(reducer.__name__ for reducer in reducers)
    dtype = rng.choices(["float32", "float64"], [3, 1])[0]
    return Operation(f"{names} over {axes} of {pairs.__name__}", fn, [[rows], [columns]], dtype)


def layers(rng):
    """Square ones, among which XLA reuses buffers."""
    rows, width = sizes.size(rng, 200), sizes.size(rng, 200)
    options = ["bias", "relu", "residual", "shared"]
    plan = [[step for step in options if rng.random() < 0.5] for _ in range(rng.randint(2, 5))]

    def fn(x, bias, w):
        shared = []
        for steps in plan:
            y = x @ (w / width)
            shared += [y] * ("shared" in steps)
            y = y + bias if "bias" in steps else y
            y = jax.nn.relu(y) if "relu" in steps else y
            x = x + y if "residual" in steps else y
        return x, shared

    return Operation(
        f"layers {plan}",
        fn,
        [[rows, width], [width], [width, width]],
        has_consistent_zeros=rows > 1,
        chance_of_weights=0.5,
    )


def dominant(a):
    """A well-conditioned matrix, whose pivots are its diagonal."""
    return a / max(a.shape[-2:]) + 3 * jnp.eye(*a.shape[-2:], dtype=a.dtype)


def cholesky(a, b):
    return jnp.linalg.cholesky(dominant(a))


def lu_and_solve(a, b):
    return lax.linalg.lu(dominant(b)[..., ::-1, :])[:2], jnp.linalg.solve(dominant(a)[::-1], b)


def triangular_solves(a, b):
    solve = functools.partial(lax.linalg.triangular_solve, dominant(a))
    return solve(b, left_side=True, lower=True), solve(b.T, transpose_a=True, conjugate_a=True)


def tridiagonal_solve(a, b):
    lower, upper = a[0].at[0].set(0) / 4, a[-1].at[-1].set(0) / 4
    return lax.linalg.tridiagonal_solve(lower, abs(a[:, 0]).astype(a.dtype) + 3, upper, b)


def inexact_type(rng):
    return rng.choices(["float32", "float64", "complex64", "complex128"], [5, 1, 1, 1])[0]


def factorization(routine, rng):
    n = sizes.size(rng, 520)
    shapes = [[n, n], [n, sizes.size(rng, 40)]]
    return Operation(routine.__name__, routine, shapes, inexact_type(rng), False)


def qr(rng):
    n = sizes.size(rng, 130)
    m = rng.choice([sizes.size(rng, 400), sizes.long(rng, 4 * n) if n < 10 else n])

    def fn(a):
        return tuple(jnp.linalg.qr(a + 3 * max(m, n) ** 0.5 * jnp.eye(m, n, dtype=a.dtype)))

    return Operation("qr", fn, [[m, n]], inexact_type(rng), False)


def fourier_transforms(rng):
    shape = [n + 1 for n in sizes.shape(rng, rng.choice([1, 2, 3]), 3000)]
    if rng.random() < 0.4:  # Primes on both sides of the largest radix, and their multiples.
        shape[rng.randrange(len(shape))] = rng.choice([59, 61, 67, 122, 134, 257, 2053])
        shape = [n if math.prod(shape) < 200_000 or n == max(shape) else 2 for n in shape]

    def fn(x):
        z = lax.complex(x, x[::-1])
        return jnp.fft.fftn(z), jnp.fft.ifft(z), jnp.fft.rfftn(x), jnp.fft.irfft(z)

    return Operation("fft", fn, [shape], rng.choice(["float32", "float64"]), False)


def sorts(rng):
    shape = sizes.shape(rng, 2, 20_000)
    axis, k = rng.randrange(2), sizes.size(rng, shape[1])

    def fn(x):
        return jnp.sort(x, axis), jnp.argsort(x, axis).astype(jnp.int32), tuple(lax.top_k(x, k))

    return Operation(f"sort along {axis}, and top {k}", fn, [shape])


def transposes(rng):
    """XLA leaves a change of layout to the runtime only for a type that it has no kernel for."""
    shape = [n + 1 for n in sizes.shape(rng, rng.choice([2, 3]), 20_000)]
    order = rng.sample(range(len(shape)), len(shape))
    return Operation(
        f"transpose {order}", lambda x: (x.T, x.transpose(order)), [shape], "float8_e4m3fn"
    )


KINDS = [
    matmul,
    *(functools.partial(typed_matmul, dtype) for dtype in ("float32", "int32", "complex128")),
    long_matmul,
    batched_matmul,
    vector_times_matrix,
    inner_product,
    matmul_in_small_loop,
    int8_matmul,
    convolution,
    convolution_in_64_bits,
    depthwise_convolution,
    sliding_convolution,
    winograd_convolution,
    transposed_convolution,
    long_convolution,
    convolution_gradient,
    pooling,
    long_pooling,
    pooling_by_tiles,
    reduction,
    long_reduction,
    sum_over_separate_axes,
    sum_of_sums,
    reduction_over_broadcast,
    layers,
    *(
        functools.partial(factorization, routine)
        for routine in (cholesky, lu_and_solve, triangular_solves, tridiagonal_solve)
    ),
    qr,
    fourier_transforms,
    sorts,
    transposes,
]
