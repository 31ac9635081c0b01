"""A report's counts against their formulas."""

import functools
import json
import re

import jax
import jax.numpy as jnp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import costs, parser
from jax_to_ir.report import files
from tests.report.reports import report_of
from tests.support.driver import ROOT

SQUARE = {"a": "f32[64,64]"}
PRODUCT = 2 * 64**3


def scanned(a, length, body=lambda c, a: c @ a):
    return jax.lax.scan(lambda c, _: (body(c, a), None), a, length=length)[0]


def counted_down(a):
    return jax.lax.while_loop(lambda s: s[0] >= 2, lambda s: (s[0] - 3, s[1] @ a), (20, a))[1]


def convolved(x, w):
    return jax.lax.conv_general_dilated(x, w, (2, 1), "VALID", feature_group_count=2)


@pytest.mark.parametrize(
    ("fn", "shapes", "by_kind"),
    [
        (lambda a, b: a @ b, {"a": "f32[8,128]", "b": "f32[128,32]"}, {"matmul": 2 * 8 * 128 * 32}),
        (
            lambda a: jnp.einsum("bij,bkj->bik", a, a),
            {"a": "s8[3,4,5]"},
            {"matmul": 2 * 3 * 4 * 4 * 5},
        ),
        (
            convolved,
            {"x": "f32[2,4,9,9]", "w": "f32[6,2,3,3]"},
            {"convolution": 2 * (2 * 6 * 4 * 7) * (2 * 3 * 3)},
        ),
        (functools.partial(scanned, length=100), SQUARE, {"matmul": 100 * PRODUCT}),
        (lambda a: scanned(a, 7, lambda c, _: scanned(c, 5)), SQUARE, {"matmul": 35 * PRODUCT}),
        (
            lambda a: jax.lax.fori_loop(3, 10, lambda _, c: c @ a, a),
            SQUARE,
            {"matmul": 7 * PRODUCT},
        ),
        (counted_down, SQUARE, {"matmul": 7 * PRODUCT}),
        (
            lambda a: jax.jit(scanned, static_argnums=1)(a, 2) + a,
            SQUARE,
            {"matmul": 2 * PRODUCT, "elementwise": 4096},
        ),
        (lambda a: a.sum(0), SQUARE, {"reduction": 63 * 64}),
        (lambda a: a.cumsum(0), SQUARE, {"reduction": 64 * 64}),
        (lambda a: jnp.fft.fft(a), {"a": "c64[3,256]"}, {"fft": 3 * 5 * 256 * 8}),
    ],
)
def test_exact_counts(driver, fn, shapes, by_kind):
    flops = report_of(driver, fn, shapes)["flops"]
    assert flops["by_kind"] == by_kind
    assert flops["min"] == flops["total"] == flops["max"] == sum(by_kind.values())


@pytest.mark.parametrize(
    ("fn", "flops"),
    [
        (jnp.linalg.cholesky, 64**3 / 3),
        (jax.scipy.linalg.lu_factor, 2 * 64**3 / 3),
        (jnp.linalg.qr, 8 * 64**3 / 3),
        (jnp.linalg.inv, 8 * 64**3 / 3),
    ],
)
def test_factorizations(driver, fn, flops):
    assert report_of(driver, lambda a: fn(a), SQUARE)["flops"]["by_kind"][
        "linalg"
    ] == pytest.approx(flops, abs=1)


def test_an_open_loop_is_per_iteration(driver):
    def open_ended(a, n):
        return jax.lax.fori_loop(0, n, lambda _, c: c @ a, a)

    report = report_of(driver, open_ended, SQUARE | {"n": "s32[]"})
    (unknown,) = report["unknowns"]
    assert (unknown["what"], unknown["flops_per_iteration"]) == ("open_loop", PRODUCT)
    assert unknown["source"].endswith(f"costs_test.py:{open_ended.__code__.co_firstlineno + 1}")
    assert [report["flops"][key] for key in ("min", "total", "max")] == [0, PRODUCT, None]


def test_a_branch_is_a_range(driver):
    report = report_of(
        driver, lambda a, p: jax.lax.cond(p, lambda: a @ a, lambda: a + a), SQUARE | {"p": "pred[]"}
    )
    assert (report["flops"]["min"], report["flops"]["max"]) == (4096, PRODUCT)
    assert [unknown["what"] for unknown in report["unknowns"]] == ["branch"]


def test_scopes_lines_and_transcendentals(driver):
    def layered(a):
        for name in ("first", "second"):
            with jax.named_scope("net"), jax.named_scope(name):
                a = jax.nn.softmax(a)
        return jax.nn.softmax(a)

    report, start = report_of(driver, layered, SQUARE), layered.__code__.co_firstlineno
    counts = report["transcendentals"]
    assert counts["by_scope"] == {"net": 8192, "net/first": 4096, "net/second": 4096}
    lines = {
        f"tests/report/costs_test.py:{start + 3}": 8192,
        f"tests/report/costs_test.py:{start + 4}": 4096,
    }
    assert counts["by_source"] == lines
    assert counts["shares"]["by_scope"]["net"] == pytest.approx(2 / 3)


def test_parameters_kernels_and_memory(driver):
    @functools.partial(jax.jit, donate_argnames="state")
    def step(unused, state, w):
        return state + jnp.tanh(jnp.sort(state @ w) * 2) @ w.T

    report = report_of(
        driver, step, {"unused": "s8[3]", "state": "f32[300,200]", "w": "f32[200,400]"}
    )
    described = [
        [p[key] for key in ("index", "name", "bytes", "used", "donated")]
        for p in report["parameters"]
    ]
    assert described == [
        [0, "unused", 3, False, False],
        [1, "state", 240000, True, True],
        [2, "w", 320000, True, False],
    ]
    routines = [kernel["routine"] for kernel in report["kernels"] if kernel["routine"]]
    assert [name for name in routines if name in ("Dot", "Sort")] == ["Dot", "Sort", "Dot"]
    (fused,) = (kernel for kernel in report["kernels"] if "tanh" in kernel["operations"])
    assert "multiply" in fused["operations"] and fused["routine"] == "Loops"
    assert (
        fused["sources"][0]
        == f"tests/report/costs_test.py:{step.__wrapped__.__code__.co_firstlineno + 2}"
    )
    assert (
        report["memory"]["largest_at_peak"][0]["bytes"]
        == 480000
        <= report["memory"]["scratch_bytes"]
    )


def test_a_report_lists_the_missed_fast_paths(driver):
    def dropped_out(q, keep):
        return (jax.nn.softmax(q @ q.T) * keep) @ q

    (miss,) = report_of(driver, dropped_out, {"q": "f32[200,16]", "keep": "f32[200,200]"})["missed"]
    assert miss["source"] == f"tests/report/costs_test.py:{dropped_out.__code__.co_firstlineno + 1}"
    assert "between the softmax and the values" in miss["reason"]


def test_bert():
    flops = json.loads((ROOT / "models/bert/small_report.json").read_text())["flops"]
    layers, batch, tokens, width, hidden = 2, 2, 8, 32, 64
    each_token = 4 * width * width + 2 * width * hidden + 2 * tokens * width
    assert flops["by_kind"]["matmul"] == 2 * layers * batch * tokens * each_token
    assert (
        sum(n for line, n in flops["by_source"].items() if line.startswith("models/bert/"))
        >= 0.99 * flops["total"]
    )


DUMP = """HloModule m, is_scheduled=true

fused (p: f32[4,8]) -> f32[4,8] {
  p = f32[4,8]{1,0:T(8,128)} parameter(0)
  ROOT novel = f32[4,8]{1,0} brand-new-opcode(f32[4,8]{1,0} p, /*index=5*/p), what={a,"},"}
}

ENTRY %main (x: f32[4,8]) -> f32[4,4] {
  %x = f32[4,8]{1,0} parameter(0)
  %f = f32[4,8]{1,0} fusion(%x), kind=kLoop, calls=fused
  %d = f32[4,4]{1,0} dot(%f, %x), lhs_contracting_dims={1}, rhs_contracting_dims={1}, \
metadata={op_name="jit(f)/s\\303\\251/dot" source_file="a \\"b\\".py" source_line=3}
  ROOT %c = (f32[4,4]{1,0}, s8[0]{0}) custom-call(%d), custom_call_target="mine"
}
"""


def test_a_dump_from_elsewhere_and_a_custom_call():
    tally = costs.of_module(parser.parse(DUMP))
    (product,) = (item for item in tally.items if item.kind == "matmul")
    assert (product.flops, product.scope, str(product.frame)) == (256, ("sé",), 'a "b".py:3')
    # Each result element of what is unknown stands for one FLOP.
    assert not tally.is_bounded and tally.total() == 32 + 256 + 16
    assert [(u["what"], u["target"], u["max"]) for u in tally.unknowns] == [
        ("unknown_operation", "brand-new-opcode", None),
        ("custom_call", "mine", None),
    ]


@settings(max_examples=300)
@given(st.integers(0, len(DUMP)), st.integers(0, 30), st.text('(){}[],="\\%\n 09a', max_size=4))
def test_a_damaged_dump_is_read_or_refused(tmp_path_factory, start, length, inserted):
    path = tmp_path_factory.getbasetemp() / "dump.txt"
    path.write_text(DUMP[:start] + inserted + DUMP[start + length :])
    try:
        flops = files.read(path)["flops"]
    except UserError as error:
        assert re.match(rf"{path}: (.*\bline \d+|it is not HLO text)", str(error))
    else:
        # The matmul may turn into an unknown operation, but it never gets another cost.
        assert flops["by_kind"].get("matmul", 256) == 256 and flops["total"] >= 32 + 16


def test_endless_calls_are_refused():
    with pytest.raises(UserError, match="nest more than"):
        costs.of_module(
            parser.parse("HloModule m\nENTRY e {\n  ROOT c = f32[] call(), to_apply=e\n}\n")
        )


def test_a_kernel_of_xlas_has_its_symbol_and_its_hlo(driver):
    (kernel,) = report_of(driver, lambda x: (x + 1) * x, {"x": "f32[300,200]"})["kernels"]
    assert "multiply" in kernel["operations"] and kernel["symbol"] and " add(" in kernel["hlo"]
