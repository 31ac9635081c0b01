"""Weights from .safetensors and .npz files."""

import json
import struct

import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import save_file

from jax_to_ir.errors import UserError
from tests.driver import assert_same

X = np.array([1, -2, 3], np.float32)
DECLARED = {"layers": [{"w": "f32[3,2]", "b": "f32[2]"}], "scale": "f32[]"}


def arrays(seed=0):
    rng = np.random.default_rng(seed)
    shapes = {"layers.0.w": (3, 2), "layers.0.b": (2,), "scale": ()}
    return {key: np.asarray(rng.normal(size=shape), np.float32) for key, shape in shapes.items()}


def layer(params, x):
    (first,) = params["layers"]
    return (x @ first["w"] + first["b"]) * params["scale"]


def expected(values):
    return (X @ values["layers.0.w"] + values["layers.0.b"]) * values["scale"]


def save(path, values):
    if path.suffix == ".safetensors":
        save_file(values, path, metadata={"note": 'é\n"'})
    else:
        (np.savez_compressed if "compressed" in path.name else np.savez)(path, **values)
    return str(path)


@pytest.fixture(params=["w.safetensors", "w.npz", "compressed.npz"])
def path(request, tmp_path):
    return tmp_path / request.param


def external(driver, path, format="HLO"):
    weights = {"params": save(path, arrays())}
    return driver.build(layer, {"x": "f32[3]"}, format, weights=weights, embed_weights=False)


def test_embedded(driver, format, path):
    built = driver.build(layer, {"x": "f32[3]"}, format, weights={"params": save(path, arrays())})
    path.unlink()
    assert built.names("inputs") == ["x"]
    for text in (False, True):
        assert_same(driver.run(built, {"x": X}, text=text), expected(arrays()))


def test_retraining_needs_no_rebuild(driver, format, path):
    built = external(driver, path, format)
    assert built.names("inputs") == ["x", "params.layers.0.b", "params.layers.0.w", "params.scale"]
    for seed in (1, 2):
        outputs = driver.run(built, {"x": X}, f"--weights={save(path, arrays(seed))}")
        assert_same(outputs, expected(arrays(seed)))


def test_without_a_file_the_runner_says_how_to_give_one(driver, tmp_path):
    reply = driver.command(external(driver, tmp_path / "w.npz").binary, "x=[1,2,3]")
    assert "params.scale: f32[]" in reply.error and "--weights=FILE" in reply.error


def test_flat_names_and_slashes(driver, tmp_path):
    def flat(params, x):
        return (x @ params["layers.0.w"] + params["layers.0.b"]) * params["scale"]

    slashed = {key.replace(".", "/"): value for key, value in arrays().items()}
    for fn, values in ((flat, arrays()), (layer, slashed)):
        weights = {"params": save(tmp_path / "w.npz", values)}
        built = driver.build(fn, {"x": "f32[3]"}, weights=weights, embed_weights=False)
        outputs = driver.run(built, {"x": X}, f"--weights={weights['params']}")
        assert_same(outputs, expected(arrays()))


def test_all_faults_in_one_error(driver, path):
    built = external(driver, path)
    wrong = save(path, {"layers.0.w": np.ones((2, 3), "f"), "typo": X, "other": X})
    with pytest.raises(UserError) as at_build:
        driver.build(layer, {"params": DECLARED, "x": "f32[3]"}, weights={"params": wrong})
    at_load = driver.command(built.binary, "x=[1,2,3]", f"--weights={wrong}").error
    for message in (str(at_build.value), at_load):
        assert sorted(line.strip() for line in message.splitlines()[1:]) == [
            "extra other: f32[3]",
            "extra typo: f32[3]",
            "misshapen layers.0.w: f32[3,2] is f32[2,3] there",
            "missing layers.0.b: f32[2]",
            "missing scale: f32[]",
        ]


@pytest.mark.parametrize("embed", [True, False])
def test_float64_needs_x64_or_a_declared_type(driver, path, embed):
    file = save(path, {key: value.astype(np.float64) for key, value in arrays().items()})
    options = {"weights": {"params": file}, "embed_weights": embed}
    with pytest.raises(UserError, match="x64 = True.*declare it as f32"):
        driver.build(layer, {"x": "f32[3]"}, **options)
    built = driver.build(layer, {"params": DECLARED, "x": "f32[3]"}, **options)
    flags = [] if embed else [f"--weights={file}"]
    assert_same(driver.run(built, {"x": X}, *flags), expected(arrays()))


def test_int64_narrows_only_when_it_fits(driver, path):
    def build(values, **options):
        weights = {"p": save(path, {"ids": np.array(values, np.int64)})}
        return driver.build(lambda p, x: x[p["ids"]], {"x": "f32[3]"}, weights=weights, **options)

    assert_same(driver.run(build([2, 0]), {"x": X}), X[[2, 0]])
    with pytest.raises(UserError, match="ids has values that do not fit in s32"):
        build([2**32 + 1, 0])
    built = build([2**32 + 1, 0], embed_weights=False)
    reply = driver.command(built.binary, "x=[1,2,3]", f"--weights={path}")
    assert "4294967297 at [0] does not fit in s32" in reply.error


@pytest.mark.parametrize("embed", [True, False])
def test_two_files_and_types_that_numpy_lacks(driver, tmp_path, embed):
    weights = {
        "a": save(tmp_path / "a.safetensors", {"w": X.astype(jnp.bfloat16), "none": X[:0]}),
        "b": save(tmp_path / "b.npz", {"w": np.asfortranarray(np.outer(X, X + 1)).astype(">f4")}),
    }
    built = driver.build(lambda a, b: b["w"] @ a["w"], {}, weights=weights, embed_weights=embed)
    flags = [] if embed else [f"--weights={name}={file}" for name, file in weights.items()]
    assert_same(driver.run(built, {}, *flags), np.outer(X, X + 1) @ X)
    refusal = driver.command(built.binary, f"--weights={weights['a']}").error
    assert ("takes no weights file" if embed else "say which these are") in refusal


def test_past_two_gigabytes(driver, tmp_path):
    count = 600_000_000
    header = json.dumps({"w": {"dtype": "F32", "shape": [count], "data_offsets": [0, 4 * count]}})
    path = tmp_path / "sparse.safetensors"
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header.encode())
        file.truncate(8 + len(header) + 4 * count)
    options = {"weights": {"p": str(path)}}
    with pytest.raises(UserError, match="2.40 GB.*embed_weights = False"):
        driver.build(lambda p: p["w"][7], {}, **options)
    built = driver.build(lambda p: p["w"][7], {}, embed_weights=False, **options)
    assert built.manifest["inputs"][0]["shape"] == [count]


def test_cut_and_foreign_files(driver, path):
    built = external(driver, path)
    whole = path.read_bytes()
    for content in [b"", b"not weights at all", *(whole[:n] for n in range(1, len(whole), 37))]:
        path.write_bytes(content)
        with pytest.raises(UserError, match=path.name):
            driver.build(layer, {"x": "f32[3]"}, weights={"params": str(path)})
        reply = driver.command(built.binary, "x=[1,2,3]", f"--weights={path}")
        assert reply.status == 1 and path.name in reply.error


def test_a_flipped_bit_in_an_npz(driver, tmp_path):
    path = tmp_path / "w.npz"
    built = external(driver, path)
    content = bytearray(path.read_bytes())
    content[content.index(arrays()["layers.0.w"].tobytes())] ^= 1
    path.write_bytes(content)
    assert "checksum" in driver.command(built.binary, "x=[1,2,3]", f"--weights={path}").error
