import hypothesis
import ml_dtypes
import numpy as np
import pytest
from hypothesis import strategies

from jax_to_ir.native.objects.float_literals import as_bit_casts, bits_of

TYPES = {
    "half": np.float16,
    "bfloat": ml_dtypes.bfloat16,
    "float": np.float32,
    "double": np.float64,
}


@pytest.mark.parametrize("name", TYPES)
@hypothesis.settings(derandomize=True, database=None, deadline=None)
@hypothesis.given(data=strategies.data())
def test_a_decimal_has_the_bits_of_the_number_that_was_printed(name, data):
    width = np.dtype(TYPES[name]).itemsize
    bits = data.draw(strategies.integers(0, 256**width - 1))
    value = np.array(bits, f"u{width}").view(TYPES[name])
    hypothesis.assume(np.isfinite(value))
    digits = {2: 5, 4: 8, 8: 16}[width]
    assert bits_of(f"{float(value):.{digits}e}", name) == bits


@pytest.mark.parametrize(
    ("literal", "name", "bits"),
    [
        ("f0x3FB8AA3B", "float", 0x3FB8AA3B),
        ("0.000000e+00", "double", 0),
        ("-0.000000e+00", "half", 0x8000),
        ("1.000000e-01", "float", 0x3DCCCCCD),
        ("1.401298e-45", "float", 1),
        ("1.9999999999e+00", "float", 0x40000000),
        # The nearest double to this lies halfway between two floats.
        ("7.038531e-26", "float", 0x15AE43FD),
        ("+inf", "bfloat", 0x7F80),
        ("-inf", "double", 0xFFF0 << 48),
        ("+qnan", "half", 0x7E00),
        ("-nan(0x3FFFFF)", "float", 0xFFFFFFFF),
        ("+snan(0x1)", "float", 0x7F800001),
    ],
)
def test_special_literals(literal, name, bits):
    assert bits_of(literal, name) == bits


def test_a_literal_takes_the_type_before_it():
    assert as_bit_casts("%a = call double @f(half 1.0, float %b, float -2.0)") == (
        "%a = call double @f(half bitcast (i16 15360 to half), float %b, "
        "float bitcast (i32 3221225472 to float))"
    )


def test_names_strings_labels_and_comments_are_left_alone():
    ir = (
        '@"double 1.5" = constant [3 x i8] c"2.5"\n'
        "loop-1.5: ; preds = float 1.0\n"
        "  %half.1.5 = fadd float %-inf, %0, !a.1.0 !1\n"
    )
    assert as_bit_casts(ir) == ir
