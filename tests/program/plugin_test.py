"""StableHLO on a real PJRT plugin: a CPU one, or under //tests:gpu_test JAX's for CUDA."""

import json
import os
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jax_to_ir.errors import UserError
from tests.support.driver import HLO_RUNNER, ROOT, assert_same

(PLUGIN,) = ROOT.parent.glob("*plugin_packages/site-packages/*_plugins/*/xla_*.so")
PLATFORM = "cuda" if "cuda" in PLUGIN.name else "cpu"
FLAG = f"--plugin={PLUGIN}"
RNG = np.random.default_rng(0)


def check(driver, fn, inputs, *flags, shapes=None, platforms=(PLATFORM,), **options):
    shapes = shapes or {name: jax.tree.map(jax.typeof, tree) for name, tree in inputs.items()}
    built = driver.build(fn, shapes, "STABLEHLO", platforms=platforms, **options)
    for text in (False, True):
        assert_same(driver.run(built, inputs, FLAG, *flags, text=text), jax.jit(fn)(**inputs))
    return built


def varied(params, x, unused, key):
    hidden = jax.nn.gelu(jnp.dot(x, params["w"], precision="highest") + params["b"])
    total, steps = jax.lax.scan(lambda c, row: (c + row, c), params["b"], hidden)
    return {"t": steps.T, "total": total, "same": x, "bits": jax.random.bits(key, (3,))}


def varied_inputs():
    w, b, x = (RNG.normal(size=shape).astype("f") for shape in ((4, 3), (3,), (5, 4)))
    return {"params": {"w": w, "b": b}, "x": x, "unused": np.int32(1), "key": jax.random.key(1)}


def test_names_layouts_and_numbers(driver):
    check(driver, varied, varied_inputs())


@pytest.mark.parametrize("platforms", [("cpu", "cuda"), ("cuda", "tpu", "cpu")])
def test_one_artifact_for_several_platforms(driver, platforms):
    def named(x):
        return jax.lax.platform_dependent(
            x, cpu=lambda x: x + 1, cuda=lambda x: x + 2, default=lambda x: x
        )

    check(driver, varied, varied_inputs(), platforms=platforms)
    built = driver.build(named, {"x": "s32[]"}, "STABLEHLO", platforms=platforms)
    assert driver.command(built.binary, "x=10").out == "out: s32[] = 11\n"
    assert (
        driver.command(built.binary, "x=10", FLAG).out
        == f"out: s32[] = {11 + (PLATFORM == 'cuda')}\n"
    )


@pytest.mark.parametrize("dtype", ["bool", "int4", "uint8", "bfloat16", "float16", "complex64"])
def test_types(driver, dtype):
    check(
        driver, lambda x: (x[::-1], x[:0]), {"x": jnp.array([[1, 0, 3], [4, 5, 6]]).astype(dtype)}
    )


def test_nan_is_not_dropped(driver):
    check(
        driver, lambda x: (jnp.maximum(x, 1), jnp.minimum(1, x)), {"x": np.array([np.nan, 2], "f")}
    )


def test_open_sizes(driver):
    built = check(
        driver, lambda x: x * x.shape[0], {"x": np.ones((3, 2), "f")}, shapes={"x": "f32[b,2]"}
    )
    assert (
        driver.command(built.binary, "x=[[1,2],[3,4]]", FLAG).out
        == "out: f32[2,2] = [[2, 4], [6, 8]]\n"
    )
    assert "expected f32[b,2]" in driver.command(built.binary, "x=[1]", FLAG).error


def test_weights_from_a_file(driver, tmp_path):
    np.savez(tmp_path / "w.npz", scale=np.array([2, 3], "f"))
    options = {
        "weights": {"p": str(tmp_path / "w.npz")},
        "embed_weights": False,
        "platforms": [PLATFORM],
    }
    built = driver.build(lambda p, x: p["scale"] * x, {"x": "f32[2]"}, "STABLEHLO", **options)
    assert (
        driver.command(built.binary, "x=[4,5]", FLAG, f"--weights={tmp_path}/w.npz").out
        == "out: f32[2] = [8, 15]\n"
    )


def test_the_cache_tells_backends_and_flags_apart(driver, tmp_path):
    built = driver.build(jnp.negative, {"x": "f32[]"}, "STABLEHLO", platforms=["cpu", "cuda"])

    def hits(*flags, **variables):
        command = [HLO_RUNNER, built.binary, "x=2", f"--cache_dir={tmp_path}", "--stats", *flags]
        result = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | variables, check=True
        )
        assert result.stderr == "" and result.stdout.startswith("out: f32[] = -2\n")
        return json.loads(result.stdout.splitlines()[-1])["cache_hits"]

    assert [hits(), hits(FLAG), hits(FLAG, XLA_FLAGS="--xla_backend_optimization_level=1")] == [
        0,
        0,
        0,
    ]
    assert [hits(), hits(FLAG)] == [1, 1]


def test_a_version_that_the_plugin_reads_needs_no_other_xla(driver, tmp_path):
    def run(**options):
        built = driver.build(
            jnp.negative, {"x": "f32[]"}, "STABLEHLO", platforms=[PLATFORM], **options
        )
        environment = os.environ | {"RULES_JAX_RUNTIME_DIR": str(tmp_path)}
        command = [HLO_RUNNER, built.binary, "x=2", FLAG]
        return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)

    assert run(stablehlo_version="1.13.0").stdout == "out: f32[] = -2\n"
    if PLATFORM == "cpu":
        assert 'export it with stablehlo_version = "1.13.3"' in run().stderr


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("99.0.0", "can be 0.9.0 to"),
        ("new", "is like 1.13.0"),
        ("0.9.0", "Raise `stablehlo_version`"),
    ],
)
def test_versions_that_cannot_be_written(driver, version, message):
    with pytest.raises(UserError, match=message):
        driver.build(
            lambda x: x.astype(jnp.float4_e2m1fn),
            {"x": "f32[2]"},
            "STABLEHLO",
            stablehlo_version=version,
        )


def test_what_a_plugin_cannot_run(driver):
    def error(fn, format, **options):
        return driver.command(
            driver.build(fn, {"x": "f32[2,2]"}, format, **options).binary, FLAG
        ).error

    assert "jax_to_stablehlo" in error(jnp.negative, "HLO")
    assert f'add "{PLATFORM}" to its `platforms`' in error(
        jnp.negative, "STABLEHLO", platforms=["tpu"]
    )
    if PLATFORM == "cpu":
        assert 'lapack = "never"' in error(lambda x: jnp.linalg.inv(x), "STABLEHLO")
    check(
        driver, lambda x: jnp.linalg.inv(x), {"x": np.array([[2, 1], [1, 4]], "f")}, lapack="never"
    )


@pytest.mark.parametrize(
    ("library", "message"),
    [
        ("absent.so", "No such file"),
        ("/lib/x86_64-linux-gnu/libm.so.6", "no GetPjrtApi"),
        (ROOT / "tests/program/old_plugin.so", "version 0.7 of the PJRT API"),
    ],
)
def test_what_is_no_plugin(driver, library, message):
    built = driver.build(jnp.negative, {"x": "f32[]"}, "STABLEHLO")
    assert message in driver.command(built.binary, "x=1", f"--plugin={library}").error


def test_client_options_reach_the_plugin(driver):
    name, value = {"cpu": ("cpu_device_count", 2), "cuda": ("memory_fraction", 0.1)}[PLATFORM]
    built = check(driver, varied, varied_inputs(), f"--plugin_option={name}={value}")
    no_device = {"cpu": "cpu_device_count=0", "cuda": "visible_devices=[99]"}[PLATFORM]
    reply = driver.command(built.binary, "--signature", FLAG, f"--plugin_option={no_device}")
    assert reply.status == 1 and "cannot use the plugin" in reply.error
    reply = driver.command(built.binary, f"--plugin_option={name}=1")
    assert "plugin options, but no plugin" in reply.error
    assert "takes NAME=VALUE" in driver.command(built.binary, FLAG, "--plugin_option=a").error


def test_a_gpu_plugin_is_told_not_to_take_every_gpu(driver):
    program = driver.build(jnp.sin, {"x": "f32[]"}, "STABLEHLO").binary

    def options(*given):
        flags = [f"--plugin={ROOT}/tests/program/gpu_like_plugin.so"]
        flags += [f"--plugin_option={option}" for option in given]
        return driver.command(program, *flags).error.strip().rpartition(": ")[2]

    assert options() == "preallocate=false;visible_devices=[0];"
    assert options("preallocate=true", "visible_devices=[2, 3]", "a=0.5", "b=-3", "c=x=1") == (
        "a=0.500000;b=-3;c='x=1';preallocate=true;visible_devices=[2,3];"
    )
