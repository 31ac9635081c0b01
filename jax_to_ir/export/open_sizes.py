"""Gives JAX the constraints on open sizes, and words what it says about them."""

import contextlib
import operator
import re
from collections.abc import Iterator, Set

import jax

from jax_to_ir import errors
from jax_to_ir.errors import UserError, suggest
from jax_to_ir.export import jax_internals, user_function
from jax_to_ir.export.spec import Spec
from jax_to_ir.signature import constraints
from jax_to_ir.signature.constraints import Constraint

_SYMBOLIC = {**constraints.FUNCTIONS, "max": jax.core.max_dim, "min": jax.core.min_dim}


class Scope(jax.export.SymbolicScope):
    """JAX's hashes by its address, which orders the sets that it proves things about sizes with.
    What it can prove, and so the export, would then differ from run to run."""

    def __hash__(self) -> int:
        return 0


def check_constraints(spec: Spec, symbols: Set[str]) -> None:
    """`symbols` are those in the input shapes."""
    for each in spec.parsed_constraints:
        if unknown := sorted(each.symbols - symbols):
            raise UserError(
                f"the constraint {each.text} has {unknown[0]}, which no input shape uses."
                + suggest(unknown[0], symbols)
            )
        if each.symbols <= spec.dims.keys() and not each.holds(spec.dims):
            raise UserError(f"`dims` is {dict(spec.dims)}, which breaks the constraint {each.text}")
    constraints.example_sizes(spec.parsed_constraints, dict.fromkeys(symbols, 1), spec.dims)


def constraints_for_jax(spec: Spec) -> tuple[str, ...]:
    """In JAX's syntax, with `dims` filled in."""
    return tuple(text for each in spec.parsed_constraints for text in _for_jax(each, spec))


def _for_jax(constraint: Constraint, spec: Spec) -> list[str]:
    scope = Scope()
    sizes = {name: jax.export.symbolic_shape(name, scope=scope)[0] for name in constraint.symbols}
    left, right = constraint.sides({**sizes, **spec.dims}, _SYMBOLIC)
    compare = constraint.compare
    if compare in (operator.le, operator.lt) or (compare is operator.eq and isinstance(left, int)):
        left, right = right, left
    if compare is not operator.eq:
        return [f"{left} >= {right + int(compare in (operator.gt, operator.lt))}"]
    # JAX takes an equation as a rule for rewriting its left side, which suits only a remainder.
    if re.fullmatch(r"mod\([^()]*\)", str(left)) and isinstance(right, int):
        # For `reshape(-1, 4)` it asks about mod(n, -4).
        negated = re.sub(r", (\d+)\)$", r", -\1)", str(left))
        return [
            f"{each} == {right}" for each in dict.fromkeys([str(left), *[negated] * (not right)])
        ]
    return [f"{left} >= {right}", f"{left} <= {right}"]


@contextlib.contextmanager
def suggesting_constraints(spec: Spec) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (comparison := jax_internals.inconclusive_comparison(error)):
            raise
        left, relation, right = comparison
        # A size is far more often too small for an operation than too large.
        at_least, at_most = (">=", "<") if relation in (">=", "<") else (">", "<=")
        place = errors.innermost_user_line(error) or user_function.location_of(spec.fn)
        raise UserError(
            f"{place}: JAX cannot decide whether {left} {relation} {right}, since that depends on "
            f'an open size. Add "{left} {at_least} {right}" to `constraints` (--constraints), or '
            f'"{left} {at_most} {right}" if that is what holds'
        ) from None
