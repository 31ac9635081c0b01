"""Every kind of step, on each platform under its emulator, against jax.jit."""

import dataclasses
import struct

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.errors import UserError
from jax_to_ir.native.plan import steps
from jax_to_ir.native.targets import TARGETS
from jax_to_ir.parity import reference
from jax_to_ir.signature import dtypes
from jax_to_ir.signature.shapes import ArraySpec
from tests.support import marks
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


@pytest.fixture(params=["linux_aarch64", marks.extended("wasm32"), marks.extended("cortex_m4")])
def target(request):
    return request.param


@pytest.fixture
def check(target, driver):
    """Returns the kinds of step that ran."""

    def run(fn, inputs, tolerance):
        built = driver.check(fn, inputs, target, tolerance, texts=[False])
        return {type(step) for step in built.plan.steps()}

    return run


def whole(*shape, dtype="f4"):
    """Small integers make every sum exact, in any order."""
    return RNG.integers(-3, 4, shape).astype(dtype)


def test_the_microkernels(check, x64):
    # The kernel has no zeros, which would keep it from Winograd's algorithm.
    weights, bias, kernel = whole(450, 37), whole(37), whole(3, 3, 22, 19) + 0.5

    def fn(x, image):
        def convolve(w, groups=1):
            axes = ("NHWC", "HWIO", "NHWC")
            return lax.conv_general_dilated(image, w, (1, 1), "SAME", None, None, axes, groups)

        small = (x * 40).astype("i1")
        return (
            jax.nn.relu(x @ weights + bias),
            x[:1] @ weights,
            [x.astype(t) @ x.astype(t).T for t in ("f4", "f8", "i4", "c8")],
            jnp.matmul(small, small.T, preferred_element_type=jnp.int32),
            convolve(kernel),
            convolve(kernel[:, :, :, :1].swapaxes(2, 3), groups=22),
            lax.reduce_window(image, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME"),
            (x.sum(0), x.max(1), (x * x).sum(), x.astype("f8").sum(1)),
        )

    ran = check(fn, {"x": whole(53, 450), "image": whole(2, 9, 8, 22)}, 0)
    assert ran >= {steps.Matmul, steps.Int8Matmul, steps.Convolution, steps.Pool, steps.Reduce}


def test_transposed_and_chained_convolutions(check, target):
    kernels = [whole(1, 1, 2, 64), whole(3, 3, 1, 64), whole(1, 1, 64, 2)]
    spreading = whole(3, 4, 2, 9)

    def fn(x):
        for kernel in kernels:
            options = (None, None, ("NHWC", "HWIO", "NHWC"), x.shape[3] // kernel.shape[2])
            x = jnp.clip(lax.conv_general_dilated(x, kernel, (1, 1), "SAME", *options), -9, 9)
        return lax.conv_transpose(x[:, :9], spreading, (2, 3), "SAME")

    ran = check(fn, {"x": whole(1, 32, 32, 2)}, 0)
    assert ran >= {steps.Convolution}
    assert (steps.ConvolutionChain in ran) == (target != "cortex_m4")  # Bare metal has no chains.


def test_the_other_kernels_of_the_runtime(check):
    def fn(x, n):
        ties, matrix = jnp.round(x), x @ x.T + 9 * jnp.eye(9)
        branches = [jnp.sort, lambda v: jnp.fft.fft(v).real / 8, jnp.negative]
        return (
            lax.sort((ties, x.astype(jnp.bfloat16), x > 0), dimension=0, num_keys=2),
            lax.top_k(ties, 4),
            lax.fori_loop(0, n, lambda i, v: lax.switch(i, branches, v), x),
            (jnp.linalg.cholesky(matrix), jnp.linalg.solve(matrix, x), jnp.linalg.qr(matrix)),
        )

    ran = check(fn, {"x": RNG.normal(size=(9, 14)).astype("f4"), "n": np.int32(3)}, 1e-5)
    assert ran >= {steps.Sort, steps.TopK, steps.Fft, steps.Factorization, steps.Conditional}


def test_fused_and_blocked_routines(check):
    narrow = [whole(96, 48, dtype=t) for t in ("i1", jnp.int4, jnp.bfloat16)]

    def fn(x, q, small):
        square = x[:40, :40] / 40 + 3 * jnp.eye(40)
        return (
            [
                jax.nn.gelu(rows @ (w.astype("f4") * 0.125))
                for w in map(jnp.asarray, narrow)
                for rows in (x, x[:1])
            ],
            jax.nn.dot_product_attention(q, q[:, :, :1], q[:, :, 1:], is_causal=True),
            jax.nn.softmax(x),
            jnp.linalg.solve(square, jnp.linalg.cholesky(square)),
            jnp.fft.ifft(x[:2, :83]),
            jax.jacfwd(lambda s: jnp.sin(s) * s[::-1])(small),
        )

    ran = check(
        fn, {"x": whole(40, 96), "q": whole(1, 70, 2, 8) / 2, "small": whole(6) + 0.5}, 1e-5
    )
    assert {steps.Attention, steps.Softmax, steps.Factorization, steps.Fft} <= ran


def test_eigh_and_svd(check):
    def fn(x):
        small = x[:4, :3] + 1j * x[4:8, :3]
        square = small[:3] + small[:3].conj().T
        return [jnp.linalg.eigh(a) for a in (x + x.T, square)], [*map(jnp.linalg.svd, (x, small))]

    # More than 25 rows are divided. The diagonal keeps the values apart, and so the vectors stable.
    x = np.random.default_rng(0).normal(size=(27, 27)) + np.diag(np.arange(9, 252, 9))
    assert check(fn, {"x": x.astype("f4")}, 1e-4) >= {steps.Eigh, steps.Svd}


def test_mathematical_functions_and_a_loop_that_is_one_kernel(check):
    functions = [jnp.exp, jnp.log, jnp.tanh, jnp.sin, jnp.arctan, jnp.log1p, jnp.round, lax.erf]

    def fn(x):
        def step(state, value):
            return jnp.tanh(state + value).at[1].add(state.max()), jnp.argmax(state)

        return [f(x) for f in functions], lax.scan(step, x[:4], x[4:40])

    x = np.concatenate([RNG.normal(size=99) * 3, [0.5, 1.5, 2.5, 0, -0.0, np.inf, -np.inf, np.nan]])
    check(fn, {"x": x.astype("f4")}, 1e-5)


def test_conversions_between_all_types(check, x64):
    names = [name for name in dtypes.NUMPY_NAMES if name not in dtypes.UNSUPPORTED]
    arrays = {name: reference.random_array(RNG, ArraySpec(name, (7,))) for name in names}
    real = [array.dtype for array in arrays.values() if array.dtype.kind != "c"]

    def fn(xs):
        narrowed = [xs[wide].astype(dtype) for wide in ("f32", "f64") for dtype in real]
        return narrowed, [x.astype(jnp.complex64) for x in xs.values()]

    check(fn, {"xs": arrays}, 0)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16])
def test_every_16_bit_number_widens_and_rounds(check, dtype):
    every = np.arange(1 << 16).astype("u2").view(dtype)
    finite = np.sort(every.astype("f4")[np.isfinite(every)].astype("f8"))
    ties = ((finite[1:] + finite[:-1]) / 2).astype("f4")
    near = [ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), [65520, 1e9, np.nan]]
    wide = np.concatenate(near).astype("f4")
    check(lambda x, y: (x.astype("f4"), y.astype(dtype)), {"x": every, "y": wide}, 0)


def test_functions_of_halves(check):
    check(lambda x: (jnp.arctanh(x), jnp.isinf(x)), {"x": RNG.random((20, 20)).astype("f2")}, 1e-3)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16])
def test_arithmetic_in_16_bits(check, x64, dtype):
    def fn(x, wide, counts):
        def step(state, row):
            results = (state.max(), jnp.sign(state), jnp.nextafter(state, row), state.astype("i4"))
            narrowed = (wide[0].astype(x.dtype), counts[0].astype(x.dtype))
            return jnp.where(state > 0, abs(row) + 1.5, -state), (results, narrowed)

        special = x.at[1, :3].set([np.nan, np.inf, -0.0])
        elementwise = (-special, abs(special), special * special, counts.astype(x.dtype))
        return lax.scan(step, x[0], x), jnp.sort(special), elementwise, special.at[2].max(x[0])

    # The first of each lies halfway between two bf16 numbers.
    inputs = {"wide": np.array([1 + 3 / 256, 0.1]), "counts": np.array([257, 259, -3, 9], "i4")}
    check(fn, {"x": RNG.normal(size=(5, 8)).astype(dtype), **inputs}, 0)


def test_a_qr_whose_squares_are_out_of_range(check, x64):
    matrix = RNG.normal(size=(5, 3))
    inputs = {"huge": matrix * 1e200, "tiny": matrix * 1e-200}
    check(lambda huge, tiny: (jnp.linalg.qr(huge), jnp.linalg.qr(tiny)), inputs, 1e-12)


def test_a_concatenation(check):
    """XLA leaves the struct of a kernel's arguments in the IR of this one."""
    inputs = {"x": whole(2, 3, dtype="u2"), "y": whole(2, 3, dtype="u2")}
    check(lambda x, y: lax.concatenate([x, y], 0), inputs, 0)


def test_an_error_in_a_loop_under_vmap_follows_the_printed_line(driver, target):
    def halve(x):
        return lax.while_loop(lambda x: x > 1, lambda x: eqx.error_if(x, x == 5, "five") / 2, x)

    def fn(x):
        jax.debug.print("from {} and {:.2f};", x, x[0])
        return jax.vmap(halve)(x)

    built = driver.build(fn, {"x": "f32[3]"}, target)
    assert driver.run(built, {"x": np.float32([3, 8, 1])})["out"].tolist() == [0.75, 1, 1]
    with pytest.raises(AssertionError, match=r"from \[3\. 20\. 1\.\] and 3\.00;\S+\.py:\d+: five"):
        driver.run(built, {"x": np.float32([3, 20, 1])})


def test_a_program_with_no_kernels_and_no_constants(check):
    assert check(lambda x: x, {"x": whole(3)}, 0) <= {steps.Copy}


@pytest.mark.parametrize("platform", ["linux_aarch64", marks.extended("cortex_m4")])
def test_denormals_are_flushed_as_in_jax(driver, platform):
    inputs = {"x": np.array([1e-30, 1e-40, 1], "f4")}
    built = driver.build(lambda x: x * np.float32(1e-10), inputs, platform)
    np.testing.assert_array_equal(driver.run(built, inputs)["out"], np.array([0, 0, 1e-10], "f4"))


def test_threads_on_aarch64(driver):
    def fn(x):
        return jnp.tanh(x @ x.T / 512), jnp.sin(x), (x + 1) * (x - 2) * x

    inputs = {"x": whole(300, 200)}
    built = driver.build_library(driver.export(fn, inputs), cpu="linux_aarch64", threads=3)
    assert any(kernel.workgroups != (1, 1, 1) for kernel in built.plan.steps_of(steps.Kernel))
    assert any(loops.nanoseconds for loops in built.plan.steps_of(steps.Loops))
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs))


def test_large_arrays(driver, target):
    def fn(x):
        bits = jax.random.bits(jax.random.key(x[0, 0].astype("i4")), x.shape)
        angles = jnp.arctan2(x, jnp.roll(x, 1, 1)) + jnp.sin(x * 1e7) + jnp.abs(x) ** 0.3
        return bits, angles, jnp.cumsum(x, 1)

    inputs = {"x": whole(30, 50)}
    built = driver.build(fn, inputs, target)
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs))


def dense_layer(x):
    return jnp.cos(x @ np.arange(40 * 24, dtype="f4").reshape(40, 24) / 1e5), x + 1


def test_the_objects_for_android_run_on_linux(driver):
    android = dataclasses.replace(TARGETS["android_arm64"], platform="linux_aarch64")
    inputs = {"x": whole(30, 40)}
    built = driver.build_library(driver.export(dense_layer, inputs), cpu=android)
    assert_same(driver.run(built, inputs), jax.jit(dense_layer)(**inputs))


def test_the_objects_for_macos_are_mach_o(driver):
    built = driver.compile(driver.export(dense_layer, {"x": "f32[30,40]"}), cpu="macos_arm64")
    directory = driver.generate(built)
    kernels, data = ((directory / name).read_bytes() for name in ("kernels.o", "data.o"))
    magic, arm64 = 0xFEEDFACF, 0x100000C
    assert struct.unpack_from("<II", kernels) == struct.unpack_from("<II", data) == (magic, arm64)
    assert (
        b"\0_rules_jax_6Tested_object_kernel0_" in kernels
        and b"\0_rules_jax_6Tested_object_data\0" in data
    )
    assert built.plan.constants in data


def test_what_needs_openblas_fails_the_build_at_its_line(driver):
    with pytest.raises(UserError, match=r"operations_test.py:\d+ needs OpenBLAS"):
        driver.build(lambda x: jnp.linalg.eigvals(x), {"x": "f32[3,3]"}, "linux_aarch64")


def test_symbolic_dimensions(driver, target):
    weights = whole(5, 19)

    def fn(x, i):
        hidden = jax.nn.relu(x @ weights)
        running = lax.scan(lambda total, row: (total / 2 + row,) * 2, x[0], x)[1]
        sums = jax.ops.segment_sum(hidden[i], i[::-1], x.shape[0])
        return (
            sums,
            jax.nn.softmax(x, 0),
            jnp.sort(x[:, 0]),
            x.mean(0),
            running,
            jnp.sin(x).cumsum(0),
        )

    bounds = ["n <= 200", "m <= 40"]
    built = driver.build(fn, {"x": "f32[n,5]", "i": "s32[m]"}, target, constraints=bounds)
    for n, m in ((1, 1), (37, 13), (200, 40)):
        inputs = {"x": whole(n, 5), "i": RNG.integers(0, n, m, "i4")}
        assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), 2e-5)
