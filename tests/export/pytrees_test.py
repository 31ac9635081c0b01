"""Parameters, results and their names."""

import dataclasses
import re
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jax_to_ir.errors import UserError
from tests.support.driver import assert_same

X = np.array([1.5, -2, 3], np.float32)
Y = np.array([4, 5.5, -6], np.float32)
M = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


class Pair(NamedTuple):
    position: jax.Array
    velocity: jax.Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class World:
    body: Pair
    time: jax.Array
    substeps: int = dataclasses.field(default=2, metadata={"static": True})


def initial_world():
    return World(Pair(jnp.zeros(3), jnp.zeros(3)), 0.0, substeps=5)


def advance(world: World):
    body = Pair(world.body.position + world.substeps * world.body.velocity, world.body.velocity)
    return World(body, world.time + 1, world.substeps)


def test_an_unused_argument_keeps_its_place(driver, format):
    built = driver.check(lambda a, b, c: a - c, {"c": X, "b": X + Y, "a": Y}, format)
    assert built.names("inputs") == ["c", "b", "a"]
    reply = driver.command(built.binary, "0=[1,2,3]", "1=[9,9,9]", "2=[10,20,30]")
    assert reply.out == "out: f32[3] = [9, 18, 27]\n"


def test_closed_over_weights_are_kept(driver, format):
    weights = jnp.arange(1, 1025, dtype=jnp.float32)
    inputs = {"x": np.full(1024, 10, np.float32), "mask": np.ones(1024, np.float32)}
    built = driver.check(lambda x, mask: x - weights, inputs, format)
    np.testing.assert_array_equal(driver.run(built, inputs)["out"], 9 - np.arange(1024))


def test_results_are_named(driver, format):
    built = driver.check(lambda x: {"zeta": x, "alpha": 2 * x}, {"x": X}, format)
    assert built.names("outputs") == ["out.alpha", "out.zeta"]
    assert driver.check(lambda x: (x + 1,), {"x": X}, format).names("outputs") == ["out.0"]


def test_nested_containers(driver, format):
    def fn(params, state, nothing):
        assert nothing is None and isinstance(state, list) and isinstance(state[1], tuple)
        return {"y": [params["w"] @ state[0] + params["b"], None], "z": (state[1][0] * 2, 7)}

    inputs = {"params": {"w": M, "b": X[:2]}, "state": [X, (Y,)], "nothing": None}
    shapes = {
        "params": {"w": "f32[2,3]", "b": "f32[2]"},
        "state": ["f32[3]", ("f32[3]",)],
        "nothing": None,
    }
    built = driver.build(fn, shapes, format)
    assert built.names("inputs") == ["params.b", "params.w", "state.0", "state.1.0"]
    assert built.names("outputs") == ["out.y.0", "out.z.0", "out.z.1"]
    assert_same(driver.run(built, inputs), jax.jit(fn)(**inputs))


@pytest.mark.parametrize(
    ("description", "substeps"),
    [
        ({"body": {"position": "f32[3]", "velocity": "f32[3]"}, "time": "f32[]"}, 2),
        ((("f32[3]", "f32[3]"), "f32[]"), 2),
        ("like:tests.export.pytrees_test.initial_world", 5),
    ],
)
def test_named_tuples_and_dataclasses(driver, format, description, substeps):
    built = driver.build(advance, {"world": description}, format)
    assert built.names("inputs") == ["world.body.position", "world.body.velocity", "world.time"]
    outputs = driver.run(built, {"world": World(Pair(X, Y), np.float32(3))})
    assert_same(outputs, World(Pair(X + substeps * Y, Y), np.float32(4)))


def history():
    return {"rows": jax.new_ref(jnp.zeros((2, 3))), "scale": jnp.float32(1)}


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO", "TF", "NATIVE"])
def test_a_ref_comes_back_as_a_donated_output(driver, format):
    def push(state, x):
        state["rows"][1] = state["rows"][0]
        state["rows"][0] = x * state["scale"]
        return state["rows"][...].sum()

    shapes = {"state": "like:tests.export.pytrees_test.history", "x": "f32[3]"}
    built = driver.build(push, shapes, format)
    assert built.manifest["inputs"][0]["aliases"] == "new_state.rows"
    outputs = driver.run(built, {"state": {"rows": M, "scale": np.float32(2)}, "x": X})
    assert {name: value.tolist() for name, value in outputs.items()} == {
        "out": 11,
        "new_state.rows": [[3, -4, 6], [1, 2, 3]],
    }


def allocate():
    """As a list of neighbours is sized."""
    count = jnp.sum(jnp.arange(5) > 1)
    return jnp.zeros(int(count) if count > 0 else 1)


def test_a_like_function_that_looks_at_its_values(driver):
    built = driver.build(lambda x: x * 2, {"x": "like:tests.export.pytrees_test.allocate"})
    assert_same(driver.run(built, {"x": X}), X * 2)


def test_a_wrong_field_names_the_right_ones(driver):
    with pytest.raises(UserError, match="World, with the fields body, time, substeps"):
        driver.build(advance, {"world": {"bodi": None, "time": "f32[]"}})


def test_results_that_repeat_an_input_a_constant_or_each_other(driver, format):
    def fn(x):
        doubled, constant = 2 * x, jnp.asarray(Y)
        return x, x, doubled, doubled, constant, constant

    driver.check(fn, {"x": X}, format)
    driver.check(lambda x: x, {"x": X}, format)


def test_no_inputs_and_no_outputs(driver, format):
    driver.check(lambda: jnp.arange(1.0, 4.0), {}, format)
    assert driver.check(lambda x: None, {"x": X}, format).names("outputs") == []


def test_empty_arrays(driver, format):
    def fn(empty, x):
        return empty * 2, empty.sum(0) + x, jnp.zeros((2, 0), jnp.int32)

    built = driver.check(fn, {"empty": np.zeros((0, 3), np.float32), "x": X}, format)
    assert "out.1: f32[3] = [1, 2, 3]" in driver.command(built.binary, "empty=[]", "x=[1,2,3]").out


def test_transposed_results_are_row_major(driver, format):
    driver.check(lambda m: (m.T, m.T + 1), {"m": M}, format)
    built = driver.check(lambda m: m.T, {"m": M}, format)
    if format == "HLO":
        assert "->f32[3,2]{1,0}" in built.text.read_text()


def test_shardings_on_one_device_are_dropped(driver, format):
    mesh = jax.make_mesh((1,), ("i",), axis_types=(jax.sharding.AxisType.Auto,))

    def fn(x):
        rows = jax.lax.with_sharding_constraint(2 * x, jax.NamedSharding(mesh, jax.P("i")))
        add = jax.shard_map(
            lambda a: jax.lax.psum(a, "i"), mesh=mesh, in_specs=jax.P("i"), out_specs=jax.P()
        )
        return add(rows)

    assert "sdy." not in driver.check(fn, {"x": X}, format).text.read_text()


def test_leaves_that_would_share_a_name(driver):
    with pytest.raises(UserError, match=r"both be named p\.a\.b"):
        driver.build(lambda p: 0, {"p": {"a.b": "f32[]", "a": {"b": "f32[]"}}})
    with pytest.raises(UserError, match=r"both be named out\.a\.0"):
        driver.build(lambda x: {"a.0": x, "a": [x]}, {"x": "f32[]"})


def test_a_result_that_is_no_array(driver):
    with pytest.raises(UserError, match=r"the result out\.label is a str"):
        driver.build(lambda x: {"label": "cat", "x": x}, {"x": "f32[]"})


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO"])
def test_odd_keys_stay_text(driver, format):
    keys = ["a=b", "../../up", 'q"\\`%41;{...}', "größe 😀", "$(x) 'y'"]
    tree = {key: X * (i + 1) for i, key in enumerate(keys)}
    built = driver.check(lambda p: {key: p[key] + 1 for key in keys}, {"p": tree}, format)
    assert sorted(built.names("inputs")) == sorted(f"p.{key}" for key in keys)


def test_tensorflow_inputs_that_differ_in_case(driver):
    driver.check(lambda X, x, args_0: X - 2 * x + 4 * args_0, {"X": X, "x": Y, "args_0": X}, "TF")


@pytest.mark.parametrize("name", ["_x", "größe", "jax2tf_out"])
def test_names_that_tensorflow_cannot_have(driver, name):
    with pytest.raises(UserError, match=re.escape(f"cannot name an input '{name}'")):
        driver.build(lambda **named: named[name], {name: "f32[]"}, "TF")


def test_transformed_functions_get_their_arguments_by_position(driver):
    def loss(w, x):
        return jnp.sum((w * x) ** 2)

    gradient = driver.build(jax.grad(loss), {"x": "f32[3]", "w": "f32[3]"})
    assert_same(driver.run(gradient, {"w": X, "x": Y}), 2 * X * Y**2)
    mapped = driver.build(jax.vmap(loss, (None, 0)), {"w": "f32[3]", "x": "f32[2,3]"})
    assert_same(driver.run(mapped, {"w": X, "x": M}), ((X * M) ** 2).sum(1))


def test_defaults_keywords_and_variadic_arguments(driver):
    def fn(a, b=10.0, /, c=100.0, d=1000.0, *, e):
        return a + b + c + d * e

    built = driver.build(fn, {"e": "f32[]", "d": "f32[]", "a": "f32[]"})
    assert driver.command(built.binary, "a=1", "d=2", "e=3").out == "out: f32[] = 117\n"
    built = driver.build(lambda *xs: xs[0] - xs[1], {"p": "f32[]", "q": "f32[]"})
    assert driver.command(built.binary, "p=1", "q=3").out == "out: f32[] = -2\n"
