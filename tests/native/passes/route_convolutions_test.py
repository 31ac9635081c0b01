import pytest

from jax_to_ir.native.passes.route_convolutions import route_convolutions
from jax_to_ir.native.plan.windows import Window, WindowShape
from tests.native.passes.plans import after, array, convolution_kernel


def test_a_long_f64_sum_goes_to_the_runtime():
    kernel = convolution_kernel(array(2, 9, 11, dtype="f64"), array(3, 11, 5, dtype="f64"), 1)
    (step,) = after(route_convolutions, kernel)
    assert step.windows == WindowShape(2, 11, 5, 1, (Window(9, 9, size=3, padding=1),))
    assert (step.shape.m, step.shape.k, step.shape.n) == (18, 33, 5)
    assert step.origin == kernel.origin


@pytest.mark.parametrize(("channels", "dtype"), [(10, "f64"), (11, "s32")])
def test_others_stay_with_xla(channels, dtype):
    kernel = convolution_kernel(
        array(2, 9, channels, dtype=dtype), array(3, channels, 5, dtype=dtype)
    )
    assert after(route_convolutions, kernel) == [kernel]
