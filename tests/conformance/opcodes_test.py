"""Every HLO opcode and every kind of thunk of the pinned XLA either runs here or is refused."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental.scheduling_groups import xla_metadata_call

from jax_to_ir.errors import UserError
from jax_to_ir.export.mlir import single_device
from jax_to_ir.hlo import parser
from jax_to_ir.native.xla.messages import message
from tests.conformance.coverage import X, all_of, check, from_stablehlo, jitted, refusal
from tests.support.driver import ROOT, assert_same

(HEADERS,) = ROOT.parent.glob("*rules_jax_tensorflow/site-packages/tensorflow/include/xla")


def whole(x):
    """Integers of both signs, none of them 0."""
    return (x * 600).astype(jnp.int32) - 300


def products(x):
    """For the CPU, JAX writes the ragged and the scaled one with an ordinary dot."""
    wide, two = jnp.tile(x, (1, 8)).astype(jnp.float8_e4m3fn), jnp.full((4, 1), 2, "float8_e8m0fnu")
    return (
        x @ x.T,
        jnp.tile(x, (40, 40)) @ jnp.tile(x.T, (40, 40)),
        lax.ragged_dot(x, jnp.stack([x, x.T]), jnp.array([1, 3])),
        lax.scaled_dot(wide, wide.T, lhs_scale=two, rhs_scale=two.T),
    )


def pooled(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (2, 2), (2, 1), "VALID")


# Each function leaves its opcode in the HLO that the export writes.
FROM_JAX = {
    **{name: getattr(lax, name) for name in ("acos", "asin", "asinh", "atanh", "cbrt", "cosh")},
    **{name: getattr(lax, name) for name in ("erf", "log", "rsqrt", "sinh", "sqrt", "tan", "tanh")},
    "abs": lambda x: abs(x - 0.5),
    "acosh": lambda x: lax.acosh(x + 1),
    "add": lambda x: x + x.T,
    "after-all": lambda x: lax.optimization_barrier((lax.create_token(), x))[1],
    "and": lambda x: whole(x) & whole(x.T),
    "atan2": lambda x: lax.atan2(x, -x.T),
    "bitcast-convert": lambda x: (x.view(jnp.int32), x.view(jnp.uint8)),
    "broadcast": lambda x: lax.broadcast(x, (2,)),
    "call": xla_metadata_call(lambda x: jnp.sort(x) - 1, inlineable="false"),
    "ceil": lambda x: lax.ceil(7 * x),
    "clamp": lambda x: lax.clamp(0.3, x, 0.6),
    "compare": lambda x: x < x.T,
    "complex": lambda x: lax.complex(x, x.T),
    "concatenate": lambda x: jnp.concatenate([x, x.T]),
    "conditional": lambda x: lax.switch(whole(x)[0, 0] % 3, [jnp.sort, jnp.sin, jnp.flip], x),
    "constant": lambda x: x * X.T,
    "convert": lambda x: x.astype(jnp.bfloat16),
    "convolution": lambda x: lax.conv(x[None, None], x[None, None, :2, :3], (1, 1), "SAME"),
    "cosine": lax.cos,
    "count-leading-zeros": lambda x: lax.clz(whole(x)),
    "custom-call": lambda x: jnp.linalg.cholesky(x @ x.T + jnp.eye(4)),
    "divide": lambda x: (x / x.T, lax.div(whole(x), 7)),
    "dot": products,
    "dynamic-slice": lambda x: lax.dynamic_slice(x, (whole(x)[0, 0] % 3, 1), (2, 2)),
    "dynamic-update-slice": lambda x: lax.dynamic_update_slice(x, x[:2], (whole(x)[0, 0] % 3, 0)),
    "exponential": lax.exp,
    "exponential-minus-one": lax.expm1,
    "fft": jnp.fft.rfft2,
    "floor": lambda x: lax.floor(7 * x),
    "gather": lambda x: x[whole(x) % 4],
    "get-tuple-element": lambda x: lax.sort((x, x.T))[1],
    "imag": lambda x: jnp.exp(1j * x).imag,
    "iota": lambda x: x + jnp.arange(4),
    "is-finite": lambda x: lax.is_finite(1 / (x - x.T)),
    "log-plus-one": lax.log1p,
    "maximum": lambda x: lax.max(x, x.T),
    "minimum": lambda x: lax.min(x, x.T),
    "mulhi": lambda x: lax.mulhi(x.view(jnp.int32), whole(x)),
    "multiply": lambda x: x * x.T,
    "negate": lax.neg,
    "not": lambda x: ~whole(x),
    "opt-barrier": lambda x: lax.optimization_barrier(2 * x),
    "or": lambda x: whole(x) | whole(x.T),
    "pad": lambda x: lax.pad(x, 5.0, [(1, -1, 2), (0, 2, 0)]),
    "parameter": lambda x: x,
    "popcnt": lambda x: lax.population_count(whole(x)),
    "power": lambda x: x**x.T,
    "real": lambda x: jnp.exp(1j * x).real,
    "reduce": lambda x: (x.sum(0), x.argmax(1)),
    "reduce-precision": lambda x: lax.reduce_precision(x, 5, 3),
    "reduce-window": lambda x: (pooled(x), jnp.cumsum(x, 0)),
    "remainder": lambda x: (lax.rem(x, 0.25), lax.rem(whole(x), 7)),
    "reshape": lambda x: x.T.reshape(2, 8),
    "reverse": jnp.flip,
    "rng-bit-generator": lambda x: lax.rng_bit_generator(x[0].view(jnp.uint32), (5,)),
    "round-nearest-afz": lambda x: lax.round(whole(x) / 2),
    "round-nearest-even": lambda x: jnp.round(whole(x) / 2),
    "scatter": lambda x: x.at[whole(x)[0] % 4].add(x),
    "select": lambda x: jnp.where(x < 0.5, x, -x),
    "select-and-scatter": jax.grad(lambda x: jnp.sum(pooled(x) ** 2)),
    "shift-left": lambda x: whole(x) << 3,
    "shift-right-arithmetic": lambda x: whole(x) >> 3,
    "shift-right-logical": lambda x: lax.shift_right_logical(whole(x), 3),
    "sign": lambda x: lax.sign(x - x.T),
    "sine": lax.sin,
    "slice": lambda x: x[1:, ::2],
    "sort": lambda x: (jnp.argsort(x, 0), jnp.sort((9 * x).astype(jnp.uint4))),
    "subtract": lambda x: x - x.T,
    "topk": lambda x: (lax.top_k(jnp.tile(x, (1, 99)), 2), lax.top_k(whole(x), 2)),
    "transpose": jnp.transpose,
    "triangular-solve": lambda x: lax.linalg.triangular_solve(
        2 * jnp.eye(4, dtype="f2"), x.astype("f2")
    ),
    "tuple": lambda x: lax.fori_loop(0, 2, lambda _, pair: pair[::-1], (x, -x)),
    "while": lambda x: lax.while_loop(lambda y: y.sum() < 99, lambda y: 2 * jnp.sort(y.T), x),
    "xor": lambda x: whole(x) ^ whole(x.T),
}
# JAX's export writes these as formulas of the others.
EXPANDED = {"acos", "acosh", "asin", "asinh", "atanh", "cosh", "sinh"}

ROWS = "feature_index = 1 : i64, epsilon = 0.5 : f32"
VECTOR = "tensor<4xf32>"
TWOS = f"%c = stablehlo.constant dense<2.0> : {VECTOR}"
BOUNDED = "tensor<?x4xf32, #stablehlo.bounds<4, ?>>"
THREE_ROWS = f"""%k = stablehlo.constant dense<3> : tensor<i32>
    %d = stablehlo.set_dimension_size %x, %k, dim = 0 : (!T, tensor<i32>) -> {BOUNDED}"""
GROUP = "replica_groups = dense<0> : tensor<1x1xi64>"
SUM = """({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %s = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %s : tensor<f32> })"""
ADD_SCALAR = """%f = stablehlo.convert %n : (tensor<{}>) -> tensor<f32>
    %b = stablehlo.broadcast_in_dim %f, dims = [] : (tensor<f32>) -> !T
    %y = stablehlo.add %x, %b : !T"""


def batch_norm_gradient(x):
    """For a scale, mean and variance of 2, and x as the gradient of the result too."""
    centered = x - 2
    return 2 / np.sqrt(2.5) * (x - x.mean(0) - centered * (x * centered).mean(0) / 2.5)


# JAX does not emit these for the CPU, but a user's own primitive or an export from elsewhere can.
# Each has its StableHLO, and the same in arithmetic.
FROM_STABLEHLO = {
    "batch-norm-grad": (
        f"""{TWOS} %y, %s, %o = "stablehlo.batch_norm_grad"(%x, %c, %c, %c, %x) {{{ROWS}}}
        : (!T, {VECTOR}, {VECTOR}, {VECTOR}, !T) -> (!T, {VECTOR}, {VECTOR})""",
        batch_norm_gradient,
    ),
    "batch-norm-inference": (
        f"""{TWOS} %y = "stablehlo.batch_norm_inference"(%x, %c, %c, %c, %c) {{{ROWS}}}
        : (!T, {VECTOR}, {VECTOR}, {VECTOR}, {VECTOR}) -> !T""",
        lambda x: 2 * (x - 2) / np.sqrt(2.5) + 2,
    ),
    "batch-norm-training": (
        f"""{TWOS} %y, %m, %v = "stablehlo.batch_norm_training"(%x, %c, %c) {{{ROWS}}}
        : (!T, {VECTOR}, {VECTOR}) -> (!T, {VECTOR}, {VECTOR})""",
        lambda x: 2 * (x - x.mean(0)) / np.sqrt(x.var(0) + 0.5) + 2,
    ),
    "cholesky": (
        """%p = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (!T, !T) -> !T
        %y = stablehlo.cholesky %p, lower = true : !T""",
        lambda x: np.linalg.cholesky(x @ x.T),
    ),
    "get-dimension-size": (
        f"{THREE_ROWS} %n = stablehlo.get_dimension_size %d, dim = 0 : ({BOUNDED}) -> tensor<i32>\n"
        + ADD_SCALAR.format("i32"),
        lambda x: x + 3,
    ),
    "logistic": ("%y = stablehlo.logistic %x : !T", lambda x: 1 / (1 + np.exp(-x))),
    "map": (
        f"""%y = "stablehlo.map"(%x, %x) {SUM}
        {{dimensions = array<i64: 0, 1>}} : (!T, !T) -> !T""",
        lambda x: 2 * x,
    ),
    "set-dimension-size": (
        f"""{THREE_ROWS} %z = stablehlo.constant dense<0.0> : tensor<f32>
        %s = stablehlo.reduce(%d init: %z) applies stablehlo.add across dimensions = [0]
            : ({BOUNDED}, tensor<f32>) -> {VECTOR}
        %y = stablehlo.broadcast_in_dim %s, dims = [1] : ({VECTOR}) -> !T""",
        lambda x: np.broadcast_to(x[:3].sum(0), (4, 4)),
    ),
}

# The export removes these, but a stored program may hold them. On one device, each gives x.
COLLECTIVES = {
    "all-gather": f'%y = "stablehlo.all_gather"(%x) {{all_gather_dim = 0, {GROUP}}} : (!T) -> !T',
    "all-reduce": f'%y = "stablehlo.all_reduce"(%x) {SUM} {{{GROUP}}} : (!T) -> !T',
    "all-to-all": f"""%y = "stablehlo.all_to_all"(%x)
        {{split_dimension = 0, concat_dimension = 1, split_count = 1, {GROUP}}} : (!T) -> !T""",
    "collective-permute": """%y = "stablehlo.collective_permute"(%x)
        {source_target_pairs = dense<0> : tensor<1x2xi64>} : (!T) -> !T""",
    "partition-id": "%n = stablehlo.partition_id : tensor<ui32>\n" + ADD_SCALAR.format("ui32"),
    "reduce-scatter": f"""%y = "stablehlo.reduce_scatter"(%x) {SUM}
        {{scatter_dimension = 0, {GROUP}}} : (!T) -> !T""",
    "replica-id": "%n = stablehlo.replica_id : tensor<ui32>\n" + ADD_SCALAR.format("ui32"),
}
BROADCAST = f'%y = "stablehlo.collective_broadcast"(%x) {{{GROUP}}} : (!T) -> !T'

TOKEN = "%t = stablehlo.after_all : !stablehlo.token\n"
HOST = "is_host_transfer = true, channel_handle = #stablehlo.channel_handle<handle = 1, type = {}>"
RECEIVES = "(!stablehlo.token) -> (!T, !stablehlo.token)"
SENDS = "(!T, !stablehlo.token) -> !stablehlo.token\n %y = stablehlo.negate %x : !T"
TRANSFERS = {
    "infeed": f'%y, %u = "stablehlo.infeed"(%t) : {RECEIVES}',
    "outfeed": f'%u = "stablehlo.outfeed"(%x, %t) : {SENDS}',
    "recv": f'%y, %u = "stablehlo.recv"(%t) {{{HOST.format(3)}}} : {RECEIVES}',
    "send": f'%u = "stablehlo.send"(%x, %t) {{{HOST.format(2)}}} : {SENDS}',
}

# XLA's passes make these from the others.
FROM_PASSES = {"bitcast", "copy", "fusion"}

UNSUPPORTED = "is not supported by XLA:CPU"
# No export holds these, so only `Program` can meet them, in HLO from elsewhere. Each has the
# instructions that follow `x = f32[2] parameter(0)`, and what comes of x = [1, 2].
ONLY_IN_HLO = {
    "add-dependency": ("t = token[] after-all()\n y = f32[2] add-dependency(x, t)", "[1, 2]"),
    "all-gather-start all-gather-done": (
        """s = (f32[2], f32[2]) all-gather-start(x), dimensions={0}, replica_groups={{0}}
        y = f32[2] all-gather-done(s)""",
        "[1, 2]",
    ),
    "all-reduce-start all-reduce-done": (
        "s = f32[2] all-reduce-start(x), to_apply=sum\n y = f32[2] all-reduce-done(s)",
        "[1, 2]",
    ),
    "async-start async-update async-done": (
        """s = ((f32[2]), f32[2], s32[]) async-start(x), calls=negated
        u = ((f32[2]), f32[2], s32[]) async-update(s)
        y = f32[2] async-done(u)""",
        UNSUPPORTED,
    ),
    "collective-permute-start collective-permute-done": (
        """s = (f32[2], f32[2]) collective-permute-start(x), source_target_pairs={{0,0}}
        y = f32[2] collective-permute-done(s)""",
        "[1, 2]",
    ),
    "collective-reduce": (
        "y = f32[2] collective-reduce(x), replica_groups={{0}}, to_apply=sum",
        "Unexpected calling opcode: collective-reduce",
    ),
    "copy-start copy-done": (
        "s = (f32[2], f32[2], u32[]) copy-start(x)\n y = f32[2] copy-done(s)",
        UNSUPPORTED,
    ),
    "domain": (
        """y = f32[2] domain(x), domain={kind="sharding", entry={replicated}, exit={replicated}}""",
        "[1, 2]",
    ),
    "dynamic-reshape": (
        """n = s32[] constant(2)
        d = f32[<=2] dynamic-reshape(x, n)
        z = f32[] constant(0)
        y = f32[] reduce(d, z), dimensions={0}, to_apply=sum""",
        "3",
    ),
    "ragged-all-to-all": (
        """i = s32[1] constant({0})
        y = f32[2] ragged-all-to-all(x, x, i, i, i, i), replica_groups={{0}}""",
        UNSUPPORTED,
    ),
    "ragged-dot": (
        """a = f32[2,1] reshape(x)
        b = f32[2,1,1] reshape(x)
        g = s32[2] constant({1, 1})
        d = f32[2,1] ragged-dot(a, b, g), lhs_contracting_dims={1}, rhs_contracting_dims={1},
            lhs_ragged_dims={0}, rhs_group_dims={0}
        y = f32[2] reshape(d)""",
        UNSUPPORTED,
    ),
    "recv-done": (
        """t = token[] after-all()
        r = (f32[2], u32[], token[]) recv(t), channel_id=1
        d = (f32[2], token[]) recv-done(r), channel_id=1
        y = f32[2] get-tuple-element(d), index=0""",
        "only through its parameters and results",
    ),
    "rng-get-and-update-state": (
        """a = u64[2] rng-get-and-update-state(), delta=1
        z = u64[2] constant({0, 0})
        n = pred[2] compare(a, z), direction=NE
        y = pred[1] slice(n), slice={[0:1]}""",
        "[true]",
    ),
    "scaled-dot": (
        """a = f32[1,2] reshape(x)
        s = f32[1,1] constant({{2}})
        y = f32[1,1] scaled-dot(a, a, s, s), lhs_contracting_dims={1}, rhs_contracting_dims={1}""",
        UNSUPPORTED,
    ),
    "scan": (
        """z = f32[] constant(0)
        s = (f32[2], f32[]) scan(x, z), dimensions={0}, num_carries=1, to_apply=running
        y = f32[2] get-tuple-element(s), index=0""",
        "[1, 3]",
    ),
    "send-done": (
        """t = token[] after-all()
        s = (f32[2], u32[], token[]) send(x, t), channel_id=1
        d = token[] send-done(s), channel_id=1
        y = f32[2] negate(x)""",
        "only through its parameters and results",
    ),
    "stochastic-convert": (
        "r = u32[2] constant({7, 9})\n y = s32[2] stochastic-convert(x, r)",
        "[1, 2]",
    ),
}
HELPERS = {
    "sum": "a = f32[] parameter(0)\n b = f32[] parameter(1)\n s = f32[] add(a, b)",
    "running": "a = f32[] parameter(0)\n b = f32[] parameter(1)\n s = f32[] add(a, b)\n"
    "t = (f32[], f32[]) tuple(s, s)",
    "negated": "a = f32[2] parameter(0)\n n = f32[2] negate(a)",
}

NATIVE_THUNKS = {"call", "conditional", "convolution", "copy", "custom_call", "dot", "fft"}
NATIVE_THUNKS |= {"kernel", "sort", "top_k", "while"}
# The export removes what would need these.
COLLECTIVE_THUNKS = {"collective", "partition_id", "replica_id"}
REFUSED_THUNKS = {"infeed", "outfeed", "rng_get_and_update_state", "rng_seed"}
# The compilation of a library turns these off.
DISABLED_THUNKS = {"onednn_custom_call", "xnn_fusion", "ynn_fusion"}


def opcodes_in(text):
    return {instruction.opcode for instruction in parser.parse(text).instructions.values()}


def thunks_in(compiled):
    return set(re.findall(r"(\w+)_thunk {", str(compiled.result.thunk_sequence)))


def test_the_tables_have_every_opcode():
    declared = re.findall(r'V\(k\w+, "([^"]+)"', (HEADERS / "hlo/ir/hlo_opcode.h").read_text())
    tables = [*FROM_JAX, *FROM_STABLEHLO, *COLLECTIVES, *TRANSFERS, *FROM_PASSES]
    tables += [*" ".join(ONLY_IN_HLO).split(), "collective-broadcast", "rng"]
    assert sorted(tables) == sorted(declared)


def test_the_tables_have_every_thunk():
    sequence = message("cpu.CompilationResultProto")().thunk_sequence
    fields = sequence.thunks.add().DESCRIPTOR.oneofs_by_name["impl"].fields
    declared = {field.name.removesuffix("_thunk") for field in fields}
    assert declared == NATIVE_THUNKS | COLLECTIVE_THUNKS | REFUSED_THUNKS | DISABLED_THUNKS


def test_what_jax_emits(driver):
    built = check(driver, all_of(FROM_JAX), jitted(all_of(FROM_JAX)), tolerance=1e-5)
    assert opcodes_in(built.text.read_text()) == set(FROM_JAX) - EXPANDED
    compiled = driver.compile(built).compiled
    assert {each.opcode for each in compiled.optimized.operations} >= FROM_PASSES
    # Our own routes take the real matmuls that XLA would leave to a thunk.
    small = check(driver, lambda x: x @ x, X @ X * 2j, x=X + X * 1j)
    assert thunks_in(compiled) | thunks_in(driver.compile(small).compiled) == NATIVE_THUNKS


def test_what_only_stablehlo_has(driver):
    functions = {name: from_stablehlo(body) for name, (body, _) in FROM_STABLEHLO.items()}
    exact = {name: np.float32(like(X.astype(float))) for name, (_, like) in FROM_STABLEHLO.items()}
    built = driver.build(all_of(functions), {"x": X})
    assert_same(driver.run(built, {"x": X}), exact, 1e-5)
    assert opcodes_in(built.text.read_text()) >= set(FROM_STABLEHLO)
    with pytest.raises(UserError, match='set_dimension_size. Use backend = "xla"'):
        driver.build_library(built)
    for name in ("get-dimension-size", "set-dimension-size"):
        del functions[name], exact[name]
    assert_same(
        driver.run(driver.build(all_of(functions), {"x": X}, "NATIVE"), {"x": X}), exact, 1e-5
    )


def test_collectives_are_removed(driver):
    bodies = COLLECTIVES | {"collective-broadcast": BROADCAST}
    fn = all_of({name: from_stablehlo(body) for name, body in bodies.items()})
    built = check(driver, fn, dict.fromkeys(bodies, X), tolerance=0)
    assert not opcodes_in(built.text.read_text()) & set(bodies)


def test_stored_collectives_run(driver, monkeypatch):
    monkeypatch.setattr(single_device, "remove_collectives", lambda module, fn: None)
    fn = all_of({name: from_stablehlo(body) for name, body in COLLECTIVES.items()})
    built = driver.build(fn, {"x": X})
    assert_same(driver.run(built, {"x": X}), dict.fromkeys(COLLECTIVES, X), 0)
    assert opcodes_in(built.text.read_text()) >= set(COLLECTIVES)


@pytest.mark.parametrize("opcode", TRANSFERS)
def test_transfers_fail_the_build(driver, opcode):
    transfer = from_stablehlo(TOKEN + TRANSFERS[opcode])
    assert f"so it cannot run {opcode}" in refusal(driver, lambda x: transfer(x))


def test_rng_runs_only_where_state_is_kept(driver):
    def fn(x):
        return lax.rng_uniform(x[0, 0], x[0, 0] + 1, (1000,))

    built = driver.build(fn, {"x": "f32[4,4]"})
    assert "rng" in opcodes_in(built.text.read_text())
    drawn = driver.run(built, {"x": X})["out"] - X[0, 0]
    assert drawn.min() >= 0 and drawn.max() <= 1 and 0.25 < drawn.std() < 0.33
    assert re.search('lax.rng_uniform.*backend = "xla"', refusal(driver, fn, "NATIVE"))


@pytest.mark.parametrize("opcodes", ONLY_IN_HLO)
def test_hlo_from_elsewhere_runs_or_is_refused(driver, tmp_path, opcodes):
    body, outcome = ONLY_IN_HLO[opcodes]
    helpers = "".join(f"{name} {{\n{text}\n}}\n" for name, text in HELPERS.items() if name in body)
    path = tmp_path / "foreign.txt"
    path.write_text(f"HloModule m\n{helpers}ENTRY e {{\nx = f32[2] parameter(0)\n{body}\n}}\n")
    assert all(f" {opcode}(" in body for opcode in opcodes.split())
    reply = driver.command(path, "arg0=[1,2]", "--allow_xla_mismatch")
    if re.match(r"[\[\d]", outcome):
        assert reply.out.endswith(f" = {outcome}\n"), reply.error
    else:
        assert reply.status == 1 and outcome in reply.error, reply.out + reply.error
