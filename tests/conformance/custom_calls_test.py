"""Every custom call that the pinned JAX can emit either runs here or is refused at its line."""

import ast
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax._src.lax import lax as private_lax
from jax._src.lax import parallel
from jax._src.state import primitives as state
from jax.experimental import buffer_callback, layout, overlap, sparse
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P
from jaxlib import xla_client

from tests.conformance.coverage import X, all_of, check, from_stablehlo, jitted, refusal
from tests.program import linalg_test
from tests.support.driver import FORMATS, ROOT, assert_same

HANDLER = ROOT / "models/custom_call/normalize_hlo.custom_calls.so"
MESH = jax.make_mesh((1,), ("p",), (AxisType.Auto,))


def asynchronous(start):
    return jax.shard_map(lambda b: start(b).done(), mesh=MESH, in_specs=P("p"), out_specs=P("p"))


def ordered(x):
    first, second = 2 * x, x + 1
    overlap.control_dep(first, second)
    return first * second


def kept(x):
    private_lax.dce_sink(jnp.sin(x), prevent_mlir_dce=True)
    return -x


def with_open_rows(function):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 4"), "f")
    return lambda x: jax.export.export(jax.jit(function))(shape).call(x)


# jax.jit's lowering of each function must have the targets that its key names.
RUNNING = {
    "all-gather-start all-gather-done": asynchronous(lambda b: parallel.all_gather_start(b, "p")),
    "all-reduce-start all-reduce-done": asynchronous(lambda b: parallel.psum_start(b, "p")),
    "all-to-all-start all-to-all-done": asynchronous(
        lambda b: parallel.all_to_all_start(b, "p", 0, 1, tiled=True)
    ),
    "ApproxTopK": lambda x: lax.approx_min_k(x, 2),
    "collective-permute-start collective-permute-done": lambda x: [
        asynchronous(lambda b, pairs=pairs: parallel.ppermute_start(b, "p", pairs))(x)
        for pairs in ([(0, 0)], [])
    ],
    "control_dep": ordered,
    "cpu_csr_sparse_dense_ffi": lambda x: (
        sparse.BCSR((x[0], jnp.arange(4)[::-1], jnp.arange(5)), shape=(4, 4)) @ x
    ),
    "dce_sink": kept,
    "LayoutConstraint": lambda x: layout.with_layout_constraint(2 * x, layout.Layout((1, 0))) @ x,
    "reduce-scatter-start reduce-scatter-done": asynchronous(
        lambda b: parallel.psum_scatter_start(b, "p", tiled=True)
    ),
    "shape_assertion stablehlo.dynamic_top_k": with_open_rows(lambda x: lax.top_k(x.T, x.shape[0])),
    "stablehlo.dynamic_approx_top_k": with_open_rows(lambda x: lax.approx_max_k(x.T, x.shape[0])),
    "stablehlo.dynamic_reduce_window": with_open_rows(lambda x: jnp.cumsum(x, 0)),
    "stablehlo.dynamic_rng_bit_generator": with_open_rows(
        lambda x: lax.rng_bit_generator(x[0].view(jnp.uint32), x.shape)
    ),
}


def perturbed(x):
    return lax.linalg.tridiagonal_solve(x[0], x[1], x[2], x, perturb_singular=True)


def pinned(x):
    return state.unpin(state.pin(x))


def created(x):
    return state.unpin(state.create_linear(jax.typeof(x)))


def ragged(x):
    sizes = [jnp.array([n]) for n in (1, 2, 0, 2)]
    exchange = lambda b: lax.ragged_all_to_all(b, -b, *sizes, axis_name="p")  # noqa: E731
    return jax.shard_map(exchange, mesh=MESH, in_specs=P(), out_specs=P(), check_vma=False)(x)


# Each with a word of its refusal.
REFUSED = {
    "CreateBuffer": (created, "pinned buffers"),
    "Pin Unpin": (pinned, "pinned buffers"),
    "ragged_all_to_all": (ragged, "use slices"),
    "tridiagonal_solve_perturbed_ffi": (perturbed, "perturb_singular"),
    "xla_buffer_python_cpu_callback": (
        lambda x: buffer_callback.buffer_callback(lambda *_: None, jax.typeof(x))(x),
        "a callback into Python",
    ),
    "xla_ffi_python_cpu_callback": (
        lambda x: jax.pure_callback(np.negative, x, x),
        "a callback into Python",
    ),
    "xla_ffi_partitioned_python_cpu_callback": (
        lambda x: jax.debug.callback(print, x, partitioned=True),
        "a callback into Python",
    ),
}

# JAX emits these only for several devices, for other platforms or on its way to TensorFlow, so on
# the CPU they can come only from an export. Each with a word of its refusal.
FROM_AN_EXPORT = {
    "CustomSPMDPartitioning InspectSharding": "several devices",
    "SPMDFullToShardShape SPMDShardToFullShape": "several devices",
    "__cudnn$fusion __gpu$xla.gpu.triton fused mosaic_gpu_v2": "GPU kernel",
    "cusolver_csrlsvqr_ffi LuDecomposition tpu_custom_call": "for an accelerator",
    "tf.call_tf_function": "call_tf_graph",
}
# XLA removes these. JAX emits them for accelerators, or without Shardy.
REMOVED_BY_XLA = {
    "AllocateBuffer": """%e = stablehlo.custom_call @AllocateBuffer() : () -> !T
        %i = stablehlo.constant dense<0> : tensor<i32>
        %y = stablehlo.dynamic_update_slice %e, %x, %i, %i
            : (!T, !T, tensor<i32>, tensor<i32>) -> !T""",
    "annotate_device_placement": """%y = stablehlo.custom_call @annotate_device_placement(%x)
        {has_side_effect = true, mhlo.frontend_attributes = {_xla_buffer_placement = "device"}}
        : (!T) -> !T""",
    "Sharding": """%y = stablehlo.custom_call @Sharding(%x) {mhlo.sharding = "{replicated}"}
        : (!T) -> !T""",
}
WITHOUT_LAPACK = {"Eigh", "ProductOfElementaryHouseholderReflectors", "Qr"}


def targets_in(text):
    return set(re.findall(r'custom_call(?: @"?|_target=")([^"(]+)', text))


def registered():
    """The handlers that jaxlib has for the CPU."""
    jax.jit(lax.linalg.cholesky).lower(X)  # It registers LAPACK's on first use.
    return set(xla_client.custom_call_targets("cpu"))


def named_in_sources():
    """The targets that JAX's sources spell out where they make a custom call."""
    makers = "custom_call|CustomCallOp|ffi_call|ffi_lowering|_wrap_with_spmd_op"
    found = set()
    for path in Path(jax.__file__).parent.rglob("*.py"):
        text = path.read_text()
        if "test_util" in str(path) or not re.search(rf"({makers})[(,]", text):
            continue
        found |= set(
            re.findall(r'(?:_CALL_NAME = |_done_p, |_wrap_with_spmd_op, *\s*)"([\w-]+)"', text)
        )
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Call) and re.search(rf"({makers})$", ast.unparse(node.func)):
                names = [k.value for k in node.keywords if k.arg == "call_target_name"]
                for name in names or node.args[:1]:
                    found |= set(
                        re.findall(r"^(?:[\w.]*StringAttr.get\()?'([^']+)'", ast.unparse(name))
                    )
    return found


def test_the_tables_have_every_target():
    tables = [*RUNNING, *REFUSED, *FROM_AN_EXPORT, *REMOVED_BY_XLA, *WITHOUT_LAPACK]
    others = {name for name in registered() if not name.startswith("lapack_")}
    assert set(" ".join(tables).split()) == others | named_in_sources()


def test_those_that_run(driver):
    check(driver, all_of(RUNNING), jitted(all_of(RUNNING)), FORMATS)


def test_each_function_emits_the_targets_of_its_key():
    for targets, fn in (RUNNING | {key: fn for key, (fn, _) in REFUSED.items()}).items():
        assert set(targets.split()) <= targets_in(jax.jit(fn).trace(X).lower().as_text()), targets


def test_those_that_xla_removes(driver):
    fn = all_of({name: from_stablehlo(body) for name, body in REMOVED_BY_XLA.items()})
    check(driver, fn, dict.fromkeys(REMOVED_BY_XLA, X), tolerance=0)


def lapack_calls(a):
    """One result of each routine. tests/program/linalg_test.py checks the others."""
    linalg = lax.linalg
    reflectors, tau = jnp.linalg.qr(a, mode="raw")
    return [
        linalg.cholesky(a, symmetrize_input=False),
        linalg.eig(a, compute_left_eigenvectors=False, compute_right_eigenvectors=False),
        linalg.eigh(a, symmetrize_input=False)[1],
        linalg.hessenberg(a)[1],
        linalg.householder_product(reflectors, tau),
        linalg.lu(a)[0],
        linalg.ormqr(reflectors, tau, a),
        linalg.qr(a, pivoting=True)[2],
        linalg.schur(a)[0],
        linalg.svd(a, compute_uv=False),
        linalg.svd(a, compute_uv=False, algorithm=linalg.SvdAlgorithm.QR),
        linalg.triangular_solve(a, a),
        linalg.tridiagonal(a)[1],
        linalg.tridiagonal_solve(a[0], a[1] + 2, a[2], a),
    ]


def test_every_lapack_routine(driver, x64):
    def fn(x):
        return list(map(lapack_calls, x))

    x = [linalg_test.matrices(3, dtype)[0] for dtype in ("f4", "f8", "c8", "c16")]
    built = check(driver, fn, jitted(fn, x), x=x, tolerance=1e-5)
    routines = {name for name in registered() if name.startswith("lapack_")}
    assert set(built.manifest["needs"]["lapack"]) == routines


def test_those_that_replace_lapack(driver):
    def fn(x):
        return jnp.linalg.eigvalsh(x + x.T), tuple(jnp.linalg.qr(x))

    built = check(driver, fn, jitted(fn), tolerance=1e-5, lapack="never")
    assert targets_in(built.text.read_text()) == WITHOUT_LAPACK


@pytest.mark.parametrize("targets", REFUSED)
def test_those_that_are_refused(driver, targets):
    fn, word = REFUSED[targets]
    message = refusal(driver, fn)
    assert word in message and "If it is yours" not in message


def test_those_that_only_an_export_can_hold(driver):
    others = {
        "cpu_csr_sparse_dense_ffi": "BCOO",
        "lapack_sgetrf blas_strsm": "an old JAX",
        "cpu_lgamma_ffi": "the jax that rules_jax pins",
    }
    for targets, word in (FROM_AN_EXPORT | others).items():
        for target in targets.split():
            call = from_stablehlo(f'%y = stablehlo.custom_call @"{target}"(%x) : (!T) -> !T')
            assert word in refusal(driver, lambda x, call=call: call(x)), target


def normalize_as(target):
    return lambda x: jax.ffi.ffi_call(target, x)(x, epsilon=np.float32(0))


def declared(target):
    return {"custom_calls": {target: "RmsNorm"}, "custom_call_libraries": [str(HANDLER)]}


@pytest.mark.parametrize(
    "target",
    [
        *("rules_jax.add", "rules_jax.sum", "lapack_spotrf_ffi", "Qr", "TopK", "Sharding"),
        *("stablehlo.mine", "all-reduce-start", "control_dep", "dce_sink", "SliceToDynamic"),
    ],
)
def test_a_users_call_cannot_take_a_reserved_name(driver, target):
    for options in ({}, declared(target)):
        assert f"{target!r} is reserved" in refusal(driver, normalize_as(target), **options)


@pytest.mark.parametrize("target", ["lapack_spotrf", "tridiagonal_solve_perturbed_ffi"])
def test_a_users_call_with_a_name_like_ours_is_called(driver, monkeypatch, target):
    assert "If it is yours, declare it" in refusal(driver, normalize_as(target))
    built = driver.build(normalize_as(target), {"x": "f32[4,4]"}, **declared(target))
    expected = X / np.sqrt(np.mean(X**2, axis=1, keepdims=True))
    assert_same(driver.run(built, {"x": X}, f"--custom_calls={HANDLER}"), expected)
    library = driver.build_library(built)
    monkeypatch.setenv("LD_PRELOAD", str(HANDLER))
    assert_same(driver.run(library, {"x": X}), expected)
