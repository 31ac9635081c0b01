"""Functions that look like one of our fast paths, in spellings that a matcher could misread."""

import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.differential import numpy_models as models
from tests.differential import sizes
from tests.differential.modelled import Modelled, ModelledProgram, random_target


def whole(*shapes, dtype="f4"):
    """Small whole numbers, which make every sum exact."""
    return lambda numbers: [numbers.integers(-3, 4, shape).astype(dtype) for shape in shapes]


def normal(*shapes):
    return lambda numbers: [numbers.standard_normal(shape, np.float32) for shape in shapes]


def wide(arrays):
    return [array.astype("f8") for array in arrays]


def matmul_shapes(rng):
    m, n, k = sizes.size(rng, 40), sizes.size(rng, 130, 64), sizes.size(rng, 130, 64)
    return (m, k), (k, n)


def masked_attention(rng):
    length, depth = sizes.size(rng, 70, 16), sizes.size(rng, 33, 4)
    spellings = {
        "mask * -inf": lambda hidden: hidden * -jnp.inf,
        "-inf * mask[None]": lambda hidden: -jnp.inf * hidden[None],
        "mask.astype(f32)[None] * -inf": lambda hidden: hidden.astype("f4")[None] * -jnp.inf,
        "log(~mask)": lambda hidden: jnp.log((~hidden).astype("f4")),
        "mask * -1e9": lambda hidden: hidden * -1e9,
    }
    name, bias = rng.choice(list(spellings.items()))

    def fn(operands):
        (q, k, v), i = operands, jnp.arange(length)
        return jax.nn.softmax(q @ k.mT + bias(i[:, None] < i)) @ v

    def model(operands):
        q, k, v = wide(operands)
        return models.softmax(np.where(np.tri(length), q @ k.mT, -np.inf)) @ v

    shape = (2, length, depth)
    return Modelled(f"attention of {shape} with {name}", fn, model, normal(shape, shape, shape))


def masked_epilogue(rng):
    name, shapes = rng.choice(["sqrt", "log", "reciprocal"]), matmul_shapes(rng)

    def fn(operands):
        y = operands[0] @ operands[1]
        return getattr(jnp, name)(y) * (y > 0)

    def model(operands):
        y = np.matmul(*wide(operands))
        return np.where(y > 0, getattr(np, name)(y), 0)

    return Modelled(f"{name}(y) * (y > 0) of {shapes}", fn, model, whole(*shapes))


def masked_sum(rng):
    shape = (sizes.size(rng, 4), sizes.size(rng, 10_000, 4096))
    is_positive = rng.choice([lambda a: a > 0, jax.jit(lambda a: (a > 0).astype("f4"))])
    return Modelled(
        f"(log(a) * (a > 0)).sum(-1) of {shape}",
        lambda operands: (jnp.log(operands[0]) * is_positive(operands[0])).sum(-1),
        lambda operands: np.where(operands[0] > 0, np.log(wide(operands)[0]), 0).sum(-1),
        whole(shape),
    )


def epilogue_that_cancels(rng):
    """Each overflows on the way, unless it is simplified as XLA would."""
    spellings = {
        "y * 1e36 * 1e-36": lambda y: y * 1e36 * 1e-36,
        "y / 1e-36 / 1e36": lambda y: y / 1e-36 / 1e36,
    }
    (name, identity), shapes = rng.choice(list(spellings.items())), matmul_shapes(rng)
    return Modelled(
        f"{name} of {shapes}",
        lambda operands: identity(operands[0] @ operands[1] * 16),
        lambda operands: np.matmul(*wide(operands)) * 16,
        whole(*shapes),
    )


def narrow_weights(rng):
    dtype = jnp.dtype(rng.choice([jnp.int2, jnp.uint2, jnp.int4, jnp.uint4, jnp.int8, jnp.uint8]))
    between, offset = rng.choice(
        [
            ("f4", 0),
            ("f4", 0),
            ("i2", 3),
            ("i2", 32700),
            ("i4", 2**31 - 9),
            ("i1", 125),
            ("u2", 65534),
        ]
    )
    narrowed = rng.choice([between, between, "i2"]) if between == "i4" else between
    (x_shape, shape), limits = matmul_shapes(rng), jnp.iinfo(dtype)

    def draw(numbers):
        weights = numbers.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)
        return [*whole(x_shape)(numbers), weights]

    constant = draw(np.random.default_rng(0))[1] if rng.random() < 0.5 else None

    def times(xp, x, weights):
        weights = xp.asarray(weights if constant is None else constant).astype(between)
        if offset:
            weights = (weights + np.dtype(between).type(offset)).astype(narrowed)
        return x @ weights.astype("f4").astype(x.dtype)

    kind = "input" if constant is None else "constant"
    return Modelled(
        f"{x_shape} times a {dtype} {kind} as {between}, plus {offset}, as {narrowed}",
        lambda operands: times(jnp, *operands),
        lambda operands: times(np, operands[0].astype("f8"), operands[1]),
        draw,
    )


def rounded_epilogue(rng):
    """XLA does not round a sum, or a product with a vector, if it is then widened."""
    bf16 = jnp.bfloat16.dtype.type
    spellings = {
        "y": lambda y: y,
        "y + 0.3": lambda y: y + bf16(0.3),
        "(y + 0.3) * 2": lambda y: (y + bf16(0.3)) * bf16(2),
        "-(y / 4 + 3)": lambda y: -(y / bf16(4) + bf16(3)),
    }
    (name, after), shapes = rng.choice(list(spellings.items())), matmul_shapes(rng)

    def draw(numbers):
        return [(each * 5).astype(jnp.bfloat16) for each in whole(*shapes)(numbers)]

    def model(operands):
        exact = np.matmul(*wide(operands))
        if name == "y" and len(exact) == 1:
            return exact
        y = exact.astype(bf16)
        return after(y.astype("f4") if name == "y + 0.3" else y).astype("f4")

    return Modelled(
        f"({name}).astype(f32) for a bf16 product y of {shapes}",
        lambda operands: after(operands[0] @ operands[1]).astype("f4"),
        model,
        draw,
        tolerance=0,
    )


def softmax_with_a_convert(rng):
    dtype = jnp.dtype(rng.choice([jnp.bfloat16, jnp.float16, jnp.int32]))
    shape = (sizes.size(rng, 40, 16), sizes.size(rng, 100, 32))

    def fn(operands):
        exponentials = jnp.exp(operands[0] - operands[0].max(-1, keepdims=True))
        return exponentials / exponentials.sum(-1, keepdims=True).astype(dtype)

    def model(operands):
        (x,) = wide(operands)
        exponentials = np.exp(x - x.max(-1, keepdims=True))
        sums = exponentials.sum(-1, keepdims=True)
        low, high = ((sums * (1 + error)).astype(dtype).astype("f8") for error in (-1e-5, 1e-5))
        return np.ma.masked_where(np.broadcast_to(low != high, shape), exponentials / low)

    return Modelled(f"softmax of {shape} with its sum as {dtype}", fn, model, normal(shape))


def kernel_with_zeros(rng):
    """A result that reads only zeros is 0, however large its neighbours are."""
    shape = (1, sizes.size(rng, 20, 8), sizes.size(rng, 20, 8), sizes.size(rng, 33, 16))
    numbers = np.random.default_rng(rng.randrange(1000))
    kernel = numbers.random((3, 3, shape[-1], sizes.size(rng, 33, 16)), np.float32)
    is_causal = rng.random() < 0.5
    kernel *= (
        np.arange(9).reshape(3, 3, 1, 1) < 4 if is_causal else numbers.random(kernel.shape) < 0.2
    )

    def draw(numbers):
        x = numbers.random(shape, np.float32) * (numbers.random(shape) < 0.05)
        return [models.updated(x, (0, 5, 5), 1e6)]

    def fn(operands):
        layout = ("NHWC", "HWIO", "NHWC")
        return jnp.sqrt(
            lax.conv_general_dilated(operands[0], kernel, (1, 1), "SAME", None, None, layout)
        )

    return Modelled(
        f"sqrt of a convolution of {shape} with a {'causal' if is_causal else 'sparse'} kernel",
        fn,
        lambda operands: np.sqrt(models.convolved(*wide([operands[0], kernel]))),
        draw,
        is_elementwise=True,
    )


KINDS = [
    masked_attention,
    masked_epilogue,
    masked_sum,
    epilogue_that_cancels,
    narrow_weights,
    rounded_epilogue,
    softmax_with_a_convert,
    kernel_with_zeros,
]


def program(seed):
    rng = random.Random(seed)
    return ModelledProgram(seed, [make(rng) for make in KINDS], random_target(rng))
