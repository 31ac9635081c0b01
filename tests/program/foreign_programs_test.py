"""Programs that JAX wrote without rules_jax: serialized exports, StableHLO and HLO."""

import json
import struct

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.driver import ROOT, Built, assert_same, leaves_by_name

X = np.array([[1, 2], [-3, 0.5]], "f")


def squashed(x):
    return jnp.tanh(x @ x.T) + 1


def export(fn, *arguments, platforms=None, **keywords):
    return jax.export.export(jax.jit(fn), platforms=platforms)(*arguments, **keywords)


def open_array(sizes, scope=None):
    return jax.ShapeDtypeStruct(jax.export.symbolic_shape(sizes, scope=scope), "f")


def saved(driver, content):
    path = driver.new_directory() / "program"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def check(driver, path, inputs, expected, *flags):
    outputs = [{"name": name} for name in leaves_by_name({"out": expected})]
    assert_same(driver.run(Built(path, path, {"outputs": outputs}), inputs, *flags), expected)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_with_the_operations_of_a_newer_jax(driver, newline):
    text = """func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.exp2 %arg0 : tensor<2xf32>
      %1 = stablehlo.log2 %0 : tensor<2xf32> loc("model.py":3:4)
      %2 = stablehlo.fma %0, %1, %0 : tensor<2xf32>
      return %2 : tensor<2xf32>
    }""".replace("\n", newline)
    outputs = driver.run(
        Built(saved(driver, text), None, {"outputs": [{"name": "out"}]}),
        {"arg0": np.float32([29, 3])},
    )
    assert outputs["out"].tolist() == [30 * 2**29, 32]


def forms(exported):
    return [exported.serialize(), exported.mlir_module_serialized, exported.mlir_module()]


def without_fields(serialized, *fields):
    """As a version of JAX that does not write these fields of the root table would have it."""
    edited = bytearray(serialized)
    (root,) = struct.unpack_from("<I", edited)
    vtable = root - struct.unpack_from("<i", edited, root)[0]
    for field in fields:
        struct.pack_into("<H", edited, vtable + 4 + 2 * field, 0)
    return edited


@pytest.mark.parametrize("left_out", [(), (19, 22, 23), (3, 5)], ids=["now", "older", "newer"])
def test_an_export_with_pytrees_keys_and_an_unused_input(driver, left_out):
    def step(unused, params, key, *, scale):
        solved = jnp.linalg.solve(params["w"], params["b"][0])
        return {"solved": solved * scale, "bits": (jax.random.bits(key, (2,)), None)}

    arguments = (X * 9, {"w": X, "b": [X[0]]}, jax.random.key(4))
    scale = np.int32(3)
    path = saved(
        driver, without_fields(export(step, *arguments, scale=scale).serialize(), *left_out)
    )
    assert driver.command(path, "--signature").out == (
        "(arg0: f32[2,2], arg1.b.0: f32[2], arg1.w: f32[2,2], arg2: u32[2], scale: s32[])"
        " -> (out.bits.0: u32[2], out.solved: f32[2])\n"
    )
    inputs = {f"arg{i}": tree for i, tree in enumerate(arguments)} | {"scale": scale}
    check(driver, path, inputs, jax.jit(step)(*arguments, scale=scale))


def test_every_element_type_of_an_export(driver, x64):
    from jax._src.export import serialization

    dtypes = [d for d in serialization._dtype_to_dtype_kind if isinstance(d, np.dtype)]
    arrays = [np.array([1, 2]).astype(d) for d in dtypes if d != jax.dtypes.float0]
    keys = [jax.random.key(7, impl=impl) for impl in ("threefry2x32", "rbg", "unsafe_rbg")]
    assert len(arrays) >= 26
    values = arrays + keys
    # The loader compares each type that it read with the compiled program's.
    check(driver, saved(driver, export(lambda v: v, values).serialize()), {"arg0": values}, values)


def test_names_that_collide_are_numbered(driver):
    exported = export(lambda x, arg0: x - arg0, 1.0, arg0=2.0)
    reply = driver.command(saved(driver, exported.serialize()), "arg0=5", "arg1=3")
    assert reply.out == "out: f32[] = 2\n"


@pytest.mark.parametrize("form", range(3))
def test_fixed_and_open_sizes(driver, form):
    check(driver, saved(driver, forms(export(squashed, X))[form]), {"arg0": X}, squashed(X))

    def pair(x, y):
        return jnp.concatenate([x, x]).sum(1), x * y[:, None] / x.shape[0]

    rows = open_array("b, 2")
    path = saved(driver, forms(export(pair, rows, jax.ShapeDtypeStruct(rows.shape[:1], "f")))[form])
    sizes = ("b", "2*b") if form == 0 else ("?", "?")
    assert driver.command(path, "--signature").out == (
        "(arg0: f32[{0},2], arg1: f32[{0}]) -> (out.0: f32[{1}], out.1: f32[{0},2])\n".format(
            *sizes
        )
    )
    for x in (X, np.tile(X, (3, 1))[:5]):
        check(driver, path, {"arg0": x, "arg1": x[:, 0]}, jax.jit(pair)(x, x[:, 0]))
    reply = driver.command(path, "arg0=[[1,2]]", "arg1=[1,2]")
    message = "the size b is 1" if form == 0 else "for inputs of (tensor<1x2xf32>, tensor<2xf32>)"
    assert reply.status == 1 and message in reply.error and reply.error.count("\n") == 1


@pytest.mark.parametrize("form", range(3))
def test_open_sizes_only_inside(driver, form):
    inner = export(lambda x: x / x.shape[0] + 1, open_array("b, 2"))
    check(driver, saved(driver, forms(export(inner.call, X))[form]), {"arg0": X}, X / 2 + 1)


def test_unnamed_sizes_are_independent(driver):
    path = saved(driver, export(lambda x: x.T * 2, open_array("m, n")).mlir_module())
    assert driver.command(path, "arg0=[[1,2,3]]").out == "out: f32[3,1] = [[2], [4], [6]]\n"


def test_an_expression_may_be_zero(driver):
    whole = open_array("b")
    rest = jax.ShapeDtypeStruct((whole.shape[0] - 1,), "f")
    path = saved(driver, export(lambda x, y: jnp.concatenate([x, y]) * 2, whole, rest).serialize())
    check(driver, path, {"arg0": X[0, 1:], "arg1": X[0, :0]}, np.float32([4]))


def test_an_export_is_cached_and_inspected(driver, tmp_path):
    for factor in (2, 3, 2):
        path = saved(driver, export(lambda _, x, f=factor: jnp.exp(x) * f, X, X).serialize())
        flags = (f"--cache_dir={tmp_path}/cache", f"--dump_values={tmp_path}")
        check(driver, path, {"arg0": X * 0, "arg1": X}, np.exp(X) * factor, *flags)
    assert len(list((tmp_path / "cache").iterdir())) == 2
    first = json.loads((tmp_path / "index.json").read_text())["values"][0]
    assert first["name"] == "arg1" and np.load(tmp_path / first["file"]).tolist() == X.tolist()


def test_the_platforms_of_an_export(driver):
    def which(x):
        return x * jax.lax.platform_dependent(cpu=lambda: 2.0, default=lambda: 3.0)

    both = export(which, X, platforms=["cuda", "cpu"])
    check(driver, saved(driver, both.serialize()), {"arg0": X}, X * 2)
    other = export(which, X, platforms=["cuda"])
    assert "for cuda but would run on cpu" in driver.command(saved(driver, other.serialize())).error


def test_an_export_on_a_plugin(driver):
    (plugin,) = ROOT.parent.glob("*plugin_packages/site-packages/*_plugins/*/xla_*.so")
    for shape in (X, open_array("b, 2")):
        path = saved(driver, export(lambda _, x: squashed(x), X, shape).serialize())
        check(driver, path, {"arg0": X * 9, "arg1": X}, squashed(X), f"--plugin={plugin}")


def test_an_export_for_several_devices(driver):
    mesh = jax.sharding.AbstractMesh((2,), ("x",))
    sharding = jax.sharding.NamedSharding(mesh, jax.P("x"))
    exported = export(lambda x: x * 2, jax.ShapeDtypeStruct((4,), "f", sharding=sharding))
    assert "exported for 2 devices" in driver.command(saved(driver, exported.serialize())).error


def test_a_damaged_export_gets_a_message_or_the_same_numbers(driver):
    exported = export(lambda _, x: {"y": x * 2}, 1, open_array("b"))
    whole = bytes(exported.serialize())
    start = whole.index(exported.mlir_module_serialized)
    around = [*range(start), *range(start + len(exported.mlir_module_serialized), len(whole))]
    cut = [whole[:size] for size in range(1, len(whole) - 50, 37)]
    changed = [whole[:at] + b"\xf7" + whole[at + 1 :] for at in around]
    path, refused = saved(driver, b""), 0
    for content in cut + changed:
        path.write_bytes(content)
        reply = driver.command(path, "--signature")
        assert reply.status == 1 or content not in cut
        refused += reply.error.startswith(f"hlo_runner: {path}: ")
    assert refused > len(cut) + len(changed) // 4


@pytest.mark.parametrize(
    ("parameter", "message"),
    [("tensor<*xf32>", "unranked"), ("tuple<tensor<f32>>", "of type tuple")],
)
def test_open_sizes_beside_a_type_that_cannot_be_passed(driver, parameter, message):
    text = f"""func.func @main(%x: tensor<?xf32>, %y: {parameter}) -> tensor<?xf32> {{
      return %x : tensor<?xf32>
    }}"""
    assert message in driver.command(saved(driver, text)).error


@pytest.mark.parametrize("text", ["module {}", "module { module @main {} }"])
def test_a_module_without_a_main_function(driver, text):
    assert "has no function `main`" in driver.command(saved(driver, text)).error


def test_optimized_hlo_gets_advice_that_works(driver):
    lowered = jax.jit(squashed).lower(X)
    compiled = lowered.compile()
    optimized = [
        compiled.as_text(),
        compiled.as_text().replace("is_scheduled=true, ", ""),
        compiled.runtime_executable().hlo_modules()[0].as_serialized_hlo_module_proto(),
        lowered.as_text("hlo").replace(", entry_", ", is_scheduled=true, entry_", 1),
    ]
    errors = [driver.command(saved(driver, c), "--allow_xla_mismatch").error for c in optimized]
    for error in [*errors, driver.command(saved(driver, optimized[0])).error]:
        assert "already optimized" in error and error.count("\n") == 1
        assert "`jax.jit(f).lower(x).as_text()`" in error
    check(driver, saved(driver, lowered.as_text()), {"arg0": X}, squashed(X))


HANDWRITTEN = """ENTRY main {
  x = f32[2] parameter(0), metadata={op_name="{...} is_scheduled=true"}
  c = f32[2] constant({3, 4})  // and so on...
  ROOT y... = f32[2] multiply(x,
                           c)
}"""


@pytest.mark.parametrize("start", ["", "HloModule m\n", '/* 5" wide */ // a\n/**/HloModule m\n'])
def test_handwritten_hlo(driver, start):
    def run(text):
        return driver.command(saved(driver, start + text), "arg0=[2,3]", "--allow_xla_mismatch")

    assert run(HANDWRITTEN).out == "out: f32[2] = [6, 12]\n"
    # XLA's parser would fill these with random numbers.
    for elided in ("{...}", "{ ... }", '/* " */ {...}'):
        assert "constants were left out" in run(HANDWRITTEN.replace("{3, 4}", elided)).error
