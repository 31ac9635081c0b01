"""Decides how each matmul and convolution runs. Nothing else does."""

import enum

from jax_to_ir.native.fusion import reductions
from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.graph.sizes import is_symbolic, least, most
from jax_to_ir.native.plan.steps import MatmulShape
from jax_to_ir.native.plan.summation import LONGEST_PLAIN_SUM, run_length
from jax_to_ir.signature.dtypes import bits_of

# A smaller matmul is faster in XLA's kernel than the set-up of the microkernels.
_LEAST_ROWS, _LEAST_COLUMNS, _LEAST_MULTIPLICATIONS = 4, 8, 8192
# The same for a vector times weights, and times a matrix that cannot be packed in advance.
_LEAST_MATVEC_WEIGHTS, _LEAST_UNPACKED_MATVEC_WEIGHTS = 4096, 1 << 16


class Route(enum.Enum):
    """The first two are the defaults where a profile may choose either."""

    RUNTIME = "runtime"
    XLA = "xla"
    # XLA's kernel would round more than jax.jit does, or would widen the weights.
    ONLY_RUNTIME = "only runtime"
    # As a multiplication and a sum, which reductions.py then takes.
    SUM = "sum"


def type_of_sums(operation: Operation) -> str | None:
    """What XLA would add its terms in, if the runtime can too."""
    dtypes = {each.dtype for each in (operation, *operation.operands)}
    if not all(each.size for each in (operation, *operation.operands)):
        return None
    if any(dtype[0] == "c" for dtype in dtypes):
        return operation.dtype if len(dtypes) == 1 else None
    if operation.dtype in ("bf16", "f16", "f32", "f64"):
        return "f64" if "f64" in dtypes else "f32"
    # Integers wrap around, so the low bits of a wider sum are right.
    are_integers = all(dtype[0] in "su" and bits_of(dtype) <= 32 for dtype in dtypes)
    return "s32" if are_integers and bits_of(operation.dtype) >= 8 else None


def of_matmul(shape: MatmulShape, dtype: str, has_weights: bool, is_narrow: bool) -> Route | None:
    """None leaves it to XLA whatever a profile says. Any weights are on the right."""
    m, n, k = shape.m, shape.n, shape.k
    if is_symbolic(shape.batch, m, n, k):
        largest = MatmulShape(most(shape.batch), most(m), most(n), most(k))
        route = of_matmul(largest, dtype, has_weights, is_narrow)
        # Our own loops take the place of XLA's kernels and of sums, but have no complex numbers.
        return Route.ONLY_RUNTIME if dtype[0] == "c" else None if route is Route.SUM else route
    if k < 2:  # With one term there is no sum, which would lose the sign of a zero.
        return None
    if is_narrow or _is_too_long_for_xla(shape, dtype):
        return Route.ONLY_RUNTIME
    if dtype[0] == "c":
        n, k = 2 * n, 2 * k
    is_large = m * n * k >= _LEAST_MULTIPLICATIONS // min(shape.batch, 2)
    if (m >= _LEAST_ROWS and n >= _LEAST_COLUMNS and is_large) or (
        dtype[0] == "f" and shape.batch == 1 and _suits_few_rows(shape, has_weights)
    ):
        return Route.ONLY_RUNTIME if k > LONGEST_PLAIN_SUM else Route.RUNTIME
    # XLA's kernel for a matrix and a vector adds its terms one after another.
    is_long = k > LONGEST_PLAIN_SUM or (m == n == 1 and reductions.is_long(shape.batch * k, k))
    return Route.SUM if dtype[0] == "f" and min(m, n) == 1 and is_long else Route.XLA


def of_int8_matmul(shape: MatmulShape) -> Route | None:
    is_large = most(shape.m * shape.n * shape.k) >= 2 * _LEAST_MULTIPLICATIONS
    return Route.ONLY_RUNTIME if is_large and shape.batch == 1 and least(shape.k) else None


def of_convolution(
    pixels: int, filters: int, k: int, dtype: str, has_symbolic_sizes: bool
) -> Route | None:
    if has_symbolic_sizes:
        return Route.ONLY_RUNTIME if dtype[0] == "f" else None
    is_large = pixels * filters * k >= _LEAST_MULTIPLICATIONS or k > run_length(1)
    return Route.ONLY_RUNTIME if dtype[0] == "f" and k >= 2 and is_large else None


def _suits_few_rows(shape: MatmulShape, has_weights: bool) -> bool:
    m, n, k = shape.m, shape.n, shape.k
    # XLA's kernel is slow with few columns, above all when they do not fill its vectors.
    if has_weights and m == 1 and 2 <= n <= 32 and k >= (128 if n % 8 else 256):
        return True
    least = _LEAST_MATVEC_WEIGHTS if has_weights else _LEAST_UNPACKED_MATVEC_WEIGHTS
    return m < _LEAST_ROWS and n >= _LEAST_COLUMNS and k * n >= least


def _is_too_long_for_xla(shape: MatmulShape, dtype: str) -> bool:
    """Its kernel adds all the terms in a row. So does jax.jit for a real matrix and a vector."""
    if dtype[0] == "c":
        return shape.k > run_length(1)
    return dtype[0] == "f" and shape.m > 1 and shape.n > 1 and shape.k > run_length(shape.n)
