"""How many terms can be added in each way before the sum rounds more than jax.jit's does."""

from jax_to_ir.native.shared_constants import MAX_NARROW_COLUMNS, NARROW_RUN_LENGTH, WIDE_RUN_LENGTH

# Beyond this many terms of a matmul, the runtime needs compensated totals.
LONGEST_PLAIN_SUM = 8192
# It takes the taps of a window with few channels in small blocks, so it needs them sooner there.
LONGEST_PLAIN_WINDOW = 512


def run_length(columns: int) -> int:
    """The terms of a matmul with that many columns that may be added one after another."""
    return NARROW_RUN_LENGTH if columns <= MAX_NARROW_COLUMNS else WIDE_RUN_LENGTH
