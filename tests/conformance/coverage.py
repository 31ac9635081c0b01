"""What the tests of this folder share."""

import inspect
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.interpreters import mlir
from jaxlib.mlir import ir, passmanager

from jax_to_ir.errors import UserError
from jax_to_ir.export import jax_internals
from tests.support.driver import assert_same

# Distinct values from 0.1 to 0.9, which is inside the domain of most functions.
X = np.random.default_rng(0).permutation(np.linspace(0.1, 0.9, 16, dtype="f")).reshape(4, 4)


def all_of(functions):
    """One function for the values of the dict `functions`, so that one program tests them all."""
    return lambda x: {name: function(x) for name, function in functions.items()}


def jitted(fn, x=X):
    """jax.jit's result. LLVM's optimizations would take most of the time, and change no value."""
    return jax.jit(fn, compiler_options={"xla_backend_optimization_level": 0})(x)


def check(driver, fn, expected, formats=("HLO",), x=X, tolerance=1e-6, **options):
    """Runs `fn` in each format, and HLO natively too. Returns the first format's program."""
    shapes = {"x": jax.tree.map(jax.typeof, x)}
    programs = [
        driver.build(fn, shapes, format, trial_compile=False, **options) for format in formats
    ]
    for program in [*programs, driver.build_library(programs[formats.index("HLO")])]:
        assert_same(driver.run(program, {"x": x}), expected, tolerance)
    return programs[0]


def from_stablehlo(body):
    """Calls operations that JAX never emits. `body` makes %y from %x, both of the type !T of X."""
    text = f"!T = tensor<4x4xf32>\nfunc.func public @main(%x: !T) -> !T {{{body}\nreturn %y : !T}}"
    with mlir.make_ir_context():
        module = ir.Module.parse(text)
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)").run(module.operation)
    portable = jax_internals.serialize_module(module, jax_internals.stablehlo_versions()[1])
    return jax_internals.with_module(jax.export.export(jax.jit(jnp.negative))(X), portable).call


def refusal(driver, fn, format="HLO", shape="f32[4,4]", **options):
    """The message that the build of `fn` fails with. It must start with a line of `fn`."""
    with pytest.raises(UserError) as error:
        driver.build(fn, {"x": shape}, format, **options)
    message = str(error.value)
    lines, first = inspect.getsourcelines(fn)
    place = re.match(r"(\S+):(\d+): ", message)
    assert place and "\n" not in message, message
    assert Path(place[1]).name == Path(inspect.getsourcefile(fn)).name, message
    # The line of a `def` would say nothing about which operation is meant.
    assert int(place[2]) in range(first + lines[0].lstrip().startswith("def "), first + len(lines))
    return message
