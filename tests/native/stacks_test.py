"""Stacked weights and caches. tests/differential/respellings.py draws more spellings."""

import collections
import functools
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import checkify
from safetensors.numpy import save_file

from jax_to_ir.native import missed_paths
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.plan import walk
from jax_to_ir.signature import pytrees
from models.llama import model
from tests.support.driver import assert_same

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32) / np.float32(shape[-1] ** 0.5)


@pytest.fixture
def check(driver, tmp_path):
    def check(fn, params, inputs, embed=False, tolerance=1e-5):
        leaves = pytrees.named_leaves(params, "params")[0]
        path = tmp_path / "weights.safetensors"
        save_file({name.removeprefix("params."): leaf for name, leaf in leaves}, path)
        options = {"weights": {"params": str(path)}, "embed_weights": embed}
        built = driver.build(fn, inputs, "SANITIZED", **options)
        _, expected = jax.jit(checkify.checkify(fn))(params=params, **inputs)
        flags = [] if embed else [f"--weights={path}"]
        assert_same(driver.run(built, inputs, *flags), expected, tolerance)
        return built

    return check


def steps_in_a_call(built):
    return [step for step, _ in walk(built.plan.entry_points[0].steps)]


def largest_written(built):
    """By XLA's kernels and copies, in bytes, but for updates in place."""
    kernels = [s for s in steps_in_a_call(built) if isinstance(s, steps.Kernel | steps.Copy)]
    written = (
        s.result if isinstance(s, steps.Copy) else s.results[0]
        for s in kernels
        if isinstance(s, steps.Copy) or not any(map(s.results[0].overlaps, s.arguments))
        if not s.origin.operation.target
    )
    return max((buffer.size for buffer in written), default=0)


def misses(built):
    return missed_paths.of_method(built.plan.entry_points[0], built.compiled)


def llama_params(layers, words):
    def linear(*shape):
        return {"weight": normal(*shape).astype(jnp.bfloat16)}

    def layer():
        attention = {f"{n}_proj": linear(192 if n in "kv" else 576, 576) for n in "qkvo"}
        mlp = {
            "gate_proj": linear(64, 576),
            "up_proj": linear(64, 576),
            "down_proj": linear(576, 64),
        }
        norms = {f"{name}_layernorm": linear(576) for name in ("input", "post_attention")}
        return {"self_attn": attention, "mlp": mlp, **norms}

    parts = {"embed_tokens": linear(words, 576), "norm": linear(576)}
    return {"model": parts | {"layers": [layer() for _ in range(layers)]}}


@pytest.mark.parametrize(("count", "embed"), [(1, False), (20, False), (1, True)])
def test_a_llama_as_written(check, count, embed):
    params, shape = llama_params(3, 300), (3, 200, 3, 64)
    cache = {"k": normal(*shape), "v": normal(*shape), "length": np.int32(70)}
    inputs = {"cache": cache, "tokens": RNG.integers(300, size=count, dtype=np.int32)}
    built = check(model.extend, params, inputs, embed)

    kinds = collections.Counter(map(type, steps_in_a_call(built)))
    assert (kinds[steps.Attention], kinds[steps.Matmul], kinds[steps.PackPanels]) == (3, 22, 0)
    assert all(each.narrow and each.is_packed for each in built.plan.steps_of(steps.Matmul))
    assert largest_written(built) <= count * 576 * 4
    stored = built.plan.weights_bytes + len(built.plan.constants)
    assert stored < 1.02 * sum(leaf.nbytes for leaf in jax.tree.leaves(params))
    assert all(len(stage.inputs) == 1 for stage in built.plan.preparation.stages)
    assert misses(built) == []


@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize("dtype", ["f4", jnp.bfloat16, "i1"])
def test_experts_are_read_in_place_at_any_index(check, embed, dtype):
    def fn(params, x, layer, chosen):
        w = params["w"].astype("f4")
        return [
            x @ w[layer, chosen[0]],
            x @ w[1][chosen[1]].T,
            jnp.einsum("mk,ekn->emn", x, w[0][chosen]),
        ]

    inputs = {"x": normal(2, 72), "layer": np.int32(1), "chosen": np.int32([7, -2])}
    built = check(fn, {"w": (99 * normal(2, 3, 72, 72)).astype(dtype)}, inputs, embed)
    matmuls = built.plan.steps_of(steps.Matmul)
    assert [bool(each.rhs.index) for each in matmuls] == [True] * 4
    assert all(each.is_packed and bool(each.narrow) == (dtype != "f4") for each in matmuls)
    assert largest_written(built) < 72 * 72


def test_weights_without_elements(check):
    def fn(params, x):
        return x[:, :0] @ params["w"][0, :0] + x @ params["w"][1]

    check(fn, {"w": normal(2, 72, 72)}, {"x": normal(2, 72)})


def test_a_long_loop_stays_one_and_packs_its_weights_on_loading(check):
    def fn(params, x):
        return lax.scan(lambda x, w: (x + x @ w.T / 16, None), x, params["w"].astype("f4"))[0]

    built = check(fn, {"w": normal(200, 64, 64).astype(jnp.bfloat16)}, {"x": normal(1, 64)})
    (matmul,) = built.plan.steps_of(steps.Matmul)
    assert matmul.rhs.count == 200 and matmul.narrow and matmul.rhs.storage.kind == "weights"


def test_work_on_weights_in_a_loop_or_a_branch_happens_on_loading(check):
    def fn(params, x, trips):
        both = jnp.concatenate([params["a"], params["b"]], 1)

        def body(_, x):
            y = jnp.tanh(x @ both)
            return lax.cond(y[0, 0] > 0, lambda: y[:, 96:] @ (2 * params["a"]).T, lambda: x)

        return lax.fori_loop(0, trips, body, x)

    params = {name: normal(96, 96) for name in "ab"}
    built = check(fn, params, {"x": normal(4, 96), "trips": np.int32(3)})
    assert [each.is_packed for each in built.plan.steps_of(steps.Matmul)] == [True, True]
    assert largest_written(built) < 96 * 96


@pytest.mark.parametrize("loop", ["scan", "stack", "at", "fori_loop"])
def test_a_stacked_cache_is_updated_in_place(driver, loop):
    def layer(at, x, cache):
        cache = cache.at[at].set(x[0])
        return x + jax.nn.softmax(x @ cache.T) @ cache, cache

    @functools.partial(jax.jit, donate_argnames="stack")
    def fn(x, stack, at):
        def in_stack(i, state):
            x, cache = layer(at, state[0], state[1][i])
            return x, lax.dynamic_update_index_in_dim(state[1], cache, i, 0)

        if loop == "scan":
            return lax.scan(functools.partial(layer, at), x, stack)
        if loop == "fori_loop":
            return lax.fori_loop(0, 3, in_stack, (x, stack))
        caches = []
        for i in range(3):
            x, cache = layer(at, x, stack[i])
            stack, caches = stack.at[i].set(cache) if loop == "at" else stack, [*caches, cache]
        return x, stack if loop == "at" else jnp.stack(caches)

    inputs = {"x": normal(2, 32), "stack": normal(3, 300, 32), "at": np.int32(7)}
    built = driver.build(fn, inputs, "NATIVE")
    assert_same(driver.run(built, inputs), fn(**inputs), 1e-5)
    assert largest_written(built) < 300 * 32


def test_a_benchmark_starts_each_call_from_the_same_donated_state(driver):
    @functools.partial(jax.jit, donate_argnames="counts")
    def fn(counts):
        checkify.check(counts[7] == 1, "it was not reset")
        return counts.at[7].add(1)

    built = driver.build(fn, {"counts": "s32[20000]"}, "NATIVE")
    reply = driver.command(built.binary, "--fill=1", "--benchmark=0.01")
    assert json.loads(reply.out)["calls"] >= 10, reply.error


def dropped_out(q, keep):
    return (jax.nn.softmax(q @ q.T) * keep) @ q


MISSES = {
    "`multiply` comes between": (lambda params, x: dropped_out(x, x[0, 0]), "f4"),
    "only bf16, 8-bit and 4-bit": (lambda params, x: x @ params["w"][0], "f2"),
    "`multiply` combines them": (lambda params, x: x @ (params["w"][0] * x[0]), "f4"),
    "only up to 64": (lambda params, x: x[0] @ params["w"][x[:65, 0].astype(int)], "f4"),
    "not donated": (lambda params, x: x.at[x[0, 0].astype(int)].set(1), "f4"),
    "one key": (lambda params, x: lax.sort((x.ravel(), -x.ravel()), num_keys=2), "f4"),
}


@pytest.mark.parametrize("reason", MISSES)
def test_a_missed_fast_path_names_its_line(driver, tmp_path, reason):
    fn, dtype = MISSES[reason]
    save_file({"w": normal(2, 256, 256).astype(dtype)}, path := tmp_path / "w.safetensors")
    options = {"weights": {"params": str(path)}, "embed_weights": False}
    built = driver.compile(driver.export(fn, {"x": "f32[1024,256]"}, **options))
    (line,) = missed_paths.note_for(built.plan.entry_points, [built.compiled]).splitlines()
    assert line.startswith("jax_cc_library: tests/native/stacks_test.py:") and reason in line
