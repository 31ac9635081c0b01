"""Which of the runtime's kernels and the compiler's rewrites a library uses."""

from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.plan import expressions, steps

# These are no kernels of the runtime's.
_OTHER_STEPS = (steps.CountedLoop, steps.WhileLoop, steps.Conditional)
_OTHER_STEPS += (steps.FfiCall, steps.Print, steps.Unsupported, steps.Zero)
# With OpenBLAS, only lstsq and pinv use these. tests/native/spectral_test.py covers them.
_OTHER_STEPS += (steps.Eigh, steps.Svd)

# Another spelling of a function must run as many of each of these.
ROUTINES = (steps.Attention, steps.Gemm, steps.InLanes, steps.RadixSort, steps.Softmax)

# Of a kind of step: what tells its variants apart, and the variants.
_VARIANTS = {
    steps.Matmul: (lambda s: s.result.dtype, "s32 f32 f64 c64 c128"),
    steps.Convolution: (
        lambda s: f"{s.result.dtype}-{s.algorithm}",
        "f32-direct f32-winograd f32-sliding f32-phases f64-direct",
    ),
    steps.Gemm: (lambda s: s.narrow and s.narrow.encoding, "s8 u8 s4 u4 bf16"),
    steps.Reduce: (lambda s: s.reduction, "sum sum_of_products max min"),
    steps.Fft: (lambda s: s.kind, "fft ifft rfft irfft"),
    steps.Factorization: (
        lambda s: "blocked-" * s.is_blocked + s.routine,
        "potrf getrf trsm gtsv geqrf orgqr "
        "blocked-potrf blocked-getrf blocked-trsm blocked-geqrf blocked-orgqr",
    ),
}

# Paths inside a kernel, and the passes' own choices.
_PATHS = [
    (steps.Kernel, "in workgroups", lambda s: s.workgroups != (1, 1, 1)),
    (steps.Copy, "to another layout", lambda s: s.changes_layout),
    (steps.Matmul, "packed", lambda s: s.is_packed),
    (steps.Matmul, "not packed", lambda s: not s.is_packed),
    (steps.Matmul, "of a vector", lambda s: s.result.dtype == "f32" and s.shape.m == 1),
    (steps.Matmul, "compensated", lambda s: s.totals),
    (steps.Matmul, "with an epilogue", lambda s: s.epilogue),
    (steps.Matmul, "of a vector and narrow weights", lambda s: s.narrow and s.shape.m == 1),
    (steps.Matmul, "of rows and narrow weights", lambda s: s.narrow and s.shape.m != 1),
    (steps.Gemm, "with groups of scales", lambda s: s.narrow and s.narrow.group_size != s.shape.k),
    (steps.Gemm, "with zero points", lambda s: s.narrow and s.narrow.zero_points),
    (steps.Convolution, "with an epilogue", lambda s: s.epilogue),
    (steps.Convolution, "with narrow weights", lambda s: s.narrow),
    (steps.Convolution, "packed", lambda s: s.is_packed),
    (steps.Convolution, "not packed", lambda s: not s.is_packed),
    (steps.Convolution, "depthwise", lambda s: s.is_depthwise),
    (steps.Convolution, "padded", lambda s: s.padded),
    (steps.Convolution, "skipping its padding", lambda s: s.skips_padding),
    (steps.Convolution, "compensated", lambda s: s.totals),
    (
        steps.Convolution,
        "for a kernel's gradient",
        lambda s: len(s.windows.windows) > len(s.origin.operation.window),
    ),
    (steps.Gemm, "with a sine", lambda s: s.epilogue and "sine" in _opcodes(s.epilogue)),
    (steps.Int8Matmul, "of many rows", lambda s: s.is_packed and most(s.shape.m) >= 72),
    (steps.ConvolutionChain, "with a consumer", lambda s: len(s.links) == 3),
    (steps.Pool, "compensated", lambda s: s.totals),
    (steps.Attention, "by rows", lambda s: s.is_by_rows),
    (steps.Attention, "sharing blocks", lambda s: s.shares_blocks),
    (steps.Attention, "by rows with a mask", lambda s: s.is_by_rows and s.mask),
    (steps.Attention, "in lanes with a mask", lambda s: not s.is_by_rows and s.mask),
    (steps.Attention, "of 16-bit keys", lambda s: s.operands[1].width == 2),
    (steps.Matmul, "of a chosen matrix", lambda s: s.rhs.index and s.is_packed),
    (steps.LookUpRows, "in panels", lambda s: s.panel_columns),
    (steps.Loops, "shared among threads", lambda s: s.nanoseconds),
    (steps.Loops, "with accumulators", lambda s: s.nests[-1].accumulators),
    (steps.Loops, "of fixed size", lambda s: not s.reads_sizes),
    (steps.Loops, "cut at seams", lambda s: len(s.nests) > 3 and not s.reads_sizes),
    (steps.Loops, "with a prefix", lambda s: _has(s, "prefix")),
    (steps.Loops, "with random bits", lambda s: _has(s, "xor") and not s.reads_sizes),
    (steps.Loops, "with a sine", lambda s: _has(s, "sine")),
    (steps.Loops, "that searches", lambda s: {"gather", "compare"} <= {*s.opcodes}),
    (steps.Loops, "that divides integers", lambda s: _has(s, "remainder")),
    (steps.InLanes, "of several vectors", lambda s: s.tile_lanes > 16),
    (steps.InLanes, "with guards", lambda s: s.guards_held),
    (steps.Attention, "of several blocks", lambda s: s.blocks and most(s.shape.keys) > s.blocks[1]),
    (
        steps.Attention,
        "that probes",
        lambda s: s.blocks and s.scores and s.scores.function.masks_without_looking,
    ),
    (steps.StraightLine, "with guards", lambda s: s.fallback),
    (
        steps.StraightLine,
        "on vectors",
        lambda s: any(store.lanes > 1 for store in s.code.early_stores),
    ),
    (steps.Fft, "by Bluestein's algorithm", lambda s: any(axis.chirp for axis in s.axes)),
    (steps.Fft, "of a line as a matrix", lambda s: any(axis.plan.twiddles for axis in s.axes)),
    (steps.Fft, "of an even number of reals", lambda s: s.real_roots),
    (steps.Fft, "of an odd number of reals", lambda s: s.kind == "rfft" and not s.real_roots),
    (steps.Reduce, "in f64", lambda s: s.result.dtype == "f64"),
    (steps.Reduce, "of narrow rows", lambda s: 2 <= most(s.operands[0].shape[-1]) <= 7),
]


def _has(loops, opcode):
    return any(node.opcode == opcode for nest in loops.nests for node in nest.nodes)


def _opcodes(epilogue):
    return {node.opcode for node in expressions.in_order([epilogue.function.root])}


def _subclasses(kind):
    return [each for direct in kind.__subclasses__() for each in (direct, *_subclasses(direct))]


def of_library(built):
    return of_plan(built.plan) | {f"rewrite {name}": n for name, n in built.rewrites.items()}


def of_plan(plan):
    """1 or 0 for all that there is to reach. A new kind of step has to be reached too."""
    kinds = [kind for kind in _subclasses(steps.Step) if kind not in _OTHER_STEPS]
    reached = {kind.__name__: plan.steps_of(kind) for kind in kinds}
    for kind, (variant_of, variants) in _VARIANTS.items():
        found = set(map(variant_of, plan.steps_of(kind)))
        reached |= {f"{kind.__name__}, {name}": name in found for name in variants.split()}
    for kind, name, takes_path in _PATHS:
        reached[f"{kind.__name__}, {name}"] = any(map(takes_path, plan.steps_of(kind)))
    return {name: int(bool(found)) for name, found in reached.items()}


def never_reached(totals):
    return sorted(name for name, count in totals.items() if not count)
