"""Lowers in plain operations what jax.experimental.sparse leaves to jaxlib or SciPy on the CPU."""

import sys
from typing import Any

import jax
import jax.numpy as jnp

from jax_to_ir.errors import UserError
from jax_to_ir.export import jax_internals

# A dense matrix with this many rows takes 64 MB in 32 bits.
MAX_UNKNOWNS = 4096


def lowering_rules() -> list[tuple[Any, Any]]:
    """None unless the user's code imported the package, which is slow to import."""
    if "jax.experimental.sparse" not in sys.modules:
        return []
    return jax_internals.rules_for_sparse(_solve)


def _solve(
    data: jax.Array, indices: jax.Array, indptr: jax.Array, b: jax.Array, **_: Any
) -> jax.Array:
    from jax.experimental import sparse

    if not isinstance(b.size, int) or b.size > MAX_UNKNOWNS:
        raise UserError(
            f"spsolve is exported as a dense solve, for a fixed size up to {MAX_UNKNOWNS}, and "
            f"this one has {b.size} unknowns. Use a solver from jax.scipy.sparse.linalg"
        )
    matrix = sparse.BCSR((data, indices, indptr), shape=(b.size, b.size)).todense()
    solution: jax.Array = jnp.linalg.solve(matrix, b)
    # SciPy's answer for a singular matrix.
    return jnp.where(jnp.isfinite(solution).all() | ~jnp.isfinite(b).all(), solution, jnp.nan)
