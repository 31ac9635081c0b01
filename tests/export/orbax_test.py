"""Orbax checkpoints, as the real Orbax saves them."""

import os
import shutil
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest
import safetensors.numpy
from flax import linen, nnx

from jax_to_ir.command import to_safetensors
from jax_to_ir.errors import UserError
from jax_to_ir.export.weights import checkpoints
from tests.export import save_orbax
from tests.export.save_orbax import layer, parameters
from tests.support.driver import ROOT, assert_same

X = np.array([1, -2, 3], np.float32)
HERE = ROOT / "tests/export"


def save(path, tree, **options):
    ocp.Checkpointer(ocp.PyTreeCheckpointHandler(**options)).save(path, tree)
    return path


def files_in(directory):
    return [str(path) for path in directory.rglob("*") if path.is_file()]


def assert_holds(paths, seed):
    loaded = {array.key: array.load() for array in checkpoints.read(*map(str, paths)).arrays}
    np.testing.assert_array_equal(loaded["layers.0.w"], parameters(seed)["layers"][0]["w"])


@pytest.fixture
def convert(monkeypatch, tmp_path):
    def run(*arguments):
        output = tmp_path / "converted.safetensors"
        monkeypatch.setattr(sys, "argv", ["", *map(str, arguments), f"--output={output}"])
        to_safetensors.main()
        return output

    return run


@pytest.fixture
def check(driver, convert):
    """The checkpoint gives `expected`, both embedded and converted for loading."""

    def run(fn, directory, expected, **declared):
        options = {"input_shapes": {"x": "f32[3]", **declared}, "trial_compile": False}
        options["weights"] = {"params": str(directory)}
        assert_same(driver.run(driver.build(fn, **options), {"x": X}), expected)
        built = driver.build(fn, embed_weights=False, **options)
        assert_same(driver.run(built, {"x": X}, f"--weights={convert(directory)}"), expected)

    return run


def test_the_structure_is_the_one_that_was_saved(check, tmp_path):
    def fn(params, x):
        assert "name" not in params and len(params["stax"]) == 3
        return x * params["mlp/~/linear"]["0"] * params["rate"] + params["stax"][1][0] + params["n"]

    tree = {"mlp/~/linear": {"0": X + 4}, "stax": [(), (X * 2,), ()], "rate": 0.5, "n": 7}
    check(fn, save(tmp_path / "c", tree | {"name": "relu"}), fn(tree, X))


def test_types(check, tmp_path):
    def fn(params, x):
        noise = jax.random.uniform(jax.random.wrap_key_data(params.pop("key")), [3])
        return x + noise, {name: value.astype(jnp.float32) for name, value in params.items()}

    names = ["bfloat16", "float8_e4m3fn", "float8_e3m4", "int4", "bool"]
    tree = {name: jnp.asarray(X).astype(name) for name in names} | {"key": jax.random.key(5)}
    expected = fn(tree | {"key": jax.random.key_data(tree["key"])}, X)
    check(fn, save(tmp_path / "c", tree), expected)


def test_linen(check, tmp_path):
    model = linen.Sequential([linen.Dense(4), jnp.tanh, linen.Dense(2)])
    variables = model.init(jax.random.key(1), X)
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "c", variables)
    check(lambda params, x: model.apply(params, x), tmp_path / "c", model.apply(variables, X))


@pytest.mark.parametrize("saved_pure", [False, True])
def test_nnx(check, tmp_path, saved_pure):
    rngs = nnx.Rngs(1)
    model = nnx.Sequential(nnx.Linear(3, 4, rngs=rngs), jnp.tanh, nnx.Linear(4, 2, rngs=rngs))
    graph, state = nnx.split(model)
    pure = nnx.to_pure_dict(state)
    path = save(tmp_path / "c", pure if saved_pure else state)
    for declared in (state, pure):
        shapes = jax.tree.map(jax.typeof, declared)
        check(lambda params, x: nnx.merge(graph, params)(x), path, model(X), params=shapes)


@pytest.mark.parametrize("options", [{"use_ocdbt": False}, {"use_zarr3": True}])
def test_other_layouts(tmp_path, options):
    assert_holds([save(tmp_path / "c", parameters(1), **options)], 1)


def test_the_v1_interface(tmp_path):
    ocp.v1.save_pytree(tmp_path / "c", parameters(1))
    assert_holds([tmp_path / "c"], 1)


def test_a_manager_its_steps_and_their_items(tmp_path):
    with ocp.CheckpointManager(tmp_path) as manager:
        for step in (9, 10):
            items = {
                "state": ocp.args.StandardSave(parameters(step)),
                "note": ocp.args.JsonSave({}),
            }
            manager.save(step, args=ocp.args.Composite(**items))
    shutil.copytree(tmp_path / "9", tmp_path / "11.orbax-checkpoint-tmp")
    for directory, step in {"": 10, "9": 9, "9/state": 9}.items():
        assert_holds([tmp_path / directory], step)
        assert_holds(files_in(tmp_path / directory), step)
    with pytest.raises(UserError, match="has not finished saving"):
        checkpoints.read(str(tmp_path / "11.orbax-checkpoint-tmp"))
    (tmp_path / "9").rename(tmp_path / "best")
    with pytest.raises(UserError, match="holds several checkpoints: 10, best"):
        checkpoints.read(str(tmp_path))


@pytest.mark.parametrize("options", [{"step_prefix": "model"}, {"todelete_subdir": "trash"}])
def test_a_manager_with_other_names(tmp_path, options):
    options = ocp.CheckpointManagerOptions(max_to_keep=2, **options)
    with ocp.CheckpointManager(tmp_path, options=options) as manager:
        for step in (8, 9, 10):
            manager.save(step, args=ocp.args.StandardSave(parameters(step)))
    assert_holds([tmp_path], 10)
    assert_holds(files_in(tmp_path), 10)


def test_several_items_and_a_subtree(check, convert, tmp_path, capsys):
    items = {"model": parameters(1), "optimizer": {"count": np.arange(3, dtype="i4")}}
    with ocp.CheckpointManager(run := tmp_path / "run") as manager:
        arguments = {name: ocp.args.StandardSave(tree) for name, tree in items.items()}
        manager.save(0, args=ocp.args.Composite(**arguments))
    check(lambda params, x: layer(params["model"], x), run, layer(parameters(1), X))
    output = convert(run, "--subtree=model/layers")
    for name, value in safetensors.numpy.load_file(output).items():
        np.testing.assert_array_equal(value, parameters(1)["layers"][0][name.removeprefix("0.")])
    before = output.read_bytes()
    with pytest.raises(SystemExit):
        convert(run, "--subtree=modle")
    assert "Did you mean 'model'?" in capsys.readouterr().err and output.read_bytes() == before


def test_all_faults_in_one_error(driver, tmp_path):
    weights = {"params": files_in(save(tmp_path / "c", {"a": X, "b": X}))}
    with pytest.raises(UserError) as refusal:
        driver.build(lambda params: params, {"params": {"a": "f32[2]"}}, weights=weights)
    assert str(refusal.value) == (
        f"{tmp_path}/c does not hold the weights of params:\n"
        "  misshapen a: f32[2] is f32[3] there\n  extra b: f32[3]"
    )


@pytest.mark.parametrize("use_ocdbt", [True, False])
@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 9)])
def test_a_lost_or_cut_file_never_gives_other_values(tmp_path, use_ocdbt, damage):
    whole = save(tmp_path / "whole", parameters(1), use_ocdbt=use_ocdbt)
    wanted, refusals = jax.tree.leaves(parameters(1)), 0
    for index, file in enumerate(files_in(whole)):
        copy = shutil.copytree(whole, tmp_path / f"copy{index}")
        damage(copy / os.path.relpath(file, whole))
        try:
            loaded = [array.load() for array in checkpoints.read(str(copy)).arrays]
        except UserError as error:
            assert str(copy) in str(error) and "\n" not in str(error)
            refusals += 1
        else:
            np.testing.assert_equal(loaded, wanted, file)
    assert refusals >= 3


def test_without_orbax(tmp_path, monkeypatch):
    path = save(tmp_path / "c", parameters(1))
    monkeypatch.setitem(sys.modules, "orbax.checkpoint", None)
    with pytest.raises(UserError, match="include orbax-checkpoint to `deps`"):
        checkpoints.read(str(path))


def test_the_rules_on_a_checkpoint_of_other_devices(driver, tmp_path):
    expected = layer(parameters(save_orbax.SEED), X)
    flags = ["x=[1,-2,3]", f"--output_dir={tmp_path}"]
    weights = f"--weights={HERE}/orbax_weights.safetensors"
    for command in ([HERE / "orbax_embedded.pb"], [HERE / "orbax_loaded.pb", weights]):
        assert driver.command(*command, *flags).status == 0
        assert_same({"out": np.load(tmp_path / "out.npy")}, expected)


def test_retrained_weights_under_bazel_run(driver, tmp_path):
    retrained = save(tmp_path / "retrained", parameters(2))
    command = [HERE / "orbax_loaded.pb", "x=[1,-2,3]", f"--output_dir={tmp_path}"]
    for given in ([retrained], files_in(retrained)):
        reply = driver.command(*command, *(f"--weights={path}" for path in given))
        assert "`jax_to_safetensors DIRECTORY --output=FILE`" in reply.error
    subprocess.run(
        [HERE / "orbax_weights.convert.sh", "retrained", "--output=new.safetensors"],
        cwd=ROOT,
        env=os.environ | {"BUILD_WORKING_DIRECTORY": str(tmp_path)},
        check=True,
    )
    assert driver.command(*command, f"--weights={tmp_path}/new.safetensors").status == 0
    assert_same({"out": np.load(tmp_path / "out.npy")}, layer(parameters(2), X))
