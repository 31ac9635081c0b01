"""The jax_to_ir command, as a user runs it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.support.driver import HLO_RUNNER, ROOT, XLA_TOOL
from tests.support.progress import without_progress

PROG = """\
import jax
import jax.numpy as jnp

def fn(x, y, z):
    return jnp.dot(x, y) / z

def helper(x):
    return x @ jnp.ones(7)

def broken(x):
    return helper(x)

def total(x, axes):
    return x.sum(axis=axes)

def options(x, on, nothing, limit, tree, text):
    assert on is True and nothing is None and text == "a 😀"
    return jnp.minimum(x, limit) * tree["scale"] + tree["inner"]["shift"].reshape(2)

def counted(x, offset):
    return x + offset

class Model:
    def apply(self, x):
        return 3 * x

model = Model()
"""
X = '--input_shapes={"x": "f32[2]"}'


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    (tmp_path / "prog.py").write_text(PROG)
    monkeypatch.chdir(tmp_path)


def tool(*flags, xla=True, python=("-m", "jax_to_ir")):
    command = [sys.executable, "-B", "-P", *python, "--ir_dest=out.pb", *flags]
    command += [f"--xla_tool={XLA_TOOL}"] if xla else []
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    result.stderr = without_progress(result.stderr)
    return result


def convert(*flags, **options):
    result = tool(*flags, **options)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def failure(*flags, status=1):
    result = tool(*flags)
    assert result.returncode == status and os.listdir() == ["prog.py"]
    assert "jax_to_ir/" not in result.stderr and "site-packages" not in result.stderr
    return result.stderr


@pytest.mark.parametrize("format", ["HLO", "TF", "stablehlo"])
def test_the_original_flags(driver, format):
    convert(
        *("--fn", "prog.fn", "--input_shapes", '[("y", "f32[2,1]"), ("x", "f32[2]")]'),
        *("--constants", '{"z": 4}', "--ir_format", format, "--ir_human_dest", "out.txt"),
        "--manifest_dest=out.json",
    )
    for name in ("out.pb", "out.txt"):
        reply = driver.command(os.path.abspath(name), "0=[[3],[4]]", "1=[1,2]")
        assert reply.out == "out: f32[1] = [2.75]\n"
    with open("out.json") as file:
        manifest = json.load(file)
    assert manifest["inputs"][0] == {"name": "y", "dtype": "f32", "shape": [2, 1]}
    assert (manifest["format_version"], manifest["xla"].split()[0]) == (1, "tensorflow-cpu")


def test_constants(driver):
    plain = '{"on": true, "nothing": null, "limit": inf, "text": "a \\ud83d\\ude00"}'
    evaled = """{"tree": "{'scale': 2, 'inner': {'shift': [[10], [20]]}}"}"""
    convert("--fn=prog:options", X, f"--constants={plain}", f"--evaled_constants={evaled}")
    assert driver.command(os.path.abspath("out.pb"), "x=[1,2]").out == "out: f32[2] = [12, 24]\n"


def test_the_text_holds_long_constants(driver):
    constants = f"--constants={ {'offset': list(range(1, 12))} }"
    convert("--fn=prog.counted", '--input_shapes={"x": "s32[]"}', constants, "--ir_human_dest=t")
    expected = f"out: s32[11] = {list(range(101, 112))}\n"
    assert driver.command(os.path.abspath("t"), "x=100").out == expected


@pytest.mark.parametrize(
    ("name", "value"), [("prog.model.apply", 1.5), ("jax.numpy.sin", np.sin(0.5))]
)
def test_functions_are_resolved(driver, name, value):
    convert(f"--fn={name}", '--input_shapes=[["x", "f32[]"]]')
    out = driver.command(os.path.abspath("out.pb"), "x=0.5").out
    assert float(out.split("=")[1]) == pytest.approx(value)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fn=porg.fn", X], "there is no module 'porg'. Did you mean 'prog'?"),
        (["--fn=prog.totl", X], "prog has no 'totl'. Did you mean 'total'?"),
        (["--fn=prog.model.aply", X], "Did you mean 'apply'?"),
        (["--fn=models/prog.py:fn", X], "such as models.prog.fn"),
        (
            ["--fn=prog.total", X, '--constants={"axis": 0}'],
            "no argument 'axis'. Did you mean 'axes'?",
        ),
        (["--fn=prog.fn", X], "fn needs y, z"),
        (["--fn=prog.helper", '--input_shapes=[("x", "f32[]"), ("x", "f32[]")]'], "names x twice"),
        (["--fn=prog.helper", X, '--constants={"x": 1}'], "both `input_shapes` and `constants`: x"),
        (["--fn=prog.fn", X, '--constants={"z": 1, "z": 2}'], "the key 'z' appears twice"),
        (["--fn=prog.fn", X, '--constants={"z": 1}', '--evaled_constants={"z": "1"}'], "both"),
        (["--fn=prog.counted", X, '--constants={"offset": [[1], [2, 3]]}'], "rows differ"),
        (["--fn=prog.helper", '--input_shapes="f32[2]"'], "must be pairs"),
        (["--fn=prog.helper", '--input_shapes={"x": "f33[2]"}'], "input x: Invalid shape"),
        (["--fn=prog.helper", '--input_shapes={"x": (2, 3)}'], 'a shape such as "f32[2,3]"'),
    ],
)
def test_one_line_for_a_bad_spec(flags, message):
    error = failure(*flags)
    assert message in error and error.count("\n") == 1


def test_an_error_shows_only_the_users_frames():
    lines = failure("--fn=prog.broken", X).splitlines()
    assert [line.strip() for line in lines if "File" in line] == [
        'File "prog.py", line 11, in broken',
        'File "prog.py", line 8, in helper',
    ]
    assert lines[-1].startswith("TypeError: dot_general")


def test_a_list_as_a_static_value(driver):
    shapes = '--input_shapes={"x": "f32[1,2]"}'
    assert "write a tuple: (0, 1)" in failure(
        "--fn=prog.total", shapes, '--constants={"axes": [0, 1]}'
    )
    convert("--fn=prog.total", shapes, '--constants={"axes": (0, 1)}')
    assert driver.command(os.path.abspath("out.pb"), "x=[[1,2]]").out == "out: f32[] = 3\n"


def test_usage():
    problem, usage = failure("--fn=prog.fn", status=2).splitlines()
    assert "--input_shapes must have a value" in problem and usage.startswith("usage: jax_to_ir")
    assert "--evaled_constants" in tool("--help").stdout


@pytest.mark.parametrize("text", ["missing/out.txt", ".", "out.pb", "/dev/full"])
def test_a_destination_that_cannot_be_written(text):
    assert "--ir_human_dest" in failure("--fn=prog.model.apply", X, f"--ir_human_dest={text}")


def test_a_failure_leaves_earlier_outputs_alone(tmp_path):
    (tmp_path / "out.pb").write_text("earlier")
    assert tool("--fn=prog.broken", X, "--ir_human_dest=out.txt").returncode == 1
    assert sorted(os.listdir()) == ["out.pb", "prog.py"]
    assert (tmp_path / "out.pb").read_text() == "earlier"


def test_text_to_standard_output():
    assert tool("--fn=prog.model.apply", X, "--ir_human_dest=/dev/stdout").stdout.startswith(
        "HloModule"
    )


def test_huge_inputs_are_never_allocated_and_tensorflow_is_not_imported(tmp_path):
    (tmp_path / "huge.py").write_text(
        "import sys, importlib.util\n"
        "def fn(x):\n"
        "    assert importlib.util.find_spec('tensorflow') and 'tensorflow' not in sys.modules\n"
        "    return x + 1\n"
    )
    convert("--fn=huge.fn", '--input_shapes={"x": "f32[1000000,1000000]"}', "--ir_human_dest=t")
    assert "f32[1000000,1000000]" in (tmp_path / "t").read_text()


def test_user_code_may_define_the_same_flags_and_may_not_exit(driver, tmp_path):
    (tmp_path / "flagged.py").write_text(
        "from absl import flags\nW = flags.DEFINE_float('weights', 2, '')\n"
        "def fn(x): return x * W.value\ndef leave(x): raise SystemExit(0)\n"
    )
    assert tool("--fn=flagged.leave", X).returncode == 1
    convert("--fn=flagged.fn", X)
    assert driver.command(os.path.abspath("out.pb"), "x=[1,3]").out == "out: f32[2] = [2, 6]\n"


def test_main_under_absl(driver):
    script = "from absl import app; import jax_to_ir as j; j.set_up_flags(); app.run(j.main)"
    convert("--fn=prog.model.apply", X, python=("-c", script))
    assert driver.command(os.path.abspath("out.pb"), "x=[1,2]").out == "out: f32[2] = [3, 6]\n"


def test_hlo_that_jaxlib_wrote_is_refused():
    convert("--fn=prog.model.apply", X, "--ir_human_dest=out.txt", xla=False)
    for name in ("out.pb", "out.txt"):
        command = [HLO_RUNNER, name, "x=[1,2]"]
        refused = subprocess.run(command, capture_output=True, text=True, check=False)
        assert refused.returncode == 1
        for part in ("jaxlib 0.", "tensorflow-cpu 2.", "jax_to_stablehlo", "--allow_xla_mismatch"):
            assert part in refused.stderr
        allowed = subprocess.check_output([*command, "--allow_xla_mismatch"], text=True)
        assert allowed == "out: f32[2] = [3, 6]\n"


@pytest.mark.parametrize("format", ["HLO", "TF", "STABLEHLO"])
def test_the_same_bytes_in_two_directories_and_environments(tmp_path, format):
    source = (
        "import jax\ndef fn(x):\n  for name in {'a', 'bb', 'ccc', 'dddd'}: x = x * 2 + len(name)\n"
        "  return x + jax.random.normal(jax.random.key(%d), (2,))\n"
    )
    hostile = {"JAX_THREEFRY_PARTITIONABLE": "0", "XLA_FLAGS": "--nonsense", "PYTHONHASHSEED": "7"}
    launcher = ROOT / "jax_to_ir/tool_with_tensorflow"
    outputs = []
    for place, seed, environment in (("a", 1, {}), ("deeper/b", 1, hostile), ("c", 2, {})):
        directory = tmp_path / place
        directory.mkdir(parents=True)
        (directory / "m.py").write_text(source % seed)
        flags = ["--ir_dest=0", "--ir_human_dest=1", "--manifest_dest=2", f"--ir_format={format}"]
        subprocess.run(
            [launcher, "--fn=m.fn", X, f"--xla_tool={XLA_TOOL}", *flags],
            cwd=directory,
            env=os.environ | environment,
            check=True,
        )
        outputs.append([(directory / name).read_bytes() for name in "012"])
    assert outputs[0] == outputs[1] and outputs[0][0] != outputs[2][0]
    assert b"m.py" in outputs[0][0]
    assert not any(path in b"".join(outputs[0]) for path in (bytes(tmp_path), b"runfiles"))


def test_an_export_made_on_import_holds_no_absolute_path(tmp_path):
    (tmp_path / "nested.py").write_text(
        "import jax\n"
        "inner = jax.export.export(jax.jit(lambda x: x * x))(jax.ShapeDtypeStruct((2,), 'f4'))\n"
        "def fn(x):\n    return inner.call(x)\n"
    )
    convert("--fn=nested.fn", X)
    artifact = (tmp_path / "out.pb").read_bytes()
    assert b"nested.py" in artifact and bytes(tmp_path) not in artifact


FLAG_FILE = """\
--fn=prog.counted
  # größe
--flagfile=shapes.flags

--constants={"offset": 10}
"""


def test_flag_files_as_an_editor_on_windows_saves_them(driver, tmp_path):
    for name, text in (("main.flags", FLAG_FILE), ("shapes.flags", X)):
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    convert("--flagfile", "main.flags")
    assert driver.command(os.path.abspath("out.pb"), "x=[1,2]").out == "out: f32[2] = [11, 12]\n"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_flag_file_that_is_not_utf8(tmp_path_factory, encoding):
    path = tmp_path_factory.mktemp("flags") / "main.flags"
    path.write_text(FLAG_FILE, encoding=encoding)
    assert failure(f"--flagfile={path}", status=2) == (
        f"jax_to_ir: the flag file {path} is not UTF-8; save it in that encoding\n"
    )
