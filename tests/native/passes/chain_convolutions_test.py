import dataclasses

import pytest

from jax_to_ir.native.passes.chain_convolutions import chain_convolutions
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.windows import Window, WindowShape
from tests.native.passes import plans
from tests.native.passes.plans import array


def layer(image, filters, size=1, **fields):
    _, height, width, channels = image.shape
    groups = channels if size > 1 else 1
    windows = tuple(Window(n, n, size, padding=size // 2) for n in (height, width))
    terms = size * size * channels // groups
    return steps.Convolution(
        origin=steps.Origin(plans.operation("convolution")),
        shape=steps.MatmulShape(groups, height * width, filters // groups, terms),
        lhs=image,
        rhs=plans.counting(terms, filters),
        result=array(1, height, width, filters),
        windows=WindowShape(1, channels, filters, groups, windows),
        **({"algorithm": "sliding"} if size > 1 else {"is_packed": True}) | fields,
    )


def block(side=32, **fields):
    expand = layer(array(1, side, side, 8), 64, **fields)
    depthwise = layer(expand.result, 64, 3)
    return [expand, depthwise, layer(depthwise.result, 8)]


def lengths(*sequence):
    after = plans.after(chain_convolutions, *sequence)
    return [len(s.links) if isinstance(s, steps.ConvolutionChain) else 1 for s in after]


def test_only_large_arrays_are_worth_it():
    assert lengths(*block(32)) == [3]
    assert lengths(*block(31)) == [1, 1, 1]


def test_weights_that_each_line_would_repack_are_not():
    assert lengths(*block(is_packed=False)) == [1, 1, 1]


@pytest.mark.parametrize(("read", "expected"), [(0, [1, 1, 1, 1]), (1, [2, 1, 1]), (2, [3, 1])])
def test_a_result_that_a_later_step_reads_is_stored(read, expected):
    links = block()
    reader = plans.kernel(plans.operation("negate"), [links[read].result], array(1))
    assert lengths(*links, reader) == expected


def test_the_result_may_not_overwrite_what_an_earlier_link_still_reads():
    residual = array(1, 32, 32, 64)
    expand, depthwise, project = block(epilogue=steps.Epilogue(None, (residual,)))
    in_its_place = plans.in_memory_of(residual, project.result)
    assert lengths(expand, depthwise, project) == [3]
    assert lengths(expand, depthwise, dataclasses.replace(project, result=in_its_place)) == [2, 1]


def test_a_pointwise_convolution_between_two_depthwise_ones_joins_the_second():
    expand, depthwise, _ = block()
    between = layer(depthwise.result, 64)
    assert lengths(expand, depthwise, between, layer(between.result, 64, 3)) == [2, 2]
