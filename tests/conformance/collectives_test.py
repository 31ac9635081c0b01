"""Collectives on a mesh of one device."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax._src import config
from jax.sharding import AbstractMesh, AxisType
from jax.sharding import PartitionSpec as P

from jax_to_ir.export.mlir import single_device
from tests.conformance.coverage import X, all_of, check, jitted, refusal
from tests.support.driver import FORMATS, assert_same

MESH = jax.make_mesh((1, 1), ("p", "q"), (AxisType.Auto,) * 2)
TWO_DEVICES = AbstractMesh((2,), ("p",), (AxisType.Auto,))


def sharded(function, mesh=MESH):
    return jax.shard_map(function, mesh=mesh, in_specs=P("p"), out_specs=P("p"), check_vma=False)


def nothing_sent(b):
    return lax.ppermute(b, "p", [])


def in_a_loop(b):
    return lax.fori_loop(0, 3, lambda _, c: lax.ppermute(c, "p", [(0, 0)]) + lax.psum(b, "p"), b)


COLLECTIVES = {
    "all_gather": lambda b: (lax.all_gather(b, "p", axis=1), lax.all_gather(b.T, "p", tiled=True)),
    "all_to_all": lambda b: lax.all_to_all(b, "p", 0, 1, tiled=True),
    "axis_index": lambda b: b + lax.axis_index("p") + lax.axis_size("p"),
    "gradient": jax.grad(lambda b: jnp.sum(lax.all_gather(b, "p") ** 3 * lax.pmean(b, "p"))),
    "groups": lambda b: lax.psum(b, "p", axis_index_groups=[[0]]),
    "loop": in_a_loop,
    "nothing_sent": lambda b: [nothing_sent(v) for v in (b / 0, b > 0, b + 1j, b.view("i1"))],
    "pmax": lambda b: (lax.pmax(b, "p"), lax.pmin(b, "q")),
    "pmean": lambda b: lax.pmean(b, ("p", "q")),
    "ppermute": lambda b: lax.ppermute(b, "p", [(0, 0)]),
    "pshuffle": lambda b: lax.pshuffle(b, "p", [0]),
    "psum": lambda b: lax.psum((b, b > 0.5, b.astype(jnp.bfloat16)), "p"),
    "psum_scatter": lambda b: lax.psum_scatter(b[None], "p") + lax.psum_scatter(b, "q", tiled=True),
}


def test_under_shard_map_and_pmap(driver):
    def mapped(b):
        return lax.pmean(b, "p") + lax.axis_index("p"), lax.all_gather(b, "p"), nothing_sent(b)

    def fn(x):
        return sharded(all_of(COLLECTIVES))(x), jax.pmap(mapped, "p")(x[None])

    expected = jitted(fn)
    np.testing.assert_array_equal(expected[0]["ppermute"], X)
    np.testing.assert_array_equal(expected[0]["nothing_sent"][0], 0 * X)
    check(driver, fn, expected, FORMATS)


@pytest.mark.parametrize("format", ["STABLEHLO", "TF"])
def test_with_open_sizes(driver, format):
    def fn(x):
        gathered = sharded(lambda b: lax.all_gather(b, "p", tiled=True))(x)
        return sharded(nothing_sent)(x), gathered, sharded(in_a_loop)(x)

    built = driver.build(fn, {"x": "f32[n,4]"}, format)
    assert_same(driver.run(built, {"x": X[:2]}), (0 * X[:2], X[:2], 4 * X[:2]))


def test_inside_an_export(driver):
    exported = jax.export.export(jax.jit(sharded(lambda b: nothing_sent(b) + in_a_loop(b))))(X)
    built = driver.build(lambda x: exported.call(x), {"x": "f32[4,4]"}, "NATIVE")
    assert_same(driver.run(built, {"x": X}), 4 * X)


@pytest.fixture
def stored(monkeypatch):
    """Exports as earlier releases did, which left the collectives in."""
    monkeypatch.setattr(single_device, "remove_collectives", lambda module, fn: None)


def test_a_stored_program_runs(driver, stored):
    names = ("all_gather", "axis_index", "loop", "nothing_sent", "psum_scatter")

    def fn(x):
        return sharded(all_of({name: COLLECTIVES[name] for name in names}))(x)

    for format in ("STABLEHLO", "HLO"):
        built = driver.build(fn, {"x": X}, format)
        assert_same(driver.run(built, {"x": X}), jitted(fn))
    assert "collective-permute" in built.text.read_text()


def test_a_stored_program_runs_from_the_cache(driver, stored, tmp_path):
    built = driver.build(lambda x: sharded(in_a_loop)(x), {"x": "f32[1]"})
    replies = [
        driver.command(built.binary, "x=[2]", f"--cache_dir={tmp_path}", "--stats") for _ in "12"
    ]
    assert all(reply.out.startswith("out: f32[1] = [8]\n") for reply in replies)
    assert '"cache_hits": 1' in replies[1].out


@pytest.mark.parametrize("name", ["all_gather", "ppermute"])
def test_a_stored_graph_says_to_export_it_again(driver, stored, name):
    with pytest.raises((AssertionError, ValueError), match="Export it again with jax_to_tf"):
        driver.check(lambda x: sharded(COLLECTIVES[name])(x), {"x": X}, "TF")


@pytest.mark.parametrize(
    "operation",
    [
        "f32[2] collective-permute(x), source_target_pairs={{0,1},{1,0}}",
        "f32[4] all-gather(x), dimensions={0}, replica_groups={{0,1}}",
        "f32[4] all-gather(x), dimensions={0}, replica_groups=[1,2]<=[2]",
    ],
)
def test_foreign_hlo_for_several_devices(driver, tmp_path, operation):
    path = tmp_path / "foreign.txt"
    path.write_text(f"HloModule m\nENTRY e {{\n x = f32[2] parameter(0)\n y = {operation}\n}}\n")
    assert "y spans several devices" in driver.command(path, "--allow_xla_mismatch").error


@pytest.mark.parametrize("count", ["replica_count", "num_partitions"])
def test_foreign_hlo_that_counts_several_devices(driver, tmp_path, count):
    path = tmp_path / "foreign.txt"
    path.write_text(f"HloModule m, {count}=2\nENTRY e {{\n y = u32[] replica-id()\n}}\n")
    assert "it is for several devices" in driver.command(path, "--allow_xla_mismatch").error


@pytest.mark.parametrize("uses_shardy", [True, False])
def test_several_devices_fail_the_build(driver, uses_shardy):
    def fn(x):
        return sharded(lambda b: lax.psum(b, "p"), TWO_DEVICES)(x)

    with config.use_shardy_partitioner(uses_shardy):
        assert "several devices" in refusal(driver, fn)


def test_a_pmap_over_several_devices_fails_the_build(driver):
    def fn(x):
        return jax.pmap(jnp.negative)(x)

    with config.traceback_filtering("off"):  # As the command sets it.
        assert re.search("several devices.*jax.vmap", refusal(driver, fn))
        with pytest.raises(ValueError, match="axis to squeeze"):
            driver.build(lambda x: jax.pmap(lambda b: lax.squeeze(b, [0]))(x), {"x": "f32[1,4]"})


def test_what_jit_cannot_run_on_the_cpu_either(driver):
    def broadcast(x):
        return sharded(lambda b: lax.pbroadcast(b, "p", 0))(x)

    def ragged(x):
        sizes = [jnp.array([n]) for n in (1, 2, 0, 2)]
        return sharded(lambda b: lax.ragged_all_to_all(b, -b, *sizes, axis_name="p"))(x)

    for fn, name in ((broadcast, "pbroadcast"), (ragged, "ragged.all.to.all")):
        with pytest.raises(Exception, match=name):
            jax.jit(fn)(X)
        assert re.search(name, refusal(driver, fn))
