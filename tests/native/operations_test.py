"""What the native runtime does in XLA's place, against jax.jit."""

import re
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jax_to_ir.errors import UserError
from jax_to_ir.parity import reference
from jax_to_ir.signature import dtypes
from jax_to_ir.signature.shapes import ArraySpec
from tests.program import linalg_test
from tests.support.driver import ROOT, assert_same

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def check(driver, fn, inputs, tolerance=1e-5, format="SANITIZED"):
    driver.check(fn, inputs, format, tolerance, texts=[False])


@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v3"])
def test_products_with_ragged_edges(driver, x64, cpu):
    def fn(a, b):
        # Small integers make every sum exact, in any order.
        products = [
            (x @ y, jnp.einsum("bmk,bnk->bnm", x, x), x[0].T @ x[1])
            for x, y in ((a.astype(t), b.astype(t)) for t in ("f4", "f8", "i4", "c8"))
        ]
        return products, (a[0, 0] * 0.3).astype(jnp.float16), (a[0, 1] * 0.3).astype(jnp.bfloat16)

    inputs = {"a": RNG.integers(-3, 4, (2, 203, 300)), "b": RNG.integers(-3, 4, (300, 37))}
    built = driver.build_library(driver.export(fn, inputs), "SANITIZED", cpu=cpu)
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs), tolerance=0)


def test_convolutions(driver):
    def fn(x, w):
        convolve = lax.conv_general_dilated
        return (
            convolve(x, w, (2, 1), [(1, 2), (-1, 3)], lhs_dilation=(1, 2), rhs_dilation=(2, 1)),
            convolve(x, w[:, :20], (1, 1), "SAME", feature_group_count=2),
            convolve(x[..., 0], w[..., 0], (1,), "VALID"),
            convolve(x[:, :, None], w[:, :, None], (1, 1, 2), "SAME"),
        )

    check(driver, fn, {"x": normal(2, 40, 9, 7).round(), "w": normal(6, 40, 3, 3).round()}, 0)


def test_sorts_are_stable_and_total(driver):
    def fn(x):
        ties = jnp.round(x)
        keyed = lax.sort((ties, x.astype(jnp.bfloat16), x > 0), dimension=1, num_keys=1)
        unstable = lax.sort((ties, x), dimension=1, is_stable=False, num_keys=1)
        return jnp.argsort(ties, axis=0), jnp.sort(x), keyed, unstable, lax.top_k(ties, 4)

    x = normal(5, 33, 9)
    x.flat[::17], x.flat[3::19] = np.nan, -np.inf
    check(driver, fn, {"x": x}, 0)


def test_ffts_of_awkward_lengths(driver, x64):
    def fn(x):
        z, fft = x + 1j * x[::-1], jnp.fft
        inverses = [fft.irfftn(z, (6, 7, n), axes=(1, 2, 3)) for n in (30, 29)]
        return fft.fft(z), fft.ifftn(z, axes=(1, 2, 3)), fft.rfft2(x), fft.rfft(x, 97), inverses

    check(driver, fn, {"x": RNG.normal(size=(2, 6, 7, 16))}, 1e-12)


@pytest.mark.parametrize(("size", "dtype"), [(5, np.complex128), (20, np.float64)])
def test_linear_algebra(driver, x64, size, dtype):
    operations = linalg_test.OPERATIONS | linalg_test.WITHOUT_GRADIENT

    def fn(a):
        shuffled = a[:, ::-1]  # So that LU and the tridiagonal solve must pivot.
        lower, upper = a[..., 1].at[..., 0].set(0) * 9, a[..., 2].at[..., -1].set(0) + 1
        return {
            **{name: operation(a) for name, operation in operations.items()},
            "pivoted": (lax.linalg.lu(shuffled[:, 1:]), jnp.linalg.qr(shuffled[:, 1:], "complete")),
            "tall": jnp.linalg.qr(shuffled[..., 2:], "complete"),
            "banded": lax.linalg.tridiagonal_solve(lower, a[..., 3], upper, a),
            "right": lax.linalg.triangular_solve(a, a, conjugate_a=True, transpose_a=True),
            "failed": jnp.linalg.cholesky(-a),
        }

    check(driver, fn, {"a": linalg_test.matrices(size, dtype)}, 1e-10, "NATIVE")


def test_spectra_can_do_without_openblas(driver):
    def fn(a):
        return jnp.linalg.eigvalsh(a + a.mT), jnp.linalg.svd(a, compute_uv=False)

    built = driver.check(
        fn, {"a": linalg_test.matrices(6)}, "NATIVE", 1e-5, [False], lapack="never"
    )
    assert "allocates nothing" in built.binary.with_name("f.h").read_text()


def test_every_type(driver, x64):
    names = [name for name in dtypes.NUMPY_NAMES if name not in dtypes.UNSUPPORTED]
    arrays = {name: reference.random_array(RNG, ArraySpec(name, (3, 5))) for name in names}

    def fn(xs):
        return {n: (x, x.T, x.astype(jnp.complex64), jnp.asarray(arrays[n])) for n, x in xs.items()}

    check(driver, fn, {"xs": arrays}, 0)


def test_results_that_repeat_and_arrays_that_are_empty(driver):
    def fn(x, empty):
        return x, x, 2 * x, 2 * x, jnp.ones(3), empty, x[:2, None] @ x[None, :]

    check(driver, fn, {"x": normal(3), "empty": normal(0, 2)})
    check(driver, lambda: jnp.arange(3.0), {})
    check(driver, lambda x: None, {"x": normal(3)})


def test_control_flow_around_library_calls(driver):
    def fn(a, n):
        branches = [jnp.sort, lambda x: jnp.fft.fft(x).real / 8, jnp.negative]
        body = lambda i, x: lax.switch(i - 1, branches, x)  # noqa: E731
        return lax.fori_loop(0, n, body, a), lax.fori_loop(0, 3, body, a)

    check(driver, fn, {"a": normal(8, 8), "n": np.int32(5)})


def test_a_native_binary_loads_only_the_c_and_cxx_runtimes():
    listing = subprocess.check_output(["ldd", ROOT / "models/rollout_run"], text=True)
    loaded = {line.split()[0].split("/")[-1].split(".")[0] for line in listing.splitlines()}
    assert loaded <= {"linux-vdso", "libstdc++", "libm", "libgcc_s", "libc", "ld-linux-x86-64"}


def test_f16_is_converted_without_the_compilers_routines(driver, x64):
    """The oldest x86-64 has no instruction for it, and older compilers' routines are wrong."""

    def fn(half, single, double):
        return half.astype("f4"), single.astype("f2"), double.astype("f2")

    half = np.arange(2**16, dtype="u2").view("f2")
    with np.errstate(all="ignore"):
        ties = (half[:-1].astype("f8") + half[1:].astype("f8")) / 2
        double = np.concatenate([half.astype("f8"), ties, ties * (1 + 2**-20), [65520, 1e300]])
        inputs = {"half": half, "single": double.astype("f4"), "double": double}
        expected = fn(**inputs)
    built = driver.build_library(driver.export(fn, inputs), cpu="x86-64-v2")
    kernels = (built.binary.parent / "kernels.o").read_bytes()
    assert b"hfsf2" not in kernels and b"fhf2" not in kernels
    assert_same(driver.run(built, inputs), expected, 0)


def test_kernels_that_were_not_all_written_fail_the_build(driver, monkeypatch):
    built = driver.export(lambda x: x * 0.37, {"x": "f32[5000]"})
    compile_whole = driver.jaxlib.compile

    def lose_a_write(module, targets, options, threads):
        compiled = compile_whole(module, targets, options, threads)
        (dump,) = re.findall(r'xla_dump_to: "(.*)"', options)
        for path in Path(dump).glob("*.ll"):
            path.write_bytes(path.read_bytes()[:-64])
        return compiled

    monkeypatch.setattr(driver.jaxlib, "compile", lose_a_write)
    with pytest.raises(UserError, match="cannot write its LLVM IR"):
        driver.compile(built)
