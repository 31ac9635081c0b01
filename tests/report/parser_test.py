"""Reading HLO text: what XLA prints is read however it is laid out, and nothing is skipped."""

import re

import jax
import jax.numpy as jnp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import costs, opcodes, parser
from jax_to_ir.report import build, files
from tests.support.driver import ROOT

DUMP = """HloModule m, is_scheduled=true

FileNames
1 "a//b /* c.py"

FileLocations
1 {file_name_id=1 function_name_id=1 line=7 end_line=7 column=-1 end_column=3}

StackFrames
1 {file_location_id=1 parent_frame_id=1}

%sum (x: f32[], y: f32[]) -> f32[] {
  %x = f32[] parameter(0)
  %y = f32[] parameter(1)
  ROOT %s = f32[] add(%x, %y)
}

ENTRY %main (a: f32[64,64], b: f32[64,64]) -> f32[64] {
  %a = f32[64,64]{1,0} parameter(0)
  %b = f32[64,64]{1,0:T(8,128)} parameter(1)
  %d = f32[64,64]{1,0} dot(%a, f32[64,64] %b), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  %zero = f32[] constant(0), metadata={op_name="jit(f)/},(/zero" stack_frame_id=1}
  ROOT %r = f32[64]{0} reduce(%d, %zero), dimensions={0}, to_apply=%sum
}
"""
BY_KIND = {"matmul": 2 * 64**3, "reduction": 63 * 64}
# White space may go between any two of these. An attribute's value ends at white space.
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|/\*.*?\*/|->|[\w.%+-]+(?:->\w+)?|\S')
GAPS = [" ", "\n", "\r\n", "\r", "\t", "\n\n    ", ' /* }" */ ', " // ({\n", "/* a\n b */"]


def report(text):
    return build.of_dump("dump", parser.parse(text))


def figures(text):
    made = report(text)
    kernels = [{**kernel, "hlo": None} for kernel in made["kernels"]]
    return made | {"kernels": kernels}


@pytest.fixture(scope="module")
def dumps():
    """Of one function, before and after jaxlib's XLA optimizes it."""

    def varied(a, image):
        looped = jax.lax.fori_loop(0, 5, lambda _, c: jnp.tanh(c @ a), a)
        convolved = jax.lax.conv(image, image[:, :, :3, :3], (1, 1), "SAME")
        pooled = jax.lax.reduce_window(convolved, 0.0, jax.lax.add, (1, 1, 2, 2), (1,) * 4, "SAME")
        chosen = jax.lax.cond(a[0, 0] > 0, jnp.sort, jnp.linalg.cholesky, looped)
        return chosen, pooled, jnp.fft.rfft(a), jnp.outer(a[0], a[1]), a.at[a.argmax(0)].add(1)

    lowered = jax.jit(varied).lower(jnp.ones((8, 8)), jnp.ones((1, 1, 8, 8)))
    return [DUMP, lowered.as_text("hlo", debug_info=True), lowered.compile().as_text()]


def test_attributes_on_the_next_line():
    wrapped = DUMP.replace("%b), ", "%b),\n      ")
    assert report(wrapped)["flops"]["by_kind"] == BY_KIND
    assert parser.parse(wrapped).instructions["d"].text == parser.parse(DUMP).instructions["d"].text


def test_strings_hide_brackets_and_comments():
    zero = parser.parse(DUMP).instructions["zero"]
    assert (zero.path, str(zero.frame)) == ("jit(f)/},(/zero", "a//b /* c.py:7")
    assert zero.text == "%zero = f32[] constant(0)"


def test_real_dumps_have_their_costs(dumps):
    for text in dumps[1:]:
        flops = report(text)["flops"]
        assert flops["by_kind"]["convolution"] == 2 * 64 * 9 and flops["max"] is not None
        assert (flops["by_kind"]["matmul"], flops["by_kind"]["fft"]) == (5 * 2 * 8**3, 480)


@settings(max_examples=30)
@given(st.integers(0, 2), st.randoms(use_true_random=True))
def test_rewrapping_and_comments_change_nothing(dumps, which, random):
    def respace(match):
        token = match[0]
        if token == " ":
            return random.choice(GAPS)
        return token + random.choice(GAPS) if token in ("(", ",") else token

    rewrapped = re.sub(rf"{TOKEN.pattern}| ", respace, dumps[which])
    assert figures(random.choice(GAPS) + rewrapped) == figures(dumps[which])


def test_a_module_on_one_line(dumps):
    for text in dumps:
        assert figures(text.replace("\n", " ")) == figures(text)


@settings(max_examples=40)
@given(st.integers(0, 2), st.data(), st.sampled_from(["oops", "...", "]", "x = 1", "12 %", '"']))
def test_a_junk_line_is_named(dumps, which, data, junk):
    lines = dumps[which].split("\n")
    at = data.draw(st.integers(0, len(lines)))
    with pytest.raises(UserError, match=rf"^line {at + 1}: "):
        parser.parse("\n".join([*lines[:at], junk + " !", *lines[at:]]))


def test_no_lost_token_changes_a_cost():
    read = set()
    for token in TOKEN.finditer(DUMP):
        try:
            flops = report(DUMP[: token.start()] + " " + DUMP[token.end() :])["flops"]
        except UserError as error:
            assert token[0] == "HloModule" or re.match(r"line \d+: ", str(error))
        else:
            assert flops["by_kind"] == BY_KIND, token
            read.add(token[0])
    # The others are in a layout, the metadata, or the parameters of a computation's heading.
    assert "ROOT" in read and not read & {"%a", "%sum", "dot", "lhs_contracting_dims", "{", "}"}


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("HloModule", "I0102 a log line\nHloModule", 1, "expected `HloModule`"),
        ("dot(%a,", "dot(%c,", 21, "no earlier instruction of this computation is named c"),
        ("dot(%a,", "dot(%x,", 21, "no earlier instruction of this computation is named x"),
        ("dot(%a,", "dot(%a", 21, "expected an operand's name"),
        ("dot(%a, ", "dot(", 21, "the dot d takes at least 2 operands, but has 1"),
        ("f32[64,64] %b", "f32[64,32] %b", 21, "b was defined with another shape"),
        (", lhs_contracting_dims={1}, rhs_contracting_dims={0}", "", 21, "are missing or wrong"),
        ("lhs_contracting_dims", "lhs_contracting_dim", 21, "are missing or wrong"),
        ("lhs_contracting_dims={1}", "lhs_contracting_dims={2}", 21, "that f32[64,64] lacks"),
        ("lhs_contracting_dims={1}", "lhs_contracting_dims={one}", 21, "an unreadable lhs_"),
        ("rhs_contracting_dims", "lhs_contracting_dims", 21, "is given twice"),
        ("%b), lhs", "%b) lhs", 21, "expected a shape"),
        ("_dims={0}", "_dims={0", 21, "a bracket in rhs_contracting_dims is not closed"),
        ("_dims={1}", "_dims={1]", 21, "this `{` is never closed; a `]` comes first, in line 21"),
        ("_dims={0}", "_dims={0},", 22, "expected a"),
        ("%d = f32[64,64]", "%d = f33[64,64]", 21, "'f33[64,64]': XLA has no such element type"),
        ("%d = f32[64,64]", "%d = f32[64 64]", 21, "numbers with commas between them"),
        ("%d = f32[64,64]", "%d = f32[?,64]", 21, "dump the program for fixed sizes"),
        ("%d = f32[64,64]", "%d = f32[4294967296,4294967296]", 21, "2^63 elements"),
        ("%d = f32[64,64]{1,0}", "%d =", 21, "expected a shape"),
        ("%d = f32[64,64]{1,0}", "%d = " + "(" * 101, 21, "nest more than 100 deep"),
        ("_dims={0}", "_dims=" + "{" * 200, 21, "nest more than 100 deep"),
        ("%zero = ", "%a = ", 22, "main has another instruction named a"),
        ("%zero = ", "ROOT %zero = ", 23, "zero is the ROOT of main already"),
        ('/zero"', "/zero", 22, "this string is never closed"),
        ("to_apply=%sum", "to_apply=%product", 23, "calls product, but no computation"),
        (", to_apply=%sum", "", 23, "the reduce r lacks its attribute to_apply"),
        ("dimensions={0}", "dimensions={}", 23, "cannot give f32[64] from f32[64,64]"),
        ("reduce(", "reduce-window(", 23, "needs a window"),
        ("parameter(1)\n  %d", "parameter(b)\n  %d", 20, "must have its number"),
        ("%sum (", "ENTRY %sum (", 18, "sum is the ENTRY computation already"),
        ("ENTRY %main", "ENTRY %sum", 18, "another computation named sum"),
        ("ENTRY ", "", 24, "expected the ENTRY computation"),
        ("=%sum\n}\n", "=%sum\n", 23, "it is cut short"),
        ("=%sum\n}\n", "=%sum\n}\n/* to do\n", 25, "this comment is never closed"),
        ("=%sum\n}\n", "=%sum\n}\nHloModule next\n", 25, "expected a computation or the end"),
        (" line=7", " line=seven", 7, "in FileLocations"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_line(old, new, line, message):
    assert DUMP.count(old) == 1
    with pytest.raises(UserError) as refusal:
        parser.parse(DUMP.replace(old, new))
    assert str(refusal.value).startswith(f"line {line}: ") and message in str(refusal.value)


def with_instruction(instruction):
    return DUMP.replace("  ROOT %r", f"  %new = {instruction}\n  ROOT %r")


@pytest.mark.parametrize(
    ("attribute", "value"),
    [
        ("replica_groups", "[2,2]<=[2,2]T(1,0)"),
        ("replica_groups", "mesh['x'=2,'y'=2] {'x'}"),
        ("device_ids", "([2,2]T(1,0)) {'x'}"),
        ("literal", "f32[2]{0} {1, 2}"),
        ("literal", "s32[] -1"),
        ("sharding", "{{devices=[2,1]<=[2] last_tile_dim_replicate}, {maximal device=0}}"),
        ("control-predecessors", "{%a, %b}"),
        ("backend_config", '{"a":{"b":[{"c":"}"}]}}'),
        ("backend_config", "{n = dense<[1, 2]> : tensor<2xi32>}"),
        ("padding", "-1_2x0_0_1"),
        ("sparsity", "L.1@2:4"),
    ],
)
def test_values_that_xla_prints(attribute, value):
    shape = "(s4[<=3]{0:E(4)}, (), b(f8e4m3b11fnuz[2]{0:D(C)P(s8[1]{0})}), token[])"
    text = with_instruction(f"{shape} tuple(%a), {attribute}={value}, last=1")
    new = parser.parse(text).instructions["new"]
    assert new.attributes == {attribute: value, "last": "1"}
    assert list(map(str, new.arrays)) == ["s4[3]", "f8e4m3b11fnuz[2]", "token[]"]


@pytest.mark.parametrize(
    ("instruction", "flops"),
    [
        ("f32[64,64,64,64] dot(%a, %b)", 2 * 64**4),
        ("f32[64,64] map(%a, %b), dimensions={0,1}, to_apply=%sum", 64 * 64),
        ("((f32[], f32[]), f32[], s32[]) fusion-start(%zero, %zero), calls=%sum", 1),
        ("((f32[], f32[]), f32[], s32[]) call-start(%zero, %zero), to_apply=%sum", 1),
        ("((f32[64,64]), f32[32,64]) reduce-scatter-start(%a), to_apply=%sum", 0),
        ("f32[64,64] reduce-window(%a, %zero), window={size=1x1 pad=0_0x0_0}, to_apply=%sum", 0),
    ],
)
def test_operations_that_only_dumps_have(instruction, flops):
    counted = report(with_instruction(instruction))["flops"]
    assert counted["min"] == counted["max"] == sum(BY_KIND.values()) + flops


@pytest.mark.parametrize("opcode", ["dott", "dot-start", "brand-new-opcode", "scan"])
def test_an_opcode_without_a_formula_is_not_free(opcode):
    made = report(with_instruction(f"f32[64,64] {opcode}(%a, %b)"))
    assert [(u["what"], u["target"]) for u in made["unknowns"]] == [("unknown_operation", opcode)]
    assert made["flops"]["max"] is None


def test_the_opcodes_are_those_of_the_pinned_xla():
    (header,) = ROOT.parent.glob(
        "*tensorflow/site-packages/tensorflow/include/xla/hlo/ir/hlo_opcode.h"
    )
    listed = re.findall(r'V\(k\w+,[\s\\]*"([\w-]+)",[\s\\]*(\w+)\)', header.read_text())
    assert {opcode for opcode, _ in listed} == opcodes.OPERANDS.keys()
    for opcode, count in listed:
        least, most = opcodes.OPERANDS[opcode]
        assert most is None or str(least) == count, opcode


def test_an_element_past_the_end_of_a_tuple():
    text = with_instruction("(f32[]) tuple(%zero)\n %e = f32[] get-tuple-element(%new), index=1")
    with pytest.raises(UserError, match="e takes element 1 of a value that has no such element"):
        costs.of_module(parser.parse(text))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DUMP.encode("utf-16"), "not HLO text in UTF-8"),
        (b"module @jit_f {}", r"compile\(\).as_text\(\)"),
        (b'{"format": "rules_jax.report", "format_version": 1}', "this report is damaged"),
        (b'{"format": "rules_jax.report", "format_version": 2}', "update rules_jax"),
    ],
    ids=range(4),
)
def test_other_files(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match=message):
        files.read(tmp_path / "file")
