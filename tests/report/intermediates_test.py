"""--trace, --dump_values and --stop_at_nan."""

import json
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support.driver import ROOT, assert_same

HERE = "tests/report/intermediates_test.py"
X = {"x": np.array([0.5, 1, 2], "f")}


@jax.jit
def shares(x):
    with jax.named_scope("inner"):
        powers = jnp.exp(x)
    return powers / powers.sum()


def looped(x):
    with jax.named_scope("outer"):
        last, _ = jax.lax.scan(lambda c, _: (shares(c) * 3, None), x, length=4)
    return {"last": last, "chosen": jax.lax.cond(x[0] > 0, jnp.sin, jnp.cos, last)}


def line_of(fn, offset):
    return f"{HERE}:{getattr(fn, '__wrapped__', fn).__code__.co_firstlineno + offset}"


def dump(driver, built, directory, *flags, inputs=X):
    outputs = driver.run(built, inputs, f"--dump_values={directory}", *flags)
    index = json.loads((directory / "index.json").read_text())
    assert index["complete"] and len(list(directory.iterdir())) == len(index["values"]) + 1
    for value in index["values"]:
        value["array"] = np.load(directory / value["file"])
    return outputs, index


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO"])
def test_every_value_inside_calls_and_loops(driver, format, tmp_path):
    outputs, index = dump(driver, driver.build(looped, {"x": "f32[3]"}, format), tmp_path)
    by_id = {value["id"]: value for value in index["values"]}
    assert by_id[0]["name"] == "x" and by_id[0]["array"].tolist() == X["x"].tolist()
    powers = [value for value in index["values"] if value["operation"] == "exponential"]
    assert [value["iterations"] for value in powers] == [[0], [1], [2], [3]]
    state = X["x"]
    for value in powers:
        assert value["source"] == line_of(shares, 3)
        np.testing.assert_allclose(by_id[value["operands"][0]]["array"], state, rtol=1e-6)
        np.testing.assert_allclose(value["array"], np.exp(state), rtol=1e-6)
        state = np.exp(state) / np.exp(state).sum() * 3
    assert {"sine", "cosine"} & {value["operation"] for value in index["values"]} == {"sine"}
    assert_same(outputs, jax.jit(looped)(X["x"]))
    assert_same(
        {name: by_id[i]["array"] for name, i in index["outputs"].items()}, jax.jit(looped)(X["x"])
    )


def test_layouts_tuples_narrow_types_and_lapack(driver, tmp_path):
    def varied(a, key):
        narrow = (a.T * 2).astype(jnp.int4).reshape(-1)
        return (
            jnp.linalg.solve(a, a.T),
            jnp.argsort(a),
            narrow,
            jax.random.normal(key),
            a[:0].T,
            a.astype(jnp.bfloat16),
        )

    inputs = {"a": np.array([[2, 1, 0], [0.5, 3, 1], [1, 0, 2]], "f"), "key": jax.random.key(3)}
    _, index = dump(
        driver,
        driver.build(varied, {"a": "f32[3,3]", "key": "key<fry>[]"}),
        tmp_path,
        inputs=inputs,
    )
    arrays = {value["id"]: value["array"] for value in index["values"]}
    assert_same(
        {name: arrays[i] for name, i in index["outputs"].items()}, jax.jit(varied)(**inputs)
    )


@pytest.mark.parametrize(
    ("flag", "operations"),
    [
        ("--dump_operations=exp,divide", {"exponential", "divide"}),
        ("--dump_operations=div", {"divide"}),
        ("--dump_scopes=inner", {"exponential"}),
    ],
)
def test_filters_and_a_second_dump_in_one_directory(driver, tmp_path, flag, operations):
    built = driver.build(looped, {"x": "f32[3]"})
    dump(driver, built, tmp_path)
    values = dump(driver, built, tmp_path, flag)[1]["values"]
    assert {value["operation"] for value in values} == {"parameter", *operations}


def test_what_stops_a_dump(driver, tmp_path):
    def error(*flags, format="HLO"):
        built = driver.build(looped, {"x": "f32[3]"}, format)
        return driver.command(built.binary, "x=[1,2,3]", f"--dump_values={tmp_path}", *flags).error

    assert "operations are: add, broadcast" in error("--dump_scopes=inn")
    assert "stopped after 5 values" in error("--dump_max_bytes=20K")
    assert not json.loads((tmp_path / "index.json").read_text())["complete"]
    assert "jax_to_hlo" in error(format="TF")
    (tmp_path / "index.json").write_text("mine")
    assert "choose another" in error() and (tmp_path / "index.json").read_text() == "mine"


def test_the_first_nan_is_named_even_if_it_is_discarded(driver):
    def shrinking(x):
        def step(c, _):
            root = jnp.sqrt(c)
            return c - 1, jnp.where(c > 0, root, 0)

        return jax.lax.scan(step, x, length=5)[1]

    built = driver.build(shrinking, {"x": "f32[2]"})
    error = driver.command(built.binary, "x=[9,1.5]", "--stop_at_nan").error
    assert (
        f"{line_of(shrinking, 2)}: sqrt gives nan at [1] of its f32[2], in iteration [2]" in error
    )
    assert (
        "the input x has inf at [0]"
        in driver.command(built.binary, "x=[inf,1]", "--stop_at_nan").error
    )
    assert driver.command(built.binary, "x=[9,8]", "--stop_at_nan").status == 0


def test_an_infinite_result(driver):
    built = driver.build(lambda x: jnp.exp(x), {"x": "f32[]"})
    assert "exp gives inf" in driver.command(built.binary, "x=100", "--stop_at_nan").error


def test_deliberate_and_hidden_infinities_pass(driver):
    def masked(x):
        return jax.nn.softmax(jnp.where(x > 0, x, -jnp.inf)), jax.nn.gelu(x, approximate=False)

    x = np.float32([1, 0, 2])
    outputs = driver.run(driver.build(masked, {"x": "f32[3]"}), {"x": x}, "--stop_at_nan")
    assert_same(outputs, jax.jit(masked)(x))


def repeated(a):
    return jax.lax.fori_loop(0, 3, lambda _, b: jnp.tanh(b @ a), a)


def check_trace(listing, path):
    events = json.loads(path.read_text())["traceEvents"]
    rows = [line.split() for line in listing.splitlines()[1 : len(events) + 1]]
    assert events and [row[2] for row in rows] == [event["name"] for event in events]
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
    assert all(event["ph"] == "X" and event["dur"] >= 0 for event in events)
    return [event["args"] for event in events]


@pytest.mark.parametrize("format", ["HLO", "STABLEHLO"])
def test_a_trace_lists_each_invocation(driver, format, tmp_path):
    built = driver.build(repeated, {"a": "f32[200,200]"}, format)
    inputs = driver.assignments({"a": np.full((200, 200), 0.01, "f")})
    reply = driver.command(
        built.binary, *inputs, f"--trace={tmp_path}/t.json", f"--output_dir={tmp_path}"
    )
    kernels = [
        k
        for k in check_trace(reply.out, tmp_path / "t.json")
        if k["operation"].endswith(("dot_general", "tanh"))
    ]
    assert [k["operation"].rpartition("/")[2] for k in kernels] == ["dot_general", "tanh"] * 3
    assert {k["source"] for k in kernels} == {line_of(repeated, 1)}
    by_line = [row.split(None, 3) for row in reply.out.rpartition("source\n")[2].splitlines()]
    assert sum(float(row[1]) for row in by_line) == pytest.approx(100, abs=0.1)
    assert [int(row[2]) >= 6 for row in by_line if row[3] == line_of(repeated, 1)] == [True]


@pytest.mark.parametrize("binary", ["accumulate_run", "accumulate_xla_run"])
def test_a_librarys_binary_traces(binary, tmp_path):
    command = [
        ROOT / "tests/native" / binary,
        "step=[1,2,3]",
        "state=[1,1,1]",
        f"--trace={tmp_path}/t.json",
    ]
    listing = subprocess.check_output(command, text=True)
    assert listing.endswith("out: f32[3] = [2, 5, 10]\n")
    assert check_trace(listing, tmp_path / "t.json")[0]["source"].startswith(
        "tests/native/functions.py:"
    )


def test_a_library_has_no_tracing_in_it(driver):
    source = (driver.generate(driver.export(repeated, {"a": "f32[200,200]"})) / "f.cc").read_text()
    assert "// Step 0" in source and "Mark" not in source and "Recorder" not in source
