"""The arithmetic of symbolic sizes agrees with that of numbers."""

import itertools
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jax_to_ir.native.graph import dimensions, sizes


def described(shape, *constraints):
    return dimensions.of({"inputs": [{"shape": shape}], "constraints": list(constraints)})


SMALL = described(["n", "m"], "n <= 9", "m <= 6", "m >= 2")
POINTS = [{"n": n, "m": m} for n, m in itertools.product(range(1, 10), range(2, 7))]
BINARY = (operator.add, operator.sub, operator.mul, sizes.maximum, sizes.minimum)
DIVISORS = st.sampled_from(["n", "m", 2, 3, 4, -2])
EXPRESSIONS = st.recursive(
    st.sampled_from(["n", "m"]) | st.integers(-5, 8),
    lambda inner: (
        st.tuples(st.sampled_from(BINARY), inner, inner)
        | st.tuples(st.sampled_from([operator.floordiv, operator.mod]), inner, DIVISORS)
    ),
    max_leaves=7,
)


def value(expression, variables):
    if isinstance(expression, tuple):
        return expression[0](*(value(each, variables) for each in expression[1:]))
    return variables.get(expression, expression)


@given(EXPRESSIONS)
def test_a_size_has_the_value_of_its_expression_and_keeps_its_bounds(expression):
    size = value(expression, SMALL.variables)
    wanted = [value(expression, point) for point in POINTS]
    assert [dimensions.at(size, point) for point in POINTS] == wanted
    assert sizes.bounds(size) == (min(wanted), max(wanted))


def test_a_comparison_must_hold_for_all_values():
    n, m = SMALL.shape(["n", "m"])
    assert n * m > n and not m > 6
    with pytest.raises(sizes.UndecidedError):
        assert n < m


def test_a_multiple_divides_exactly():
    (n,) = described(["n"], "n % 4 == 0", "n <= 30").shape(["n"])
    assert n // 4 * 4 == n
    assert sizes.bounds(n) == (4, 28)


def test_one_dimension_bounds_another():
    assert described(["n", "m"], "n <= 2 * m", "m <= 5").ranges == {"n": (1, 10), "m": (1, 5)}


def test_the_axes_give_the_dimensions():
    shape = ["a + b", "2*b + 1"]
    assert described(shape).values_in(shape, [10, 7]) == {"a": 7, "b": 3}
