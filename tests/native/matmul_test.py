"""The runtime's products, convolutions and reductions. Small integers make every sum exact."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import MatmulChoice, Settings
from tests.native.instruction_sets import TARGETS, check, nonzero, whole

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("target", TARGETS)
def test_constant_weights_are_packed(driver, x64, target):
    w, batched = whole(900, 147), whole(5, 33, 40)

    def fn(x):
        plain = [x.astype(t) @ w.astype(t) for t in ("f4", "f8", "i4")]
        by_rows = [x[:rows] @ w for rows in (1, 2, 4, 7, 13)]
        others = [
            jnp.einsum("mk,nk->mn", x, w.T.copy()),
            w.T @ x.T,
            x[:30] @ x.T,
            x @ w[:, :3],
            x[:20, :60] @ w[:60, :20],
        ]
        return (
            plain,
            by_rows,
            others,
            jnp.einsum("bmk,bnk->bmn", x[:200, :40].reshape(5, 40, 40), batched),
        )

    plan = check(driver, fn, {"x": whole(401, 900)}, **target)
    assert {matmul.is_packed for matmul in plan.steps_of(steps.Matmul)} == {False, True}


@pytest.mark.parametrize("target", TARGETS)
def test_every_width_of_the_last_panel(driver, target):
    w, bias = whole(400, 33), whole(33)

    def fn(x):
        return [jax.nn.relu(x @ w[:, :n] + bias[:n]) for n in range(16, 34)]

    assert len(check(driver, fn, {"x": whole(13, 400)}, **target).steps_of(steps.Matmul)) == 18


@pytest.mark.parametrize("target", TARGETS)
def test_a_vector_times_a_narrow_matrix(driver, x64, target):
    w, bias = whole(803, 32), whole(32)
    sizes = [(128, 2), (129, 7), (130, 10), (259, 16), (402, 3), (803, 17), (803, 32)]

    def fn(x):
        rectified = [jax.nn.relu(x[:k] @ w[:k, :n] + bias[:n]) for k, n in sizes]
        return rectified, x.astype("f8")[None] @ w[:, :9].astype("f8"), w[:, :12].T.copy() @ x

    assert (
        len(check(driver, fn, {"x": whole(803)}, **target).steps_of(steps.Matmul)) == len(sizes) + 2
    )


def test_packing_does_not_keep_the_weights_twice(driver):
    w = whole(512, 512)
    built = driver.build(lambda x: x @ w @ w, {"x": "f32[64,512]"})
    assert (driver.generate(built) / "data.o").stat().st_size < 1.01 * w.nbytes


@pytest.mark.parametrize(("rows", "depth"), [(1, 1), (7, 50), (65536, 65536)])
def test_any_blocks_give_the_same_product(driver, rows, depth):
    w, kernel = whole(700, 40), whole(3, 3, 10, 20)
    keys = [
        "f32 1*[400,700]x[700,40]",
        "f32 1*[400,700]x[700,400]",
        "convolution 1*[28000,90]x[90,20]",
    ]

    def fn(x):
        return (
            x @ w,
            x @ x.T,
            lax.conv_general_dilated(
                x.reshape(1, 400, 70, 10),
                kernel,
                (1, 1),
                "SAME",
                None,
                None,
                ("NHWC", "HWIO", "NHWC"),
            ),
        )

    settings = Settings(matmuls=dict.fromkeys(keys, MatmulChoice("runtime", rows, depth)))
    plan = check(driver, fn, {"x": whole(400, 700)}, settings=settings)
    assert [(g.blocks.rows, g.blocks.depth) for g in plan.steps_of(steps.Gemm)] == [
        (rows, depth)
    ] * 3


@pytest.mark.parametrize("target", TARGETS)
def test_bytes(driver, target):
    def full(dtype, *shape):
        return RNG.integers(-128, 256, shape).astype(dtype)

    w = full("i1", 301, 50)

    def fn(x, y, unsigned):
        def dot(a, b, spec="mk,kn->mn"):
            return jnp.einsum(spec, a, b, preferred_element_type=jnp.int32)

        constant = [
            dot(x, w),
            dot(unsigned, w.view("u1")),
            dot(x, w.T.copy(), "mk,nk->mn"),
            dot(x[0], w, "k,kn->n"),
        ]
        widened = unsigned.astype(jnp.int32) @ y.astype(jnp.int32)
        return (
            constant,
            dot(x, y),
            dot(x, x, "mk,nk->mn"),
            widened,
            x @ y,
            dot(x.reshape(2, 45, 301), y, "bmk,kn->bmn"),
        )

    inputs = {"x": full("i1", 90, 301), "y": full("i1", 301, 70), "unsigned": full("u1", 90, 301)}
    inputs["x"][0], inputs["y"][:, 0] = -128, -128
    # The vector is too short.
    assert len(check(driver, fn, inputs, **target).steps_of(steps.Int8Matmul)) == 8


@pytest.mark.parametrize("target", TARGETS)
def test_convolutions(driver, target):
    dense, by_channel, grouped = nonzero(3, 3, 22, 37), whole(9, 9, 1, 22), whole(2, 3, 11, 36)

    def fn(x, w):
        def convolve(kernel, strides, padding, spread=None, gaps=None, groups=1):
            return lax.conv_general_dilated(
                x, kernel, strides, padding, spread, gaps, ("NHWC", "HWIO", "NHWC"), groups
            )

        return (
            convolve(dense, (1, 1), "SAME"),
            convolve(dense, (3, 2), "VALID"),
            convolve(dense, (1, 2), [(-2, 40), (35, -20)]),
            convolve(dense, (1, 2), [(-2, 40), (35, -30)]),
            convolve(dense, (1, 1), [(2, 2), (0, 1)], spread=(2, 3), gaps=(1, 2)),
            convolve(dense[:1, :1], (2, 2), "SAME"),
            convolve(by_channel, (2, 1), "SAME", groups=22),
            convolve(by_channel[:1, :1], (1, 1), "VALID", groups=22),
            convolve(grouped, (1, 1), "SAME", groups=2),
            convolve(w, (1, 1), "VALID", gaps=(2, 2)),
        )

    inputs = {"x": whole(2, 25, 23, 22), "w": whole(9, 9, 22, 18)}
    # XLA makes a multiplication of the one with a single tap for each channel.
    assert len(check(driver, fn, inputs, **target).steps_of(steps.Convolution)) == 9


@pytest.mark.parametrize("target", TARGETS[1:])
def test_a_bias_and_a_relu_join_their_product(driver, target):
    w, kernel, by_channel, bias = whole(500, 40), whole(3, 3, 5, 40), whole(9, 9, 1, 20), whole(40)

    def fn(x, b):
        def convolve(image, kernel, groups):
            return lax.conv_general_dilated(
                image, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"), groups
            )

        image = x.reshape(2, 25, 20, 20 * 2)[..., :20]
        joined = [jax.nn.relu(x @ w + bias), (x + 1) @ w + b, jax.nn.relu((x + 2) @ w)]
        joined += [
            jax.nn.relu(convolve(image, kernel, 4) + b),
            jax.nn.relu(convolve(image, by_channel, 20) + bias[:20]),
        ]
        kept = (x + 3) @ w
        joined += [
            (x + 4)[:40] @ w + bias[:, None],
            jnp.maximum((x + 5) @ w, 1),
            ((x + 6) @ w).reshape(40, 80) + b[0],
        ]
        return joined, kept, kept + bias, ((x + 7) @ w).reshape(-1, 20) + bias[:20]

    x = whole(80, 500)
    x[3, 4] = np.nan
    plan = check(driver, fn, {"x": x, "b": whole(40)}, **target)
    assert [bool(gemm.epilogue) for gemm in plan.steps_of(steps.Gemm)].count(False) == 1


def test_a_fused_product_does_not_overwrite_its_operand(driver):
    """Left alone, XLA would give each ReLU's result the buffer of the layer's input."""
    w, bias = whole(40, 40), whole(40)

    def fn(x):
        for _ in range(4):
            x = jax.nn.relu(x @ w + bias)
        return x

    plan = check(driver, fn, {"x": whole(50, 40)})
    assert [bool(step.epilogue) for step in plan.steps()] == [True] * 4


@pytest.mark.parametrize("target", TARGETS)
def test_pooling(driver, target):
    def fn(x):
        kinds = ((-jnp.inf, lax.max), (jnp.inf, lax.min), (0.0, lax.add))
        windows = (
            ((1, 2, 2, 1), (1, 2, 2, 1), "VALID"),
            ((1, 9, 9, 1), (1, 2, 1, 1), "SAME"),
            ((1, 2, 1, 2), (1, 1, 1, 1), "SAME"),
        )
        dilated = lax.reduce_window(
            x,
            -jnp.inf,
            lax.max,
            (1, 2, 2, 1),
            (1,) * 4,
            [(0, 0), (1, 2), (0, 1), (0, 0)],
            (1, 2, 1, 1),
            (1, 1, 3, 1),
        )
        return [
            lax.reduce_window(x, *kind, *window) for kind in kinds for window in windows
        ], dilated

    assert (
        len(check(driver, fn, {"x": whole(2, 21, 20, 19) - 4}, **target).steps_of(steps.Pool)) == 7
    )


@pytest.mark.parametrize("target", TARGETS)
def test_batched_products_read_any_order_of_axes(driver, target):
    def fn(q, k):
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k)
        return (
            scores,
            jnp.einsum("bhqk,bkhd->bqhd", scores, k),
            jnp.einsum("bqhd,bkhd->bdqk", q[:1], k[:1]),
            jnp.einsum("qbd,kbd->bqk", q[0], k[0]),
        )

    plan = check(driver, fn, {"q": whole(2, 35, 3, 21), "k": whole(2, 41, 3, 21)}, **target)
    assert any(matmul.outer_axes for matmul in plan.steps_of(steps.Matmul))


def reductions(x):
    sums = [x.sum(axis) for axis in (0, 1, 2, (1, 2), (0, 2), None)]
    return (
        sums,
        (x * x[::-1]).sum(2),
        [(x.max(axis), x.min(axis)) for axis in (0, 2, None)],
        x[:, :, :9].sum(1),
    )


@pytest.mark.parametrize("target", TARGETS)
def test_reductions(driver, target):
    x = whole(17, 150, 101) * RNG.integers(0, 3, (17, 150, 1)).astype("f4")
    assert len(check(driver, reductions, {"x": x}, **target).steps_of(steps.Reduce)) == 14


def test_extremes_keep_nans_and_the_sign_of_zero(driver):
    """By arithmetic: the pinned jax.jit drops a NaN in a reduction of this size."""
    x = np.full((100, 67), -1, "f4")
    x[np.arange(67), np.arange(67)] = np.nan
    x[67:70], x[68, 5], x[69, 66], x[70] = -0.0, 0, 0, -np.inf
    built = driver.build(lambda x: (x.max(1), (-x).min(1)), {"x": "f32[100,67]"}, "SANITIZED")
    largest, smallest = driver.run(built, {"x": x}).values()
    for values in (largest, -smallest):
        np.testing.assert_array_equal(values, [np.nan] * 67 + [0, 0, 0, -np.inf] + [-1] * 29)
        assert np.signbit(values[67:70]).tolist() == [True, False, False]


def test_extremes_of_either_sign_and_nans_of_either_sign(driver):
    x = RNG.normal(size=(90, 83)).astype("f4")
    x[:20], x[20:40] = abs(x[:20]), -abs(x[20:40])
    x[::7, 11], x[1::7, 40], x[2::7, 50], x[3::7, 60] = np.nan, -np.nan, np.inf, -np.inf

    def fn(x):
        return [extreme(axis) for extreme in (x.max, x.min) for axis in (0, 1)]

    assert len(check(driver, fn, {"x": x}, fn(x)).steps_of(steps.Reduce)) == 4


def test_a_long_sum_stays_accurate(driver):
    x = np.full(5_000_000, 0.1, "f4")
    total = driver.run(driver.build(lambda x: x.sum(), {"x": x}, "NATIVE"), {"x": x})["out"]
    assert total == pytest.approx(x.sum(dtype="f8"), rel=1e-6)


def test_threads_split_large_kernels_and_change_no_bit(driver):
    def fn(a):
        return jnp.tanh(jnp.exp(jax.nn.softmax(a @ a))), (a + 1) * a, a[0] + 1

    inputs = {"a": RNG.normal(size=(600, 600)).astype("f4")}
    one, many = (driver.build_library(driver.export(fn, inputs), threads=n) for n in (1, 5))
    np.testing.assert_equal(driver.run(one, inputs), driver.run(many, inputs))
    are_split = [
        {kernel.workgroups != (1, 1, 1) for kernel in built.plan.steps_of(steps.Kernel)}
        for built in (one, many)
    ]
    assert are_split == [{False}, {False, True}]


@pytest.mark.parametrize("target", TARGETS)
def test_a_vector_times_a_matrix_that_is_not_packed(driver, target):
    bias = whole(1003)

    def fn(x, y, matrix):
        return jax.nn.relu(x @ matrix + bias), matrix @ y, y[None] @ matrix.T + bias[:901]

    inputs = {"x": whole(901), "y": whole(1003), "matrix": whole(901, 1003)}
    plan = check(driver, fn, inputs, **target)
    assert {(m.shape.m, m.is_packed) for m in plan.steps_of(steps.Matmul)} == {(1, False)}
