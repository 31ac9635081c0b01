"""Each private interface that jax_to_ir relies on, so that moving a pin names what broke."""

import inspect
import pkgutil

import jax
import jax.numpy as jnp
import pytest

from jax_to_ir.export import jax_internals


@pytest.mark.parametrize(
    "name",
    [
        "jax._src.config:hlo_source_file_canonicalization_regex",
        "jax._src.config:traceback_in_locations_limit",
        "jax._src.interpreters.mlir:make_ir_context",
        "jaxlib._hlo:hlo_module_from_text",
        "jaxlib.mlir.dialects.stablehlo:get_current_version",
        "jaxlib.mlir.dialects.stablehlo:get_minimum_version",
        "jaxlib._jax:mlir.mlir_module_to_xla_computation",
        "jaxlib._jax:mlir.refine_polymorphic_shapes",
        "jaxlib._jax:mlir.serialize_portable_artifact",
        "jax._src.interpreters.mlir:lower_fun",
        "jax._src.source_info_util:register_exclusion",
        "jaxlib.mlir.dialects.stablehlo:deserialize_portable_artifact",
        "jaxlib.mlir.dialects.stablehlo:get_version_from_compatibility_requirement",
        "jaxlib.mlir.dialects.stablehlo:serialize_portable_artifact",
    ],
)
def test_function_exists(name):
    assert callable(pkgutil.resolve_name(name))


def test_export_takes_lowering_rules():
    assert "_override_lowering_rules" in inspect.signature(jax.export.export).parameters


def test_exported_has_the_fields_that_with_module_replaces():
    exported = jax.export.export(jax.jit(jnp.sin))(1.0)
    assert jax_internals.with_module(exported, b"x").mlir_module_serialized == b"x"


def test_linear_algebra_has_lowerings_without_lapack():
    assert len(jax_internals.rules_without_lapack(None)) == 9


def test_jit_equations_say_what_they_donate():
    inner = jax.jit(jnp.add, donate_argnums=0)
    assert jax_internals.donated_inputs(jax.make_jaxpr(lambda a, b: inner(b, a))(1.0, 2.0)) == (1,)


def test_sparse_primitives_have_lowerings_without_jaxlib():
    names = [primitive.name for primitive, _ in jax_internals.rules_for_sparse(jnp.add)]
    assert names == ["bcsr_dot_general", "spsolve"]


def test_a_nested_export_is_known_by_its_functions_name():
    inner = jax.export.export(jax.jit(jnp.sin))(1.0)
    outer = jax.export.export(jax.jit(inner.call))(1.0)
    modules = [jax_internals.parse_module(e.mlir_module_serialized) for e in (inner, outer)]
    assert list(map(jax_internals.calls_an_export, modules)) == [False, True]
