"""The package as a drop-in for jax.tools.jax_to_ir."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
from jax.tools import jax_to_ir as original
from jaxlib import xla_client

import jax_to_ir

SHAPES = [("y", "f32[2]"), ("x", "f32[2]")]


def axpy(a, x, y):
    return a * x + y


def shapes():
    return [(name, jax_to_ir.parse_shape_str(text)) for name, text in SHAPES]


def run_in_tensorflow(serialized, feeds):
    with tf.Graph().as_default():
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(serialized), name="")
        with tf.compat.v1.Session() as session:
            return session.run("jax2tf_out:0", {f"{name}:0": v for name, v in feeds.items()})


@pytest.mark.parametrize(
    "name",
    ["jax_to_ir", "jax_to_hlo", "jax_to_tf", "parse_shape_str", "tf_wrap_with_input_names"]
    + ["set_up_flags", "main"],
)
def test_signatures(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in found]

    assert parameters(jax_to_ir) == parameters(original)


def test_every_shape_that_the_original_reads():
    for dtype in original._DT:
        for text in (f"{dtype}[]", f"{dtype}[1, 2,3]"):
            assert jax_to_ir.parse_shape_str(text) == original.parse_shape_str(text)
    assert jax_to_ir.parse_shape_str("key<fry>[2]") == jax.typeof(
        jax.random.split(jax.random.key(0))
    )
    with pytest.raises(ValueError, match="Invalid shape.*foo"):
        jax_to_ir.parse_shape_str("foo[]")


@pytest.mark.parametrize("convert", [jax_to_ir.jax_to_hlo, jax_to_ir.jax_to_stablehlo])
def test_binary_and_text(driver, tmp_path, convert):
    binary, text = convert(axpy, shapes(), constants={"a": jnp.array([2.0, 3.0])})
    for content in (binary, text.encode()):
        (tmp_path / "program").write_bytes(content)
        reply = driver.command(tmp_path / "program", "0=[10,20]", "1=[1,2]", "--allow_xla_mismatch")
        assert reply.out == "out: f32[2] = [12, 26]\n"


def test_jaxlibs_hlo_has_row_major_results(driver, tmp_path):
    binary, text = jax_to_ir.jax_to_hlo(lambda m: (m.T, m.T + 1), {"m": "f32[2,2]"})
    header = "->(f32[2,2]{1,0}, f32[2,2]{1,0})}"
    assert header in text and header in xla_client.XlaComputation(binary).as_hlo_text()
    (tmp_path / "program").write_bytes(binary)
    reply = driver.command(tmp_path / "program", "m=[[1,2],[3,4]]", "--allow_xla_mismatch")
    assert reply.out.startswith("out.0: f32[2,2] = [[1, 3], [2, 4]]\n")


def test_a_graph_runs_in_plain_tensorflow():
    def fn(X, x):
        return jnp.linalg.solve(X, x)

    binary, text = jax_to_ir.jax_to_tf(fn, {"X": "f32[2,2]", "x": "f32[2]"})
    assert 'name: "X"' in text and 'name: "x"' in text
    result = run_in_tensorflow(binary, {"X": [[2, 0], [0, 4]], "x": [2, 2]})
    np.testing.assert_array_equal(result, [1, 0.5])


def test_tf_wrap_with_input_names():
    wrapped = jax_to_ir.tf_wrap_with_input_names(
        lambda y, x: tf.identity(y - x, "jax2tf_out"), shapes()
    )
    graph = (
        tf.function(wrapped, autograph=False).get_concrete_function(tf.ones(2), tf.ones(2)).graph
    )
    result = run_in_tensorflow(graph.as_graph_def().SerializeToString(), {"x": [1, 2], "y": [5, 9]})
    np.testing.assert_array_equal(result, [4, 7])


def test_hlo_of_the_original_needs_the_opt_out(driver, tmp_path):
    binary, _ = original.jax_to_hlo(lambda x, y: (x + y, (x * y)[:, None].T), shapes())
    (tmp_path / "old.pb").write_bytes(binary)
    arguments = [tmp_path / "old.pb", "0=[10,20]", "1=[1,2]"]
    assert "an unknown XLA" in driver.command(*arguments).error
    reply = driver.command(*arguments, "--allow_xla_mismatch")
    assert reply.out == "out.0: f32[2] = [11, 22]\nout.1: f32[1,2] = [[10, 40]]\n"


def test_text_of_the_original_has_lost_its_constants(driver, tmp_path):
    constants = {"a": jnp.arange(1.0, 12)[:, None]}
    (tmp_path / "old.txt").write_text(original.jax_to_hlo(axpy, shapes(), constants=constants)[1])
    reply = driver.command(tmp_path / "old.txt", "0=[1,2]", "1=[1,2]", "--allow_xla_mismatch")
    assert reply.status == 1 and "constants were left out" in reply.error


def test_a_graph_of_the_original_has_no_signature(driver, tmp_path):
    (tmp_path / "old.pb").write_bytes(original.jax_to_tf(axpy, shapes(), constants={"a": 2})[0])
    assert "build it with jax_to_tf" in driver.command(tmp_path / "old.pb").error


def test_stablehlo_from_jax_export(driver, tmp_path):
    exported = jax.export.export(jax.jit(jnp.linalg.cholesky))(jnp.ones((1, 1)))
    (tmp_path / "plain").write_bytes(exported.mlir_module_serialized)
    assert driver.command(tmp_path / "plain", "0=[[9]]").out == "out: f32[1,1] = [[3]]\n"
