"""Operations on large arrays of fixed size that run in our own loops."""

import functools
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import Settings
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)
SPECIAL = np.float32(
    [0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e-30, -3e38, np.inf, -np.inf, np.nan]
)
FUNCTIONS = {
    lax.sin: np.sin,
    lax.cos: np.cos,
    lax.tan: np.tan,
    lax.asin: np.arcsin,
    lax.acos: np.arccos,
    lax.cbrt: np.cbrt,
    lax.atan2: np.arctan2,
    lax.pow: np.power,
}


def run(driver, fn, *arrays, **target):
    """The plan and the results."""
    inputs = {"arrays": list(arrays)}
    export = driver.export(lambda arrays: fn(*arrays), jax.tree.map(jax.typeof, inputs))
    built = driver.build_library(export, **target)
    return built.plan, list(driver.run(built, inputs).values())


def whole(*shape):
    return RNG.integers(-9, 10, shape).astype("f4")


def large_steps(plan):
    """Those of XLA's, and copies."""
    kernels = [step for step in plan.steps_of(steps.Kernel) if step.results[0].size > 2048]
    return kernels + [step for step in plan.steps_of(steps.Copy) if step.result.size > 2048]


def of_each_pair(x, y):
    return [f(*(x, y)[: exact.nin]) for f, exact in FUNCTIONS.items()]


def of_scalars(x, y):
    return lax.map(lambda pair: of_each_pair(*pair), (x, y))


def after_matmuls(x, y):
    """Their sums are exact. Different widths keep the matmuls apart."""
    pairs = jnp.stack([x, jnp.full_like(x, -0.0)], 1)
    sums = (pairs @ np.ones((2, 32 + i), "f4") for i in range(len(FUNCTIONS)))
    return [
        f(*(each, jnp.broadcast_to(y[:, None], each.shape))[: exact.nin])[:, 0]
        for each, (f, exact) in zip(sums, FUNCTIONS.items(), strict=True)
    ]


@pytest.mark.parametrize(
    ("fn", "cpu"),
    [
        (of_each_pair, "x86-64-v2"),
        *((fn, "x86-64-v3") for fn in (of_each_pair, of_scalars, after_matmuls)),
    ],
)
def test_each_function_is_within_two_roundings_for_any_argument(driver, fn, cpu):
    any_float = RNG.integers(0, 1 << 32, 50_000, np.uint32).view("f4")
    near_zeros = np.arange(1, 50_001) ** 1.3 // 1 * np.pi / 2
    parts = [any_float, near_zeros, RNG.uniform(-1, 1, 50_000), RNG.normal(0, 9, 50_000)]
    with np.errstate(all="ignore"):
        x = np.concatenate(parts, dtype="f4", casting="same_kind")
        x = np.where(np.abs(x) < 1e-37, 0, x)
        y = np.where(RNG.random(len(x)) < 0.2, np.round(x[::-1]), x[::-1])
        x, y = (
            np.append(*pair) for pair in zip((x, y), np.meshgrid(SPECIAL, SPECIAL), strict=True)
        )
        plan, results = run(driver, fn, x, y, cpu=cpu)
        if fn is after_matmuls:
            x += 0  # A sum has no negative zero.
            assert sum(bool(each.epilogue) for each in plan.steps_of(steps.Gemm)) == len(FUNCTIONS)
        else:
            assert plan.steps_of(steps.StraightLine) if fn is of_scalars else not large_steps(plan)
        for exact, ours in zip(FUNCTIONS.values(), results, strict=True):
            wanted = exact(*(each.astype("f8") for each in (x, y)[: exact.nin]))
            rounded = wanted.astype("f4")
            is_normal = np.isfinite(rounded) & (np.abs(wanted) > 2e-38)
            errors = np.abs(ours - wanted)[is_normal] / np.spacing(np.abs(rounded[is_normal]))
            assert errors.max() <= 2, exact
            is_special = ~np.isfinite(rounded) | (rounded == 0)
            np.testing.assert_array_equal(ours[is_special], rounded[is_special], str(exact))
            assert (np.signbit(ours) == np.signbit(rounded))[rounded == 0].all(), exact


@pytest.mark.parametrize("choices", [{}, {"straight_line": "off", "large_arrays": "xla"}])
def test_no_function_of_f32_calls_the_c_library(driver, choices):
    def fn(x, y):
        others = [jnp.sinh, jnp.arcsinh, jnp.arctan, jnp.expm1, jnp.log1p, lax.erf, lax.lgamma]
        return of_each_pair(x, y), of_scalars(x, y), [f(x) for f in others], jnp.log(x + 1j * y)

    inputs = dict(zip("xy", RNG.uniform(0.1, 0.9, (2, 21)).astype("f4"), strict=True))
    built = driver.build_library(driver.export(fn, inputs), settings=Settings(choices))
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 3e-6)
    for path in built.binary.parent.glob("*.o"):
        undefined = subprocess.check_output(["nm", "-u", path], text=True).split()
        assert [name for name in undefined if name.endswith("f")] == []


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4"])
def test_integer_division_and_conversion_at_the_limits(driver, dtype):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.min + 1, limits.max, 0, 1, -1, 3]).astype(dtype)
    x, y = RNG.integers(limits.min, limits.max, (2, 3000), dtype, endpoint=True)
    y >>= RNG.integers(0, limits.bits, y.shape, dtype)
    x, y = (np.append(*pair) for pair in zip((x, y), np.meshgrid(edges, edges), strict=True))
    floats = np.concatenate([SPECIAL, x * 1.01, x[-49:] - 0.9], dtype="f4", casting="same_kind")

    def fn(x, y, floats):
        return lax.div(x, y), lax.rem(x, y), x % 7, jnp.roll(floats.astype(dtype), 1)

    plan, results = run(driver, fn, x, y, floats)
    np.testing.assert_equal(results, list(map(np.asarray, jax.jit(fn)(x, y, floats))))
    assert any("convert" in each.opcodes for each in plan.steps_of(steps.Loops))


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_step_of_searchsorted_is_one_nest(driver, side):
    table, x = np.sort(np.append(whole(500), SPECIAL)), np.append(whole(3000) / 2, SPECIAL)
    plan, (result,) = run(driver, functools.partial(jnp.searchsorted, side=side), table, x)
    np.testing.assert_array_equal(result, np.searchsorted(table, x, side))
    (loop,) = plan.steps_of(steps.CountedLoop)
    assert sum(isinstance(step, steps.Loops) for step in loop.body) == 1


def test_threads_and_wider_vectors_change_no_bit(driver):
    x = RNG.normal(0, 1e5, (203, 301)).astype("f4") ** RNG.integers(1, 3, 301, np.int8)

    def fn(x):
        y = jnp.sin(x) * jnp.roll(jnp.tan(x), 1, 1) + jnp.arctan2(x, x[0])
        return y, jnp.cumsum(y, 1), (jnp.cos(x) * y).max(1)

    narrow = Settings({"wider_microkernels": False})
    np.testing.assert_equal(
        run(driver, fn, x, threads=3)[1], run(driver, fn, x, settings=narrow)[1]
    )


@pytest.mark.parametrize("shape", [(5000,), (300, 7, 2)])
def test_random_numbers_have_jaxs_bits_and_are_one_nest(driver, shape):
    def fn(seed):
        key = jax.random.key(seed)
        return jax.random.uniform(key, shape), jax.random.bits(jax.random.fold_in(key, 1), shape)

    plan, results = run(driver, fn, np.int32(7))
    np.testing.assert_equal(results, list(map(np.asarray, jax.jit(fn)(7))))
    assert len(plan.steps_of(steps.Loops)) == 2 and not large_steps(plan)


def laplacian(xp, u):
    return sum(xp.roll(u, by, axis) for axis in range(u.ndim) for by in (1, -2)) - 3 * u


def padded_differences(xp, u):
    around = xp.pad(u, 1, constant_values=2)
    return around[2:, 1:-1] - around[:-2, 1:-1] + around[1:-1, :-2] * around[1:-1, 2:][::-1]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("stencil", "shape"),
    [(laplacian, (301, 150)), (laplacian, (20, 21, 70)), (padded_differences, (190, 200))],
)
def test_rolls_and_pads_are_read_in_place(driver, stencil, shape, threads):
    u = whole(*shape)
    plan, (result,) = run(driver, functools.partial(stencil, jnp), u, threads=threads)
    np.testing.assert_array_equal(result, stencil(np, u))
    assert len(plan.steps_of(steps.Loops)) == 1 and not large_steps(plan)


@pytest.mark.parametrize("trips", [4, 7])
def test_a_loop_swaps_its_buffers(driver, trips):
    u = expected = whole(40, 100).astype("i4")
    plan, (result,) = run(
        driver, lambda u: lax.fori_loop(0, trips, lambda i, u: laplacian(jnp, u) + i, u), u
    )
    for i in range(trips):
        expected = laplacian(np, expected) + i
    np.testing.assert_array_equal(result, expected)
    (loop,) = plan.steps_of(steps.CountedLoop)
    assert not any(isinstance(step, steps.Copy) and step.result.size > 8 for step in loop.body)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("shape", "axis"), [((5, 1003), 1), ((1003, 20), 0), ((300, 11), 1)])
def test_a_cumulative_sum_is_one_pass(driver, shape, axis, reverse):
    x = whole(*shape)
    functions = {lax.cumsum: np.add, lax.cummax: np.maximum}
    plan, results = run(driver, lambda x: [f(x, axis, reverse) for f in functions], x)
    turned = functools.partial(np.flip, axis=axis) if reverse else np.asarray
    np.testing.assert_equal(
        results, [turned(f.accumulate(turned(x), axis)) for f in functions.values()]
    )
    assert not large_steps(plan)


def test_messages_go_from_a_gather_to_a_scatter_without_being_stored(driver):
    nodes, weights = whole(50, 20), whole(3000, 20)
    senders, receivers = RNG.integers(0, 52, (2, 3000), np.int32)

    def fn(nodes, weights, senders, receivers):
        return jax.ops.segment_sum(nodes[senders] * weights, receivers, 50)

    plan, (result,) = run(driver, fn, nodes, weights, senders, receivers)
    expected = np.zeros((52, 20), "f4")
    np.add.at(expected, receivers, nodes[np.minimum(senders, 49)] * weights)
    np.testing.assert_array_equal(result, expected[:50])
    assert max(step.results[0].size for step in plan.steps_of(steps.Loops)) < weights.nbytes


@pytest.mark.parametrize(("size", "padding"), [(2, "VALID"), (3, "SAME")])
def test_the_gradient_of_max_pooling_breaks_ties_as_jax_does(driver, size, padding):
    def loss(x):
        pooled = lax.reduce_window(x, -np.inf, lax.max, (1, size, size, 1), (1, 2, 2, 1), padding)
        return (pooled**2).sum()

    x = whole(2, 21, 20, 24)
    plan, (result,) = run(driver, jax.grad(loss), x)
    np.testing.assert_array_equal(result, jax.jit(jax.grad(loss))(x))
    assert plan.steps_of(steps.Loops)


def test_an_optimizer_updates_its_donated_state_in_one_pass(driver):
    def adam(p, m, v, g):
        m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g * g
        return p - 0.1 * m / (jnp.sqrt(v) + 1e-8), m, v

    inputs = dict(zip("pmvg", RNG.uniform(0.5, 1, (4, 70, 99)).astype("f4"), strict=True))
    built = driver.build(jax.jit(adam, donate_argnums=(0, 1, 2)), inputs, "NATIVE")
    np.testing.assert_allclose(list(driver.run(built, inputs).values()), adam(**inputs), 1e-6)
    (loops,) = built.plan.steps_of(steps.Loops)
    assert loops.nests[0].is_in_place and not large_steps(built.plan)


def test_a_scan_over_random_keys_stays_a_loop(driver):
    def fn(x):
        def step(x, key):
            return x / 2 + jax.random.uniform(key, x.shape), None

        return lax.scan(step, x, jax.random.split(jax.random.key(0), 50))[0]

    x = whole(5000)
    plan, (result,) = run(driver, fn, x)
    np.testing.assert_array_equal(result, jax.jit(fn)(x))
    assert len(plan.steps_of(steps.Loops)) == 1


def test_pooling_along_the_last_axis(driver):
    def fn(x):
        window, strides = (1, 3, 3), (1, 2, 2)
        pairs = ((-np.inf, lax.max), (0.0, lax.add))
        return [lax.reduce_window(x, *pair, window, strides, "SAME") for pair in pairs]

    x = whole(5, 37, 70)
    plan, results = run(driver, fn, x)
    np.testing.assert_equal(results, list(map(np.asarray, jax.jit(fn)(x))))
    assert not large_steps(plan)
