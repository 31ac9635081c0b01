"""Epilogues, narrow weights and the faster convolutions, through the real C++ path."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import Settings
from tests.native.instruction_sets import TARGETS, check, nonzero, whole
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)
SPECIAL = np.float32([0, np.inf, -np.inf, np.nan, 1, -1, 88.7, 88.8, -87, -200, 1e-30, 3e38])


def convolve(x, kernel, strides=(1, 1), padding="SAME", layout=("NHWC", "HWIO", "NHWC"), groups=1):
    return lax.conv_general_dilated(x, kernel, strides, padding, None, None, layout, groups)


def after_a_matmul(driver, functions, values):
    """Each function of each value. The sums are exact, since their other term is 0."""
    values = np.resize(values, (len(values) // 16 + 4, 16)).ravel()
    pairs = np.stack([values, np.zeros_like(values)], axis=1)

    def fn(x):
        # Different widths keep XLA from merging the matmuls.
        return [f(x @ np.ones((2, 64 + i), "f4"))[:, 0] for i, f in enumerate(functions)]

    built = driver.build(fn, {"x": pairs}, "NATIVE")
    assert [bool(gemm.epilogue) for gemm in built.plan.steps_of(steps.Gemm)] == [True] * len(
        functions
    )
    return values, list(driver.run(built, {"x": pairs}).values())


def test_each_polynomial_is_within_three_roundings(driver, x64):
    functions = [jnp.exp, jnp.expm1, jnp.log, jnp.log1p, jnp.tanh, lax.erf]
    magnitudes = np.exp(RNG.uniform(-20, 4.4, 20_000)).astype("f4")
    ordinary = [magnitudes, -magnitudes, RNG.uniform(-5, 5, 20_000).astype("f4")]
    values, results = after_a_matmul(driver, functions, np.concatenate([SPECIAL, *ordinary]))
    for function, result in zip(functions, results, strict=True):
        exact = np.asarray(function(values.astype("f8")))
        with np.errstate(over="ignore"):
            exact = np.where(np.isinf(exact.astype("f4")), exact.astype("f4"), exact)
        np.testing.assert_allclose(result, exact, 3 * 2.0**-23, 2e-38, err_msg=function.__name__)


def test_any_activation_is_fused(driver):
    names = "celu elu gelu hard_sigmoid hard_swish hard_tanh leaky_relu log_sigmoid mish relu relu6"
    names += " selu sigmoid silu soft_sign softplus sparse_plus squareplus"
    functions = [getattr(jax.nn, name) for name in names.split()]
    functions += [lambda x: jax.nn.gelu(x, approximate=False), jnp.round, jnp.floor, jnp.sign]
    functions += [lambda x: jnp.clip(x, -9, 9).astype(jnp.int32).astype("f4")]
    values, results = after_a_matmul(
        driver, functions, np.append(SPECIAL[:-1], RNG.normal(0, 3, 500).astype("f4"))
    )
    for function, result in zip(functions, results, strict=True):
        np.testing.assert_allclose(
            result, jax.jit(function)(values), 2e-6, 1e-6, err_msg=str(function)
        )


@pytest.mark.parametrize("target", TARGETS)
def test_a_block_is_one_step_for_each_convolution_in_either_layout(driver, target):
    kernels, mean, scale = whole(2, 3, 3, 21, 21), whole(21), whole(21)

    def block(x, layout, channels):
        y = x
        for kernel in kernels:
            y = (convolve(y, kernel, layout=layout) - mean.reshape(channels)) * scale.reshape(
                channels
            )
            y = jax.nn.relu6(y + x)
        return y

    def fn(x, first):
        return block(x, ("NHWC", "HWIO", "NHWC"), -1), block(
            first, ("NCHW", "HWIO", "NCHW"), (-1, 1, 1)
        )

    plan = check(driver, fn, {"x": whole(2, 9, 11, 21), "first": whole(1, 21, 8, 7)}, **target)
    assert [bool(step.epilogue) for step in plan.steps_of(steps.Convolution)] == [True] * 4
    # Only the image whose channels come first is transposed, on the way in and on the way out.
    assert len(list(plan.steps())) <= 4 + 2


@pytest.mark.parametrize("target", TARGETS)
def test_operands_of_an_epilogue_in_any_shape(driver, target):
    w, by_head = whole(50, 42), whole(7)

    def fn(x, rows, mask, other):
        by_heads = ((x + 1) @ w).reshape(4, 9, 6, 7) * by_head + rows.reshape(4, 9, 1, 1)
        indices = jnp.arange(42) - 2 * jnp.arange(36)[:, None]
        gated = jnp.where(mask, x @ w, 2) * ((x + 2) @ w)
        return by_heads, (w.T @ x.T) * other + 1, gated, ((x + 3) @ w + other.T) * indices

    inputs = {"x": whole(36, 50), "rows": whole(36), "mask": whole(42) > 0, "other": whole(42, 36)}
    plan = check(driver, fn, inputs, **target)
    assert [bool(gemm.epilogue) for gemm in plan.steps_of(steps.Gemm)].count(True) == 4


@pytest.mark.parametrize("target", TARGETS)
def test_winograd_and_sliding_windows_at_every_edge(driver, target):
    kernel, narrow, bias = nonzero(3, 3, 70, 83), nonzero(3, 3, 17, 16), whole(83)
    windows = [whole(*size, 1, 70) for size in ((3, 3), (5, 5), (2, 7))]

    def fn(x):
        dense = [
            convolve(x, kernel) + bias,
            convolve(x[..., :17], narrow, padding=[(-1, 3), (0, 0)]),
        ]
        strided = [convolve(x, w, (s, s), groups=70) * 2 for w in windows for s in (1, 2)]
        return dense, strided

    plan = check(driver, fn, {"x": whole(2, 13, 19, 70)}, **target)
    assert (
        sorted(each.algorithm for each in plan.steps_of(steps.Convolution))
        == ["sliding"] * 6 + ["winograd"] * 2
    )


@pytest.mark.parametrize("special", [np.inf, np.nan, 3e38])
def test_winograd_keeps_an_infinity_from_becoming_a_nan(driver, special):
    kernel, x = np.sign(nonzero(3, 3, 16, 16)), whole(1, 12, 12, 16)
    x[0, 4:6, 5, 3] = special, -0.5 * special if np.isfinite(special) else 1
    fn = lambda x: jnp.tanh(convolve(x, kernel) * 1e-38)  # noqa: E731
    built = driver.build(fn, {"x": x}, "NATIVE")
    assert [each.algorithm for each in built.plan.steps_of(steps.Convolution)] == ["winograd"]
    np.testing.assert_allclose(driver.run(built, {"x": x})["out"], jax.jit(fn)(x), atol=1e-6)


def unpacked(packed):
    """Two weights from each byte, as checkpoints hold them."""
    return (
        jnp.stack([packed & 15, packed >> 4], axis=1).reshape(-1, packed.shape[1]).astype(jnp.int8)
        - 8
    )


def narrow_forms():
    k, n = 264, 83
    signed, unsigned = RNG.integers(-128, 128, (k, n), "i1"), RNG.integers(0, 256, (k, n), "u1")
    by_column, by_group, zeros = (
        2.0 ** whole(n),
        2.0 ** whole(k // 24, 1, n),
        RNG.integers(0, 256, n, "u1"),
    )

    def wide(array):
        return jnp.asarray(array).astype("f4")

    def grouped(array):
        return (wide(array).reshape(-1, 24, n) * by_group).reshape(k, n)

    return [
        ("s8", lambda x: x @ (wide(signed) * by_column)),
        ("s8", lambda x: x[:, :261] @ wide(signed[:261]) * by_column),
        ("s8", lambda x: jnp.einsum("nk,mk->mn", wide(signed.T.copy()) * by_column[:, None], x)),
        ("s8", lambda x: x @ grouped(signed)),
        ("u8", lambda x: x @ ((wide(unsigned) - zeros) * by_column)),
        ("u8", lambda x: x @ (jnp.asarray(unsigned).astype("i4") - zeros).astype("f4")),
        ("s4", lambda x: x @ grouped((signed >> 4).astype(jnp.int4))),
        ("s4", lambda x: x @ grouped(unpacked(jnp.asarray(unsigned[: k // 2])))),
        ("s4", lambda x: x @ (wide(signed >> 5) * jnp.repeat(by_group[:, 0], 24, axis=0))),
        ("u4", lambda x: x @ (wide((unsigned >> 4).astype(jnp.uint4)) + -8)),
        ("bf16", lambda x: x[:, :263] @ wide(signed[:263].astype(jnp.bfloat16))),
    ]


@pytest.mark.parametrize("target", TARGETS)
def test_narrow_weights_in_every_form(driver, target):
    encodings, forms = zip(*narrow_forms(), strict=True)
    fn = lambda x: [form(rows + i) for i, form in enumerate(forms) for rows in (x[:1], x)]  # noqa: E731
    plan = check(driver, fn, {"x": whole(9, 264)}, **target)
    assert sorted(gemm.narrow.encoding for gemm in plan.steps_of(steps.Gemm)) == sorted(
        2 * encodings
    )


def layer(x, kernel, stride=1, padding="SAME"):
    y = convolve(x, kernel, (stride, stride), padding, groups=x.shape[3] // kernel.shape[2])
    return jnp.clip(y + kernel[0, 0, 0], -9, 9)


def squeezed(x):
    """Small steps, as in a squeeze-and-excitation block. They reuse the memory of large arrays."""
    largest = x.max((0, 1, 2))
    return jnp.sign(jnp.sign(largest[:4] - largest[4:8]) @ np.eye(4, 70, dtype="f4") + largest)


def chain_lengths(plan):
    return sorted(len(chain.links) for chain in plan.steps_of(steps.ConvolutionChain))


@pytest.mark.parametrize("target", TARGETS)
def test_depthwise_convolutions_run_by_lines_with_their_neighbours(driver, target):
    stem, plain, last = whole(3, 3, 3, 40), whole(1, 1, 9, 70), whole(1, 1, 70, 9)
    first = [(stem, 2), (whole(3, 3, 1, 40), 1), (whole(1, 1, 40, 9), 1)]
    sizes = {size: whole(*size, 1, 70) for size in ((3, 3), (7, 5), (1, 3))}

    def fn(x):
        for kernel, stride in first:
            x = layer(x, kernel, stride)
        x += layer(layer(layer(x, plain), sizes[7, 5]), last)
        y = layer(layer(layer(x, -plain), sizes[3, 3], padding=[(3, -1), (0, 2)]), last)
        # The stride skips lines, and the mean keeps the next convolution apart.
        y = layer(layer(y, plain), sizes[1, 3], 2)
        return layer(y * y.max((1, 2), keepdims=True), last)

    plan = check(driver, fn, {"x": whole(2, 61, 54, 3)}, **target)
    assert chain_lengths(plan) == [2, 3, 3, 3]


def test_a_chain_whose_result_replaces_its_image(driver):
    """With this padding, each line of the result is written before that of the image is read."""
    expand, depthwise, project = whole(1, 1, 9, 70), whole(3, 3, 1, 70), whole(1, 1, 70, 9)

    def block(x):
        return layer(layer(layer(x, expand), depthwise, padding=[(4, -2), (1, 1)]), project)

    plan = check(driver, jax.jit(block, donate_argnames="x"), {"x": whole(1, 40, 30, 9)})
    (chain,) = plan.steps_of(steps.ConvolutionChain)
    assert chain.links[0].lhs.overlaps(chain.links[-1].result)


@pytest.mark.parametrize(
    ("combine", "lengths"),
    [
        (lambda wide, middle, finish: finish(middle), [3]),
        (lambda wide, middle, finish: (finish(middle), middle), [2]),
        (lambda wide, middle, finish: (finish(middle), wide), []),
        (lambda wide, middle, finish: finish(middle + wide), []),
        (lambda wide, middle, finish: finish(middle) * wide[..., :9], []),
        (lambda wide, middle, finish: finish(middle) + middle[..., 1:10], [2]),
        (lambda wide, middle, finish: finish(middle * squeezed(middle)), [2]),
        (lambda wide, middle, finish: finish(middle.reshape(1, 30, 40, 70)), [2]),
    ],
)
def test_an_array_that_something_else_reads_is_stored_whole(driver, combine, lengths):
    kernels = whole(1, 1, 9, 70), whole(3, 3, 1, 70), whole(1, 1, 70, 9)

    def block(x):
        wide = layer(x, kernels[0])
        return combine(wide, layer(wide, kernels[1]), lambda y: layer(y, kernels[2]))

    plan = check(driver, lambda x: lax.map(block, x), {"x": whole(2, 1, 40, 30, 9)})
    assert chain_lengths(plan) == lengths


@pytest.mark.parametrize("target", TARGETS)
def test_a_transposed_convolution_skips_its_zeros(driver, target):
    # The input's size and dilation, the kernel's size, and the padding.
    axes = [(7, 2, 4, (2, 2)), (9, 3, 2, (1, 3)), (6, 2, 3, (-1, 0)), (8, 1, 3, (1, 1))]
    axes += [(5, 4, 9, (-5, 11)), (1, 5, 1, (2, 0)), (2, 9, 1, (-1, -2))]
    cases = [(axes[i : i + 2], 19, 37) for i in range(len(axes) - 1)]
    cases += [(axes[:3], 9, 5), (axes[:1], 2100, 21), ([(1, 2, 4, (2, 2))] * 2, 300, 200)]
    kernels = [whole(*(axis[2] for axis in case), i, o) for case, i, o in cases]

    def transposed(x, kernel, case):
        _, dilation, _, padding = zip(*case, strict=True)
        spatial = "DHW"[-len(case) :]
        layout = (f"N{spatial}C", f"{spatial}IO", f"N{spatial}C")
        y = lax.conv_general_dilated(x, kernel, [1] * len(case), padding, dilation, None, layout)
        return jax.nn.relu(y + np.arange(y.size, dtype="f4").reshape(y.shape) % 7)

    def fn(images, kernel):
        constant = map(transposed, images, kernels, (case for case, _, _ in cases))
        return [*constant, transposed(images[0], kernel, cases[0][0])]

    images = [whole(2, *(axis[0] for axis in case), i) for case, i, _ in cases]
    plan = check(driver, fn, {"images": images, "kernel": -kernels[0]}, **target)
    found = plan.steps_of(steps.Convolution)
    assert [step.algorithm for step in found] == ["phases"] * (len(cases) + 1)
    assert {bool(step.totals) for step in found} == {step.is_packed for step in found} == {0, 1}


def test_narrow_weights_that_are_inputs(driver):
    def fn(x, signed, halves):
        return x @ (signed.astype("f4") * 0.25), x[0] @ halves.astype("f4")

    inputs = {
        "x": whole(5, 99),
        "signed": whole(99, 70, dtype="i1") * 40,
        "halves": whole(99, 70, dtype=jnp.bfloat16),
    }
    assert len(check(driver, fn, inputs).steps_of(steps.PackPanels)) == 2


def test_a_library_is_about_as_large_as_its_int8_weights(driver):
    table, w, kernel = (
        RNG.integers(-128, 128, s, "i1") for s in ((900, 256), (256, 512), (3, 3, 64, 128))
    )

    def fn(ids):
        x = (jnp.asarray(table).astype("f4") * 0.5)[ids] @ (
            jnp.asarray(w).astype("f4") * 2.0**whole_scales
        )
        return convolve(jnp.sign(x).reshape(1, 8, 6, 64), jnp.asarray(kernel).astype("f4") * 0.25)

    whole_scales = whole(512)
    plan = check(driver, fn, {"ids": RNG.integers(0, 900, 6, "i4")})
    assert len(plan.constants) < 1.1 * (table.nbytes + w.nbytes + kernel.nbytes)
    assert plan.entry_points[0].scratch_bytes < table.nbytes


def test_a_model_in_bf16_keeps_its_weights_in_bf16(driver):
    first, second = (RNG.normal(0, 0.1, (128, 128)).astype(jnp.bfloat16) for _ in range(2))
    fn = lambda x: jax.nn.silu(x @ first) @ second + x  # noqa: E731
    x = RNG.normal(size=(3, 128)).astype(jnp.bfloat16)
    built = driver.build(fn, {"x": x}, "NATIVE")
    assert_same(driver.run(built, {"x": x}), jax.jit(fn)(x), tolerance=2e-2)
    assert len(built.plan.constants) == first.nbytes + second.nbytes


def test_neither_threads_nor_wider_microkernels_change_a_bit(driver):
    kernel, by_channel, w = (
        RNG.normal(size=s).astype("f4") / 9 for s in ((3, 3, 20, 40), (3, 3, 1, 40), (40, 150))
    )
    signed = RNG.integers(-128, 128, (150, 90), "i1")

    def fn(x):
        y = convolve(jax.nn.gelu(convolve(x, kernel)), by_channel, groups=40).reshape(1, -1, 2, 20)
        y = jax.nn.dot_product_attention(y, y[:, ::-1], y, is_causal=True).reshape(-1, 40)
        z = jax.nn.softmax(y @ w)
        return (
            z @ jnp.asarray(signed).astype("f4"),
            z[7] @ jnp.asarray(signed).astype("f4"),
            z.T @ z,
            jnp.linalg.qr(y),
        )

    inputs = {"x": RNG.normal(size=(1, 20, 21, 20)).astype("f4")}
    program = driver.build(fn, inputs)
    choices = [{"settings": Settings({"wider_microkernels": False})}, {}, {"threads": 3}]
    plain, *others = (driver.run(driver.build_library(program, **each), inputs) for each in choices)
    assert_same(plain, jax.jit(fn)(**inputs), tolerance=1e-3)
    for other in others:
        np.testing.assert_equal(other, plain)
