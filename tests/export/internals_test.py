"""Each private interface and message of JAX that we rely on, so that a new pin names what broke."""

import inspect
import pkgutil
import warnings

import jax
import jax.numpy as jnp
import pytest
from jax._src import config

from jax_to_ir.export import jax_internals
from jax_to_ir.export.mlir import source_locations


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


def test_a_convolution_takes_symbolic_padding_only_when_allowed():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("1,1,n"), jnp.float32)

    def padded(x):
        return jax.lax.conv_general_dilated(x, jnp.ones((1, 1, 1)), (1,), [(0, x.shape[2])])

    with pytest.raises(ValueError, match="padding"):
        jax.eval_shape(padded, shape)
    with jax_internals.allowing_symbolic_padding():
        assert str(jax.eval_shape(padded, shape).shape[2]) == "2*n"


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


def test_text_of_the_warning_about_narrowed_types():
    with jax.enable_x64(False), pytest.warns(UserWarning) as caught:
        jnp.ones(2, "float64")
    assert jax_internals.narrowed_type(str(caught[0].message)) == "float64"


def test_text_of_the_warning_about_unused_donations():
    def donates_in_vain():
        return jax.jit(lambda x: x.sum(), donate_argnums=0)

    with pytest.warns(UserWarning):
        jax.export.export(donates_in_vain())(jnp.ones(3))
    with warnings.catch_warnings(action="error"):
        jax_internals.export(donates_in_vain(), [jnp.ones(3)], ["cpu"], [])


def test_text_of_the_error_about_a_pmap_over_too_many_devices():
    with config.traceback_filtering("off"), pytest.raises(ValueError) as caught:
        jax.jit(jax.pmap(jnp.sin)).trace(jnp.ones(jax.device_count() + 1))
    assert jax_internals.is_pmap_over_too_many(caught.value)


def test_text_of_the_error_about_a_callback():
    jitted = jax.jit(lambda x: jax.pure_callback(abs, x, x))
    with pytest.raises(NotImplementedError) as caught:
        jax_internals.export(jitted, [jnp.ones(3)], ["cpu"], [])
    assert jax_internals.is_about_a_callback(caught.value)


def test_text_of_the_error_about_a_nested_export_that_does_not_fit():
    def exported(fn, *constraints):
        shape = jax.export.symbolic_shape("n", constraints=constraints)
        return jax.export.export(jax.jit(fn))(jax.ShapeDtypeStruct(shape, jnp.float32))

    # A stored module may check more than its signature says. Tracing cannot see that.
    strict = exported(lambda x: jnp.sin(x), "n >= 5")
    inner = jax_internals.with_module(exported(jnp.sin), strict.mlir_module_serialized)
    module = module_of(lambda x: inner.call(x), jnp.ones(3))
    with pytest.raises(jax.errors.JaxRuntimeError) as caught:
        jax_internals.refine_shapes(module)
    place, cause = jax_internals.refinement_failure(caught.value)
    assert "internals_test.py:" in place and "n >= 5" in cause


def test_text_of_a_location_has_the_primitive_and_the_line():
    def fn(x):
        return jax.lax.sin(x)

    module = module_of(fn, jnp.ones(3))
    (sine,) = source_locations.find(module, "stablehlo.sine")
    assert sine.primitive == "sin"
    assert f"internals_test.py:{fn.__code__.co_firstlineno + 1}: " in str(sine.refusal("no", fn))


def module_of(fn, argument):
    with jax_internals.relative_locations([]):
        exported = jax.export.export(jax.jit(fn))(argument)
    return jax_internals.parse_module(exported.mlir_module_serialized)
