import math

import pytest

from jax_to_ir.native.graph.operations import WindowAxis
from jax_to_ir.native.passes.route_pooling import route_pooling
from jax_to_ir.native.plan.windows import Window, WindowShape
from tests.native.passes import plans

WHOLE, HALVED = WindowAxis(), WindowAxis(size=2, stride=2)


def pooling(opcode="maximum", start=-math.inf, channels=8, window=(WHOLE, HALVED, WHOLE)):
    arguments = [plans.array(3, 10, channels), plans.constant(start)]
    function = plans.operation(opcode, *plans.parameters(arguments[1], arguments[1]))
    root = plans.operation(
        "reduce-window",
        *plans.parameters(*arguments),
        window=window,
        computations=(plans.computation(function),),
    )
    sizes = (size // axis.stride for size, axis in zip(arguments[0].shape, window, strict=True))
    return plans.fusion_kernel(root, arguments, plans.array(*sizes))


@pytest.mark.parametrize(
    ("opcode", "start", "reduction"),
    [("add", 0, "sum"), ("maximum", -math.inf, "max"), ("minimum", math.inf, "min")],
)
def test_pooling_goes_to_the_runtime(opcode, start, reduction):
    (step,) = plans.after(route_pooling, pooling(opcode, start))
    assert step.reduction == reduction
    assert step.windows == WindowShape(3, 8, 8, 8, (Window(10, 5, size=2, stride=2),))


@pytest.mark.parametrize(
    "change",
    [
        {"opcode": "multiply", "start": 1},
        {"start": 0},
        {"channels": 7},
        {"window": (WHOLE, WHOLE, HALVED)},
        {"window": (WHOLE, WindowAxis(size=2, stride=2, is_reversed=True), WHOLE)},
    ],
    ids=str,
)
def test_what_the_runtime_would_get_wrong_stays_with_xla(change):
    kernel = pooling(**change)
    assert plans.after(route_pooling, kernel) == [kernel]
