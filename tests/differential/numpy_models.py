"""XLA's structural operations in NumPy, as StableHLO's specification defines them."""

import numpy as np


def along(axis, part):
    return (slice(None),) * axis + (part,)


def clamped(start, size, length):
    start = min(max(int(start), 0), length - size)
    return slice(start, start + size)


def updated(x, where, values):
    x = x.copy()
    x[where] = values
    return x


def padded(x, value, config):
    """`config` has for each axis the padding before, after and between the elements."""
    for axis, (low, high, between) in enumerate(config):
        spread = (x.shape[axis] - 1) * (between + 1) + 1
        shape = list(x.shape)
        shape[axis] = max(low, 0) + spread + max(high, 0)
        places = slice(max(low, 0), max(low, 0) + spread, between + 1)
        x = updated(np.full(shape, value, x.dtype), along(axis, places), x)
        x = x[along(axis, slice(max(-low, 0), shape[axis] + min(high, 0)))]
    return x


def windows(x, value, sizes, strides, padding, spreads, gaps):
    """Each window of `x`, with its elements along as many new axes at the end."""
    x = padded(
        x, value, [(*ends, spread - 1) for ends, spread in zip(padding, spreads, strict=True)]
    )
    spans = [(size - 1) * gap + 1 for size, gap in zip(sizes, gaps, strict=True)]
    steps = [slice(None, None, step) for step in (*strides, *gaps)]
    return np.lib.stride_tricks.sliding_window_view(x, spans)[tuple(steps)]


def convolved(image, kernel):
    """NHWC by HWIO, with a stride of 1 and SAME padding."""
    sizes, ones = (1, *kernel.shape[:2], 1), (1,) * 4
    padding = [((size - 1) // 2, size // 2) for size in sizes]
    patches = windows(image, 0, sizes, ones, padding, ones, ones)[:, :, :, :, 0, :, :, 0]
    return np.einsum("nhwiyx,yxio->nhwo", patches, kernel, optimize=True)


def softmax(x):
    exponentials = np.exp(x - x.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)
