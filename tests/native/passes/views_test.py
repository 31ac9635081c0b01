"""Digits against NumPy, on random chains of reshapes, transposes and broadcasts."""

import math

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies

from jax_to_ir.native.graph import views

SHAPES = strategies.lists(strategies.sampled_from([1, 2, 3, 4, 6]), min_size=1, max_size=4)


def places(digits):
    found = np.zeros((), int)
    for size, stride in digits:
        found = found[..., None] + stride * np.arange(size)
    return found.ravel().tolist()


@hypothesis.given(SHAPES, strategies.randoms(use_true_random=False))
def test_digits_place_the_elements_as_numpy_does(shape, rng):
    array = np.arange(math.prod(shape)).reshape(shape)
    digits, is_permutation = views.dense(array.size), True
    for move in rng.choices(["reshape", "transpose", "transpose", "broadcast"], k=4):
        order = rng.sample(range(array.ndim), array.ndim)
        try:
            if move == "reshape":
                array = array.reshape([array.shape[axis] for axis in order])
            elif move == "transpose":
                digits, array = views.transposed(digits, array.shape, order), array.transpose(order)
            else:
                wider, kept = (
                    np.stack([array] * 2, order[0]),
                    [a + (a >= order[0]) for a in sorted(order)],
                )
                digits, array, is_permutation = (
                    views.broadcast(digits, wider.shape, kept),
                    wider,
                    False,
                )
        except views.IrregularError:
            break
        assert places(digits) == array.ravel().tolist()
    if is_permutation:
        assert (
            places(views.in_order_of(digits, views.dense(array.size)))
            == np.argsort(array.ravel()).tolist()
        )


def test_a_reshape_across_a_transpose_can_be_irregular():
    digits = views.transposed(views.dense(6), (2, 3), (1, 0))
    with pytest.raises(views.IrregularError):
        views.by_axis(digits, (2, 3))


def test_common_axes():
    by_pairs, by_halves = (
        views.broadcast(views.dense(4), (4, 2), [0]),
        views.broadcast(views.dense(4), (2, 4), [1]),
    )
    assert views.common_axes([by_pairs, by_halves, views.dense(8)]) == [2, 2, 2]
