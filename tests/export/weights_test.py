"""Weights from .safetensors and .npz files."""

import concurrent.futures
import gzip
import io
import json
import os
import pickle
import struct
import zipfile

import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import save_file

from jax_to_ir.errors import UserError
from jax_to_ir.export.weights import checkpoints
from tests.support.driver import assert_same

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


def test_a_native_library_reads_compressed_files_and_shards(driver, tmp_path):
    built = external(driver, tmp_path / "w.npz", "NATIVE")
    index, shards = save_shards(tmp_path, arrays(1))
    for given in ([save(tmp_path / "compressed.npz", arrays(1))], [index], shards):
        assert_same(driver.run(built, {"x": X}, *weights_flags(given)), expected(arrays(1)))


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
    reply = driver.command(built.binary, "x=[1,2,3]", f"--weights={path}")
    assert "w.npz: layers.0.w: it is damaged: its checksum is wrong" in reply.error
    with pytest.raises(UserError, match="w.npz: it is cut short or damaged: Bad CRC"):
        driver.build(layer, {"x": "f32[3]"}, weights={"params": str(path)})


INDEX = "model.safetensors.index.json"


def save_shards(directory, values):
    """As Hugging Face does. Returns the index and the shards."""
    directory.mkdir(exist_ok=True)
    weight_map = {
        key: f"model-0000{1 if 'layers' in key else 2}-of-00002.safetensors" for key in values
    }
    (directory / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": weight_map}, indent=2))
    return str(directory / INDEX), [
        save(directory / name, {key: values[key] for key in values if weight_map[key] == name})
        for name in sorted(set(weight_map.values()))
    ]


def weights_flags(paths):
    return [f"--weights={path}" for path in paths]


@pytest.fixture(scope="module")
def loading(driver, tmp_path_factory):
    return external(driver, tmp_path_factory.mktemp("weights") / "w.safetensors")


@pytest.fixture
def refusals(driver, loading):
    """What the build says of some files, and what the runner says."""

    def messages(*paths):
        with pytest.raises(UserError) as at_build:
            weights = {"params": list(map(str, paths))}
            driver.build(layer, {"params": DECLARED, "x": "f32[3]"}, weights=weights)
        reply = driver.command(loading.binary, "x=[1,2,3]", *weights_flags(paths))
        assert (reply.status, reply.out) == (1, "")
        return str(at_build.value), reply.error

    return messages


def test_more_bytes_than_the_header_covers(refusals, tmp_path):
    save(path := tmp_path / "w.safetensors", arrays())
    whole = path.read_bytes()
    path.write_bytes(whole[:-9] + whole)
    assert all("download that was restarted" in message for message in refusals(path))


@pytest.mark.parametrize("embed", [True, False])
def test_four_bit_floats(driver, tmp_path, embed):
    header = b'{"w": {"dtype": "F4", "shape": [2, 2], "data_offsets": [0, 2]}}'
    path = tmp_path / "w.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header + bytes([0x71, 0x4B]))
    options = {"weights": {"params": str(path)}, "embed_weights": embed}
    built = driver.build(lambda params, x: params["w"].astype("f4") * x, {"x": "f32[]"}, **options)
    outputs = driver.run(built, {"x": np.float32(2)}, *[f"--weights={path}"] * (not embed))
    assert outputs["out"].tolist() == [[1, 12], [-3, 4]]


def test_shards_are_embedded(driver, tmp_path):
    index, shards = save_shards(tmp_path, arrays())
    for given in (index, shards, [*shards, index]):
        built = driver.build(layer, {"x": "f32[3]"}, weights={"params": given})
        assert_same(driver.run(built, {"x": X}), expected(arrays()))


def test_shards_are_loaded(driver, tmp_path):
    weights = {"params": save_shards(tmp_path / "first", arrays())[0]}
    built = driver.build(layer, {"x": "f32[3]"}, weights=weights, embed_weights=False)
    values = arrays(1)
    index, shards = save_shards(tmp_path / "retrained", values)
    mixed = [shards[0], save(tmp_path / "rest.npz", {"scale": values["scale"]})]
    whole = [save(tmp_path / "whole.safetensors", values)]
    for given in ([index], shards, shards[::-1], [index, *shards], [*shards, index], mixed, whole):
        assert_same(driver.run(built, {"x": X}, *weights_flags(given)), expected(values))


def test_an_index_in_a_cache_of_links_and_from_windows(driver, loading, tmp_path):
    index, shards = save_shards(tmp_path / "snapshot", arrays(2))
    with open(index, "r+", encoding="utf-8-sig", newline="\r\n") as file:
        file.write(json.dumps(json.loads((tmp_path / "snapshot" / INDEX).read_text()), indent=4))
    for number, path in enumerate([index, *shards]):
        os.rename(path, tmp_path / f"blob{number}")
        os.symlink(tmp_path / f"blob{number}", path)
    embedded = driver.build(layer, {"x": "f32[3]"}, weights={"params": index})
    assert_same(driver.run(embedded, {"x": X}), expected(arrays(2)))
    assert_same(driver.run(loading, {"x": X}, f"--weights={index}"), expected(arrays(2)))


def test_shards_that_are_missing_or_overlap(refusals, tmp_path):
    index, shards = save_shards(tmp_path, arrays())
    for message in refusals(shards[0]):
        assert message.rstrip().endswith("hold the weights of params:\n  missing scale: f32[]")
    other = save(tmp_path / "other.npz", {"scale": np.float32(7)})
    for message in refusals(index, other):
        assert f"{other}: scale is also in {shards[1]}" in message
    os.remove(shards[1])
    for message in refusals(index):
        assert index in message and shards[1] in message


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"weight_map": {"scale": "a.npz"}}', "it lists scale in a.npz, which lacks it"),
        ('{"weight_map": {"scale": "../a.npz"}}', "must be a file in the index's directory"),
        ('{"weight_map": {"scale": "/a.npz"}}', "must be a file in the index's directory"),
        ('{"weight_map": {"scale": 1}}', "must be a file in the index's directory"),
        ('{"weight_map": {"scale": "%s"}}' % INDEX, "which lacks it"),  # noqa: UP031
        ('{"weight_map": {"scale": "config.json"}}', "config.json: it is JSON, not a shard"),
        ('{"weight_map": {"scale": "a.n', "bad index"),
        ('{"hidden_size": 384}', "it is JSON without a weight_map"),
    ],
)
def test_a_bad_index(refusals, tmp_path, text, problem):
    save(tmp_path / "a.npz", {"other": X})
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / INDEX).write_text(text)
    for message in refusals(tmp_path / INDEX):
        assert INDEX in message and problem in message


# A header of 640 bytes starts the file like a pickle, and one of 379 like JSON.
@pytest.mark.parametrize(("padding", "length"), [(b" ", 640), (b"\n", 379), (b"\t", 400)])
def test_a_header_that_starts_with_white_space(driver, loading, tmp_path, padding, length):
    path = tmp_path / "w.safetensors"
    save(path, arrays(3))
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = content[8:end].rjust(length, padding)
    path.write_bytes(struct.pack("<Q", length) + header + content[end:])
    embedded = driver.build(layer, {"x": "f32[3]"}, weights={"params": str(path)})
    assert_same(driver.run(embedded, {"x": X}), expected(arrays(3)))
    assert_same(driver.run(loading, {"x": X}, f"--weights={path}"), expected(arrays(3)))


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, pickle.dumps({}, 2))
    return content.getvalue()


FOREIGN = {
    "pytorch_model.bin": (zipped("model/data.pkl", "model/data/0"), "a PyTorch checkpoint"),
    "model.keras": (zipped("config.json", "model.weights.h5"), "a Keras model"),
    "old.pt": (pickle.dumps(1, 2), "a pickle, such as an old PyTorch checkpoint"),
    "params.pkl": (pickle.dumps(arrays()), "a pickle"),
    "tf_model.h5": (b"\x89HDF\r\n\x1a\n" + bytes(9), "an HDF5 file, such as Keras writes"),
    "w.npy": (b"\x93NUMPY\1\0v\0{'descr'", "a .npy file, whose array has no name"),
    "w.tar.gz": (gzip.compress(b"weights"), "compressed with gzip"),
    "index.json": ("{}".encode("utf-16"), "UTF-16 text, not UTF-8"),
    "model.gguf": (b"GGUF\3\0\0\0" + b" " + bytes(7), "a GGUF file"),
    "lfs.safetensors": (
        b"version https://git-lfs.github.com/spec/v1\n",
        "a Git LFS pointer; `git lfs pull` fetches the file itself",
    ),
    "404.safetensors": (b"<!DOCTYPE html>", "a web page, perhaps from a failed download"),
    "flax_model.msgpack": (b"\x81\xa6params\x80", "a Flax msgpack checkpoint"),
    "model.onnx": (b"\x08\x07\x12\x07pytorch", "an ONNX model"),
    "model.tflite": (b"\x1c\0\0\0TFL3\x14\0", "a TensorFlow Lite model"),
    "empty.npz": (b"", "empty"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_a_foreign_file_is_named_for_what_it_is(refusals, tmp_path, name):
    path, (content, what) = tmp_path / name, FOREIGN[name]
    path.write_bytes(content)
    formats = "Weights are .safetensors or .npz files, or a .safetensors.index.json"
    for message in refusals(path):
        assert message.rstrip().endswith(f"{path}: it is {what}. {formats}")


def test_a_directory_that_holds_no_checkpoint(refusals, tmp_path):
    for message in refusals(tmp_path):
        assert f"{tmp_path}: it is a directory" in message and "Weights are .safetensors" in message


def cut(path):
    os.truncate(path, 20)


def retrained(path):
    """Saves over the file: it has the same size, and other values."""
    other = path.with_stem("next")
    save(other, arrays(1))
    with open(path, "r+b") as file:
        file.write(other.read_bytes())


@pytest.mark.parametrize("change", [cut, retrained])
def test_a_file_that_is_saved_again_while_the_build_reads_it(path, change):
    save(path, arrays())
    os.utime(path, (1, 1))
    first, *_, last = checkpoints.read(str(path)).arrays
    np.testing.assert_array_equal(held := first.load(), arrays()[first.key])
    change(path)
    with pytest.raises(UserError, match=f"{path.name}: it changed while it was being read"):
        last.load()
    np.testing.assert_array_equal(held, arrays()[first.key])


@pytest.fixture
def run_while(driver, loading, tmp_path):
    """Runs a copy of the program, and calls `change` with it and with the weights as they load."""

    def run(change):
        program, weights, pipe = (tmp_path / name for name in ("p.pb", "w.safetensors", "pipe"))
        program.write_bytes(loading.binary.read_bytes())
        save(weights, arrays())
        os.utime(weights, (1, 1))
        os.mkfifo(pipe)
        arguments = [program, "x=[1,-2,3]", *weights_flags([weights, pipe])]
        with concurrent.futures.ThreadPoolExecutor() as threads:
            reply = threads.submit(driver.command, *arguments)
            # The loader has the program and the first shard open when it opens this empty one.
            with open(pipe, "wb") as last_shard:
                change(program, weights)
                last_shard.write(struct.pack("<Q", 2) + b"{}")
        return reply.result()

    return run


@pytest.mark.parametrize("change", [cut, retrained])
def test_a_file_that_is_saved_again_while_it_loads(run_while, change):
    reply = run_while(lambda _, weights: change(weights))
    assert (reply.status, reply.out) == (1, "")
    assert "w.safetensors: it changed while it was being read" in reply.error


def test_a_cut_program_and_renamed_weights_were_read_whole(run_while, tmp_path):
    def change(program, weights):
        os.truncate(program, 0)
        os.replace(save(tmp_path / "next.safetensors", arrays(1)), weights)

    out = json.loads(run_while(change).out.partition("=")[2])
    np.testing.assert_allclose(out, expected(arrays()), rtol=1e-6)
