"""Symbolic sizes, and exports for several platforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jax_to_ir.errors import UserError
from tests.support.driver import assert_same

SHAPES = {"x": "f32[b,3]", "y": "f32[b]"}


def fn(x, y):
    centered = x - x.sum(0) / x.shape[0]
    return jnp.concatenate([centered, x]) * 2, jnp.sort(y), jnp.cumsum(y), x.T @ x


def inputs(size):
    rng = np.random.default_rng(size)
    return {"x": rng.normal(size=(size, 3)).astype("f"), "y": rng.normal(size=size).astype("f")}


@pytest.fixture(params=["STABLEHLO", "TF"])
def open_format(request):
    return request.param


def test_dims_fix_sizes(driver, format):
    built = driver.build(fn, SHAPES, format, dims={"b": 4})
    assert built.manifest["inputs"][0]["shape"] == [4, 3]
    assert_same(driver.run(built, inputs(4)), jax.jit(fn)(**inputs(4)))


def test_open_sizes(driver, open_format):
    built = driver.build(fn, SHAPES, open_format)
    assert built.manifest["outputs"][0]["shape"] == ["2*b", 3]
    for size, text in ((1, False), (7, False), (2, True)):
        assert_same(driver.run(built, inputs(size), text=text), jax.jit(fn)(**inputs(size)))


def test_sizes_must_agree(driver, open_format):
    built = driver.build(fn, SHAPES, open_format)
    reply = driver.command(built.binary, "x=[[1,2,3]]", "y=[1,2]")
    assert "the size b is 1 in x: f32[b,3], but 2 in y: f32[b]" in reply.error
    reply = driver.command(built.binary, *driver.assignments(inputs(0)))
    assert "the size b must be at least 1" in reply.error


def test_expressions(driver, open_format):
    shapes = {"x": "f32[2*b,n]", "y": "f32[b+1]"}
    built = driver.build(
        lambda x, y: x.reshape(-1, 4) * y[1:, None], shapes, open_format, dims={"n": 2}
    )
    assert driver.command(built.binary, "x=[[1,2],[3,4]]", "y=[9,2]").out == (
        "out: f32[1,4] = [[2, 4, 6, 8]]\n"
    )
    reply = driver.command(built.binary, "x=[[1,2],[3,4]]", "y=[9,2,1]")
    assert reply.status == 1 and "Input shapes do not match" in reply.error


def test_open_sizes_with_keys_loops_and_lapack(driver, open_format):
    def step(keys, a, scale):
        noise = jax.vmap(lambda key: jax.random.normal(key, (2,)))(keys)
        solved = jnp.linalg.solve(a, noise[..., None])[..., 0]
        scanned = jax.lax.scan(lambda c, row: (c + row, c), jnp.ones(2), solved)[1]
        return scanned * scale.astype(jnp.float32), jax.lax.top_k(noise.ravel(), 2)[0]

    shapes = {"keys": "key<fry>[b]", "a": "f32[b,2,2]", "scale": "bf16[]"}
    built = driver.build(step, shapes, open_format)
    given = {
        "keys": jax.random.split(jax.random.key(1), 4),
        "a": np.tile(np.array([[2, 1], [1, 3]], "f"), (4, 1, 1)),
        "scale": jnp.bfloat16(1.5),
    }
    assert_same(driver.run(built, given), jax.jit(step)(**given))


def test_hlo_needs_every_size(driver):
    with pytest.raises(UserError, match=r'b is open. Set dims = {"b": 8}'):
        driver.build(fn, SHAPES)


def test_an_unused_dim_is_a_misspelling(driver):
    with pytest.raises(UserError, match="sets bacth.*Did you mean 'batch'"):
        driver.build(jnp.sin, {"x": "f32[batch]"}, "STABLEHLO", dims={"bacth": 2})


@pytest.mark.parametrize("platforms", [["cpu", "cuda"], ["cuda", "tpu", "cpu"]])
@pytest.mark.parametrize("size", ["2", "b"])
def test_several_platforms(driver, platforms, size):
    def which(a):
        factor = jax.lax.platform_dependent(cpu=lambda: 2.0, default=lambda: 3.0)
        return jnp.linalg.cholesky(a) * factor

    donating = jax.jit(which, donate_argnums=0)
    built = driver.build(donating, {"a": f"f32[{size},1,1]"}, "STABLEHLO", platforms=platforms)
    assert (
        driver.command(built.binary, "a=[[[4]],[[9]]]").out == "out: f32[2,1,1] = [[[4]], [[6]]]\n"
    )


def test_a_program_for_another_platform_is_refused(driver):
    built = driver.build(jnp.sin, {"x": "f32[]"}, "STABLEHLO", platforms=["cuda"])
    assert "exported for cuda but would run on cpu" in driver.command(built.binary, "x=1").error
