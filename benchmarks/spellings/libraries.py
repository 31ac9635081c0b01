"""The layers of layers.py, as Flax and Equinox stack them."""

from typing import Any

import equinox as eqx
import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import nnx

from benchmarks.spellings.layers import Params, layer


class NnxLayer(nnx.Module):
    def __init__(self, p: Params) -> None:
        self.up, self.bias, self.down = (nnx.Param(p[name]) for name in ("up", "bias", "down"))

    def __call__(self, x: jax.Array) -> jax.Array:
        return layer({"up": self.up[...], "bias": self.bias[...], "down": self.down[...]}, x)


def nnx_scan(params: Params, x: jax.Array) -> jax.Array:
    @nnx.scan(in_axes=(nnx.Carry, 0), out_axes=nnx.Carry)  # type: ignore[untyped-decorator]
    def forward(x: jax.Array, one: NnxLayer) -> jax.Array:
        return one(x)

    y: jax.Array = forward(x, NnxLayer(params))
    return y


class LinenLayer(nn.Module):
    @nn.compact  # type: ignore[untyped-decorator]
    def __call__(self, x: jax.Array, _: None) -> tuple[jax.Array, None]:
        hidden = nn.gelu(nn.Dense(4 * x.shape[-1], name="up")(x))
        return x + nn.Dense(x.shape[-1], use_bias=False, name="down")(hidden), None


def linen_scan(params: Params, x: jax.Array) -> Any:
    stack = nn.scan(LinenLayer, variable_axes={"params": 0}, length=len(params["bias"]))
    up = {"kernel": params["up"].mT, "bias": params["bias"]}
    return stack().apply({"params": {"up": up, "down": {"kernel": params["down"].mT}}}, x, None)[0]


class EquinoxLayer(eqx.Module):
    up: jax.Array
    bias: jax.Array
    down: jax.Array

    def __call__(self, x: jax.Array) -> jax.Array:
        return x + self.down @ jax.nn.gelu(self.up @ x + self.bias)


def filter_vmap(params: Params, x: jax.Array) -> jax.Array:
    layers = eqx.filter_vmap(lambda p: EquinoxLayer(**p))(params)
    arrays, static = eqx.partition(layers, eqx.is_array)

    def body(x: jax.Array, one: Any) -> tuple[jax.Array, None]:
        return eqx.filter_vmap(eqx.combine(one, static))(x).astype(jnp.float32), None

    return jax.lax.scan(body, x, arrays)[0]
