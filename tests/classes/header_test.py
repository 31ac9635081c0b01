"""The header of a class of methods, and its NAME_run binary."""

import collections
import subprocess

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jax_to_ir.errors import UserError
from jax_to_ir.native.emit import names, parameters
from jax_to_ir.native.emit.structs import MAX_DEPTH, Types
from jax_to_ir.native.plan.methods import Methods
from jax_to_ir.native.plan.ports import Port
from tests.support.driver import CXX_FLAGS, ROOT

HERE = ROOT / "tests/classes"
Pair = collections.namedtuple("Pair", "right left")


def check_syntax(directory, source, *flags):
    (directory / "use.cc").write_text(source)
    command = ["g++", *(flags or CXX_FLAGS), "-fsyntax-only", "use.cc"]
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_types_are_named_and_shared(driver, tmp_path):
    layers = [{"k": "f32[2]", "v": "f32[2]"}] * 12
    pair = {"left": "f32[]", "right": "s32[3]"}
    first = driver.build(
        lambda kv_cache, pair, step, none: (kv_cache, Pair(pair["right"], pair["left"]), [step]),
        {"kv_cache": layers, "pair": pair, "step": {"a.b": "bf16[]"}, "none": "f32[0]"},
    )
    second = driver.build(
        lambda pair, target: (pair["status"], target),
        {"pair": {"status": "pred[]", "mixed": ("f32[1]", "f32[2]")}, "target": pair},
    )
    directory, _ = driver.generate_class({"Step": first, "Other": second, "Again": first})
    check_syntax(
        directory,
        """#include "f.h"
        bool Use(Tested& t, Tested::KvCache& cache, Tested::Pair& pair, Tested::StepStep& step,
                 Tested::StepResult2& list, Tested::OtherPair& other, bool& status) {
          static_assert(std::is_same_v<Tested::Target, Tested::Pair>);
          cache[11].k[1] = other.mixed.v_1[1] = pair.left;
          list[0].a_b = step.a_b;
          other.status = true;
          return t.Step(cache, pair, step, cache, pair, list).ok() &&
                 t.Other(other, pair, status, pair).ok();
        }""",
    )
    assert (directory / "f.h").read_text().count("Array<float, 2> k;") == 1
    source = '#include "f.h"\nconst char* f(void) { return Tested_Step(0, 0, 0); }\n'
    check_syntax(directory, source, "-xc", "-std=c99", "-pedantic", "-Wall", f"-I{ROOT}")


KEYS = st.sampled_from(["a", "A", "0", "1", "class", "Tested", "Step", "NULL", "i", "*/", "é", ""])
LEAVES = st.sampled_from([("f32", ()), ("u8", (65,)), ("c128", (2, 3))])
TREES = st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner, min_size=1, max_size=3))


def ports_of(tree, path):
    if not isinstance(tree, dict):
        return [Port(".".join(path), *tree, path=path)]
    return [port for key, child in tree.items() for port in ports_of(child, (*path, key))]


def test_any_keys_give_structs_of_the_size_that_the_runtime_expects(tmp_path):
    classes = []

    @given(st.dictionaries(KEYS, TREES, min_size=2, max_size=4))
    @settings(max_examples=150)
    def add(arguments):
        types = Types(["Tested", "Step"])
        ports = [port for name, tree in arguments.items() for port in ports_of(tree, (name,))]
        listed = parameters.group(ports, 1, False, types)
        parameters.give_names({"Step": listed}, types)
        lines = [line for block in types.definitions() for line in block]
        parameters.give_identifiers(listed, types)
        lines.append(f"void Step({', '.join(p.declaration for p in listed)});")
        lines += [
            f"static_assert(sizeof({p.type_name}) == {p.type.size});" for p in listed if not p.array
        ]
        classes.append(
            "\n".join([f"namespace n{len(classes)} {{ struct Tested {{", *lines, "}; }"])
        )

    add()
    check_syntax(tmp_path, "\n".join(['#include "cc_consumer/native/instance.h"', *classes]))


def test_nesting_has_a_limit():
    with pytest.raises(UserError, match=f"x is nested more than {MAX_DEPTH} deep"):
        Types([]).of([Port("x", "f32", (), path=("x",) * 5000)], 1)


@pytest.mark.parametrize("name", ["", "a b", "class", "Weights", "Tested", "describe", "a__b", "é"])
def test_a_bad_method_name(name):
    with pytest.raises(UserError, match="such as Step"):
        names.check_methods([name], "Tested")


@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize("other", [np.ones(3, "f4"), np.ones(2, "i4")])
def test_weights_of_one_name_must_agree(driver, tmp_path, embed, other):
    manifests = {}
    for method, value in {"First": np.ones(2, "f4"), "Second": other}.items():
        np.savez(tmp_path / f"{method}.npz", w=value)
        options = {"weights": {"params": str(tmp_path / f"{method}.npz")}, "embed_weights": embed}
        built = driver.build(
            lambda params: jnp.sum(params["w"]), {}, trial_compile=False, **options
        )
        manifests[method] = built.manifest
    with pytest.raises(UserError, match=r"params.w is f32\[2\] in First but \w+\[\d\] in Second"):
        Methods(manifests)


def run(library, *arguments):
    command = [HERE / f"{library}_run", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


@pytest.mark.parametrize("library", ["native_embedded", "xla_embedded"])
def test_the_binary_runs_and_traces_a_method(library):
    printed = run(library, "--method=Scale", "matrix=[[1,2,3],[4,5,6]]", "factor=2", "--trace")
    assert "out.0: f32[2,3] = [[2, 4, 6], [8, 10, 12]]\nout.1: f32[] = 21" in printed
    assert "controller.py:" in printed


def test_the_binary_says_what_it_lacks():
    assert "--method takes Reset, Step, StepBatch, Shift, Scale" in run("native_loaded")
    assert "there is no method step" in run("native_loaded", "--method=step")
    assert "give --weights=FILE" in run("native_loaded", "--method=Reset", "seed=1")
    assert "params" not in run("native_loaded", "--method=Step", "--signature")


def test_the_xla_backend_stores_embedded_weights_once():
    matrix = np.load(HERE / "first.npz")["recurrent"].tobytes()
    assert (HERE / "xla_embedded.data.o").read_bytes().count(matrix) == 1
