"""models/llama with int8 weights, which have a scale for each 32 as those of Q8_0 do.

As a script, `int8.py FROM TO` quantizes a checkpoint."""

import functools
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import load_file, save_file

from models.llama import model

GROUP = 32


@functools.partial(jax.jit, donate_argnames="cache")
def extend(params: Any, cache: Any, tokens: jax.Array) -> Any:
    def dequantize(node: Any) -> Any:
        if not _is_quantized(node):
            return node
        scales = jnp.repeat(node["scales"].astype(jnp.float32), GROUP, axis=1)
        return {"weight": node["weight"].astype(jnp.float32) * scales}

    return model.extend(jax.tree.map(dequantize, params, is_leaf=_is_quantized), cache, tokens)


def _is_quantized(node: Any) -> bool:
    return isinstance(node, dict) and "scales" in node


def quantize(source: str, destination: str) -> None:
    arrays = load_file(source)
    for name, weights in [*arrays.items()]:
        if weights.ndim == 2:
            groups = weights.astype(np.float32).reshape(len(weights), -1, GROUP)
            scales = np.maximum(np.abs(groups).max(-1) / 127, 1e-7)
            arrays[name] = (
                np.rint(groups / scales[..., None]).astype(np.int8).reshape(weights.shape)
            )
            arrays[name.removesuffix("weight") + "scales"] = scales.astype(np.float16)
    save_file(arrays, destination)


if __name__ == "__main__":
    quantize(*sys.argv[1:])
