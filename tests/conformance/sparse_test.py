"""jax.experimental.sparse."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import sparse

from jax_to_ir.export.sparse_lowering import MAX_UNKNOWNS
from tests.conformance.coverage import X, check, jitted, refusal
from tests.support.driver import FORMATS, assert_same

# It has an empty row.
A = np.array([[2, 0, 0, 1], [0, 0, 0, 0], [3, -4, 0, 0], [0, 5, 6, -7]], "f")


def bcsr(dense, data=None):
    """With room for one more entry than it has."""
    rows, columns = dense.nonzero()
    starts = np.searchsorted(rows, np.arange(len(dense) + 1))
    data = np.append(dense[rows, columns], dense.dtype.type(0)) if data is None else data
    indices = jnp.asarray(np.append(columns, len(dense)))
    return sparse.BCSR((data, indices, jnp.asarray(starts)), shape=dense.shape)


def solve(dense, b):
    matrix = bcsr(dense)
    return sparse.linalg.spsolve(matrix.data[:-1], matrix.indices[:-1], matrix.indptr, b)


def test_what_jax_leaves_to_jaxlib_or_scipy(driver):
    def fn(x):
        return {
            "matrix": bcsr(A, x.ravel()[:8]) @ x,
            "vector": bcsr(A) @ x[0],
            "infinite": bcsr(A) @ x.at[0].set(jnp.inf),
            "spsolve": solve(A + 2 * np.eye(4, dtype="f"), x[0]),
        }

    check(driver, fn, jitted(fn), FORMATS, tolerance=1e-5)


@pytest.mark.filterwarnings("ignore:Matrix is exactly singular")
def test_other_types_and_layouts(driver):
    rows, columns = map(jnp.asarray, A.nonzero())

    def fn(x):
        data, older = x.ravel()[:7], bcsr(A)
        bcoo = sparse.BCOO((data, jnp.stack([rows, columns], 1)), shape=A.shape)
        compressed = (data, older.indices[:-1], older.indptr)
        return {
            "types": [bcsr(A.astype(t)) @ (9 * x).astype(t) for t in ("i4", "c8")],
            "gradient": jax.grad(lambda x: jnp.sum((bcsr(A) @ x) ** 2))(x),
            "singular": solve(A, x[0]),
            "bcoo": (x @ bcoo, sparse.sparsify(lambda m: jnp.sin(m).sum(0))(bcoo).todense()),
            "coo": sparse.COO((data, rows, columns), shape=A.shape) @ x,
            "csr": [kind(compressed, shape=A.shape) @ x for kind in (sparse.CSR, sparse.CSC)],
        }

    check(driver, fn, jitted(fn), tolerance=1e-5)


def test_a_product_with_an_open_size(driver):
    built = driver.build(lambda x: bcsr(A) @ x, {"x": "f32[4,n]"}, "STABLEHLO")
    assert_same(driver.run(built, {"x": X[:, :2]}), A @ X[:, :2])


def test_a_system_too_large_to_solve_densely(driver):
    def fn(x):
        return sparse.linalg.spsolve(x, jnp.arange(x.size), jnp.arange(x.size + 1), x)

    assert "jax.scipy.sparse.linalg" in refusal(driver, fn, shape=f"f32[{MAX_UNKNOWNS + 1}]")


def test_a_callback_is_blamed_rather_than_spsolve(driver):
    def fn(x):
        y = solve(A, x[0])
        return jax.pure_callback(np.negative, y, y)

    assert "a callback into Python" in refusal(driver, fn)
