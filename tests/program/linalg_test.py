"""Linear algebra, with and without LAPACK."""

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np
import pytest
from jax.lax import linalg as lax_linalg

from jax_to_ir.errors import UserError
from tests.support import marks


def hermitian(a):
    return (a + a.mT.conj()) / 2


def positive(a):
    return a @ a.mT.conj()


def tridiagonal(a):
    lower, upper = a[..., 0].at[..., 0].set(0), a[..., 1].at[..., -1].set(0)
    return lax_linalg.tridiagonal_solve(lower, 2 + a[..., 2], upper, a)


OPERATIONS = {
    "cholesky": lambda a: jnp.linalg.cholesky(positive(a)),
    "triangular": lambda a: lax_linalg.triangular_solve(a, a.mT, lower=True, transpose_a=True),
    "tridiagonal": tridiagonal,
    "lu": lambda a: lax_linalg.lu(a[..., 1:])[0],
    "solve": lambda a: jnp.linalg.solve(a, a.mT),
    "inv": jnp.linalg.inv,
    "det": jnp.linalg.det,
    "qr": lambda a: tuple(jnp.linalg.qr(a[..., 1:])),
    "eigh": lambda a: tuple(jnp.linalg.eigh(hermitian(a))),
    "svd": lambda a: tuple(jnp.linalg.svd(a[..., 1:], full_matrices=False)),
    "lstsq": lambda a: jax.vmap(lambda m: jnp.linalg.lstsq(m[:, 1:], m[:, 0])[0])(a),
    "expm": jsl.expm,
    "eigvals": jnp.linalg.eigvals,
}
WITHOUT_GRADIENT = {
    "eig": lambda a: tuple(lax_linalg.eig(a)),
    "schur": lambda a: tuple(lax_linalg.schur(a)),
    "hessenberg": lambda a: tuple(lax_linalg.hessenberg(a)),
    "tridiagonalize": lambda a: tuple(lax_linalg.tridiagonal(a)),
    "pivoted_qr": lambda a: tuple(lax_linalg.qr(a, pivoting=True)),
    "full_svd": lambda a: tuple(
        lax_linalg.svd(a[..., 1:, :], algorithm=lax_linalg.SvdAlgorithm.QR)
    ),
    "singular_values": lambda a: jnp.linalg.svd(a, compute_uv=False),
    # jaxlib's routine writes to its reflectors for a moment, while other threads may read `a`.
    "ormqr": lambda a: lax_linalg.ormqr(a / 2, a[..., 0], a, left=False, transpose=True),
}


def matrices(size, dtype=np.float32):
    """Two well-conditioned ones."""
    rng = np.random.default_rng(size)
    noise = rng.normal(size=(2, 2, size, size)) / (4 * size**0.5)
    a = np.diag(np.linspace(0.7, 1.4, size)) + noise[0]
    return (a + 1j * noise[1] if np.issubdtype(dtype, np.complexfloating) else a).astype(dtype)


def gradient_of(operation):
    def total(a):
        leaves = jax.tree.leaves(operation(a))
        return sum(jnp.sum(jnp.abs(leaf) ** 4) for leaf in leaves)

    return jax.grad(total)


def test_solve(driver, format):
    built = driver.build(jnp.linalg.solve, {"a": "f32[2,2]", "b": "f32[2]"}, format)
    assert (
        driver.command(built.binary, "a=[[2,0],[0,4]]", "b=[2,2]").out == "out: f32[2] = [1, 0.5]\n"
    )


@pytest.mark.parametrize(
    ("size", "dtype", "format"),
    [
        (5, np.float32, "HLO"),
        (20, np.complex128, "STABLEHLO"),
        marks.extended(5, np.float64, "TF"),
        marks.extended(20, np.complex64, "HLO"),
    ],
)
def test_values(driver, size, dtype, format):
    def fn(a):
        return {name: operation(a) for name, operation in (OPERATIONS | WITHOUT_GRADIENT).items()}

    is_wide = np.finfo(dtype).bits == 64
    with jax.enable_x64(is_wide):
        driver.check(fn, {"a": matrices(size, dtype)}, format, 1e-12 if is_wide else 1e-5)


@pytest.mark.extended
@pytest.mark.parametrize(("size", "dtype"), [(4, np.complex128), (20, np.float64)])
def test_gradients(driver, x64, size, dtype):
    def fn(a):
        return {name: gradient_of(operation)(a) for name, operation in OPERATIONS.items()}

    driver.check(fn, {"a": matrices(size, dtype)}, tolerance=1e-10, texts=[False])


def test_the_manifest_lists_the_routines(driver):
    def needs(size, **options):
        built = driver.build(jnp.linalg.cholesky, {"a": f"f32[{size},{size}]"}, **options)
        return built.manifest["needs"]["lapack"]

    assert needs(16, format="TF") == needs(17, lapack="never") == []
    assert needs(2) == needs(17, format="TF") == ["lapack_spotrf_ffi"]
    assert needs(2, format="TF", lapack="always") == ["lapack_spotrf_ffi"]


@pytest.mark.parametrize("format", ["HLO", "TF"])
def test_without_lapack(driver, format, x64):
    def fn(a):
        return {name: OPERATIONS[name](a) for name in ("cholesky", "solve", "qr", "tridiagonal")}

    built = driver.check(fn, {"a": matrices(18, np.float64)}, format, 1e-9, [False], lapack="never")
    assert built.manifest["needs"]["lapack"] == []


def test_spectra_without_lapack_need_32_bits(driver, x64):
    def fn(a):
        values, vectors = jnp.linalg.eigh(hermitian(a))
        # The vectors' signs are free, so they are checked through their product.
        return values, vectors * values[:, None] @ vectors.mT, jnp.linalg.svd(a, compute_uv=False)

    driver.check(fn, {"a": matrices(6)}, "HLO", 1e-5, [False], lapack="never")
    with pytest.raises(UserError, match=r"linalg_test.py:\d+: .*accurate to only 32 bits"):
        driver.build(fn, {"a": "f64[2,6,6]"}, lapack="never")


def test_eig_cannot_do_without_lapack(driver):
    with pytest.raises(UserError, match=r"linalg_test.py:\d+: .*lapack_sgeev_ffi"):
        driver.build(lambda a: jnp.linalg.eigvals(a), {"a": "f32[3,3]"}, lapack="never")


def test_bad_matrices_give_what_jax_gives(driver, format):
    size = 3

    def fn(a, bad):
        spectra = jnp.linalg.eigvals(bad), jnp.linalg.svd(bad, compute_uv=False)
        singular = a.at[:, 0].set(0)
        finite = jnp.isfinite(jnp.linalg.solve(singular, a)).all()
        return jnp.linalg.cholesky(-positive(a)), jnp.linalg.det(singular), finite, spectra

    a = matrices(size)
    driver.check(fn, {"a": a, "bad": np.where(np.eye(size), np.nan, a).astype(np.float32)}, format)
