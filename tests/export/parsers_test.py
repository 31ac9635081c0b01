"""Shape strings and literals."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jax_to_ir.command import literals
from jax_to_ir.errors import UserError
from jax_to_ir.signature import dtypes, shapes
from jax_to_ir.signature.shapes import ArraySpec


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("F32[2, 3]", "f32[2,3]"),
        ("float32[2,3]", "f32[2,3]"),
        ("bool[3]", "pred[3]"),
        ("i32[3]", "s32[3]"),
        ("f32[2,3]{1,0}", "f32[2,3]"),
        ("f32[3,]", "f32[3]"),
        ("  f32 [ 2 ,3 ] \n", "f32[2,3]"),
        ("f32[ ]{}", "f32[]"),
        ("key<fry>[]", "key<fry>[]"),
        ("f8E4M3FN[3]", "f8e4m3fn[3]"),
        ("s4[3]", "s4[3]"),
        ("f32[b,3]", "f32[b,3]"),
        ("f32[2 * B + 1, 2*3]", "f32[2*B+1,6]"),
    ],
)
def test_accepted_shapes(text, canonical):
    assert str(shapes.parse(text)) == canonical


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("f32[2 3]", "commas: f32[2,3]"),
        ("f32[2x3]", "commas: f32[2,3]"),
        ("f32[2,,3]", "commas: f32[2,3]"),
        ("f32[-1]", "a name, as in f32[b,3]"),
        ("f32[None,3]", "a name, as in f32[b,3]"),
        ("f32[1-2]", "negative"),
        ("f33[2]", "Did you mean 'f32'"),
        ("f32[2,3]{0,1}", "row-major layout {1,0}"),
        ("f32", "f32[] for a scalar"),
        ("f32(2,3)", "square brackets"),
        ("f32[9999999999,9999999999]", "elements"),
        ("f32[" + "1," * 65 + "]", "64 dimensions"),
        ("f32[" + "9" * 5000 + "]", "2000 characters"),
    ],
)
def test_refused_shapes(text, advice):
    with pytest.raises(UserError, match="Invalid shape") as refusal:
        shapes.parse(text)
    assert advice in str(refusal.value)


@given(
    st.sampled_from(sorted(dtypes.SPELLINGS)),
    st.lists(st.integers(0, 99) | st.sampled_from(["b", "2*n", "n+b"]), max_size=5),
)
def test_shapes_round_trip(spelling, shape):
    spec = ArraySpec(dtypes.SPELLINGS[spelling], tuple(shape))
    assert shapes.parse(f"{spelling.upper()}[{', '.join(map(str, shape))}]") == spec
    assert shapes.parse(str(spec)) == spec


@given(st.text("b0123,*+- ?{}[]x", max_size=12))
def test_any_sizes_are_read_or_refused(sizes):
    try:
        spec = shapes.parse(f"f32[{sizes}]")
    except UserError as error:
        assert "Invalid shape" in str(error)
    else:
        assert shapes.parse(str(spec)) == spec


@given(st.integers(1, 50), st.integers(1, 50))
def test_sizes_are_arithmetic(b, n):
    assert shapes.parse("f32[2*b*n+b-1]").with_sizes({"b": b, "n": n}).shape == (2 * b * n + b - 1,)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
JSON_VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=9
)


@given(JSON_VALUES)
def test_python_and_json_literals_round_trip(value):
    assert literals.parse(repr(value), "it") == value
    assert literals.parse(json.dumps(value), "it") == value


def test_tuples_complex_numbers_and_nan():
    assert literals.parse("((0, 1), -1-2j, +inf)", "it") == ((0, 1), -1 - 2j, math.inf)
    assert math.isnan(literals.parse("nan", "it"))


@given(st.text("[](){}:,'\"1.-+jex \0\\", max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        value = literals.parse(text, "it")
    except UserError as error:
        assert "it is not a valid literal" in str(error)
    else:
        assert literals.parse(repr(value), "it") == value


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"z": 1, "z": 2}', "the key 'z' appears twice"),
        ('{"a": {"z": 1, "z": 2}}', "the key 'z' appears twice"),
        ("relu", "text needs its own quotes"),
        ("1/3", "is an expression"),
        ("__import__('os').getpid()", "is an expression"),
        ("[" * 150 + "]" * 150, "nested"),
        ("[" * 100_000, "nested"),
        ("1" * 16_000_001, "over 16,000,000 characters"),
    ],
    ids=range(8),
)
def test_refused_literals(text, problem):
    with pytest.raises(UserError, match=problem):
        literals.parse(text, "it")
