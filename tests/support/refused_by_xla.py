"""A function that JAX exports and XLA refuses. Tests copy this file into a user's project."""

import jax.extend

odd = jax.extend.core.Primitive("odd")
odd.def_abstract_eval(lambda x: x)
jax.interpreters.mlir.register_lowering(odd, jax.ffi.ffi_lowering("mhlo.nonsense"))


def f(x):
    return odd.bind(x)
