"""The kinds of step in a plan. A step names no C++, and holds all that is needed to run it."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from jax_to_ir.native.graph.operations import Operation
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.expressions import Code, Node, TileFunction
from jax_to_ir.native.plan.loops import Nest
from jax_to_ir.native.plan.windows import WindowShape
from jax_to_ir.native.settings import MatmulChoice

# The element types that the runtime computes in.
RUNTIME_DTYPES = ("s32", "f32", "f64", "c64", "c128")


class UnsupportedError(Exception):
    """No step can do an operation. The message is a noun phrase for it."""


@dataclasses.dataclass(frozen=True)
class Origin:
    operation: Operation
    # JAX's named scopes, and the user's file and line.
    scope: str = ""
    source: str = ""

    @property
    def name(self) -> str:
        return self.operation.name


@dataclasses.dataclass(frozen=True)
class TuningPoint:
    """A choice that a profile can change."""

    # The matmul's type and sizes, by which a profile knows it.
    key: str
    # Whether XLA's kernel is one of the choices.
    has_kernel: bool
    choice: MatmulChoice


@dataclasses.dataclass(frozen=True)
class Part:
    """A step, or a field of one that holds buffers."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Step(Part):
    origin: Origin
    tuning: TuningPoint | None = None
    # The operations that followed this step, and that it now does too.
    fused: tuple[Origin, ...] = ()
    # Of its results, if symbolic dimensions can make that 0. It is then skipped.
    elements: int | None = None


# Control flow.


@dataclasses.dataclass(frozen=True, kw_only=True)
class CountedLoop(Step):
    trip_count: int
    body: tuple[Step, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class WhileLoop(Step):
    # These steps write the predicate.
    condition: tuple[Step, ...]
    predicate: Buffer
    body: tuple[Step, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Conditional(Step):
    # A pred or an s32. True chooses the first branch, and an index out of range the last.
    selector: Buffer
    branches: tuple[tuple[Step, ...], ...]


# Code that XLA compiled.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Kernel(Step):
    symbol: str
    arguments: tuple[Buffer, ...]
    results: tuple[Buffer, ...]
    workgroups: tuple[int, int, int] = (1, 1, 1)


# Code that we compile.


@dataclasses.dataclass(frozen=True, kw_only=True)
class StraightLine(Step):
    code: Code
    # Those that the code refers to by their numbers.
    buffers: tuple[Buffer, ...]
    # The steps that it replaces, if it has guards. They run when one of those fails.
    fallback: tuple[Step, ...] = ()


@dataclasses.dataclass(frozen=True)
class FixedForm(Part):
    """A fusion that does the same as some loops, on their arrays at the largest size. It is right
    only if it touches no more of those than the block that it reads or writes."""

    operation: Operation
    arguments: tuple[Buffer, ...]
    result: Buffer
    # Whether it writes its second argument into its first.
    is_update: bool


@dataclasses.dataclass(frozen=True, kw_only=True)
class Loops(Step):
    nests: tuple[Nest, ...]
    arguments: tuple[Buffer, ...]
    results: tuple[Buffer, ...]
    # Roughly, if threads can share the work.
    nanoseconds: int | None = None
    # The same for the wider target, if there is one.
    wider_nests: tuple[Nest, ...] = ()
    reads_sizes: bool = True
    # For reports: the opcodes that it computes, those as lines of HLO, and the user's lines.
    opcodes: tuple[str, ...] = ()
    listing: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    fixed_form: FixedForm | None = None


@dataclasses.dataclass(frozen=True)
class BatchedArray(Part):
    """This has the fields that cc_consumer/native/kernels/lanes.h explains."""

    data: Buffer
    outer: int
    inner: int
    width: int
    offset: int
    is_batched: bool = True


@dataclasses.dataclass(frozen=True, kw_only=True)
class InLanes(Step):
    """Straight-line code for a batch, of which each lane of its vectors takes one."""

    code: Code
    batch: int
    lanes: int
    # The same with `tile_lanes` lanes, for the wider target.
    wider_code: Code | None
    # The code's one buffer has the operands and the results of that many.
    tile_lanes: int
    tile_bytes: int
    # Of the whole, roughly.
    nanoseconds: int
    operands: tuple[BatchedArray, ...]
    results: tuple[BatchedArray, ...]
    # A pred that says whether the guards held, if the code has any.
    guards_held: Buffer | None
    workspace: Buffer | None = None


# Matrix multiplication.


@dataclasses.dataclass(frozen=True)
class Strides:
    """In elements."""

    batch: int = 0
    row: int = 0
    column: int = 0


@dataclasses.dataclass(frozen=True)
class MatmulShape:
    """[m, k] times [k, n], `batch` times."""

    batch: int
    m: int
    n: int
    k: int
    lhs: Strides = Strides()
    rhs: Strides = Strides()
    result: Strides = Strides()


@dataclasses.dataclass(frozen=True)
class Epilogue(Part):
    """The elementwise work that a GEMM does on each tile of its result."""

    function: TileFunction
    operands: tuple[Buffer, ...]


@dataclasses.dataclass(frozen=True)
class NarrowWeights(Part):
    """A GEMM's right side of under 32 bits, which stands for (weight - zero_point) * scale."""

    # "s8", "u8", "s4", "u4" or "bf16". Until they are packed, 4 bits may each have a byte.
    encoding: str
    group_size: int
    # Each is f32 panels of k / group_size rows.
    scales: Buffer | None = None
    zero_points: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Gemm(Step):
    """A step that runs on the matmul microkernels."""

    shape: MatmulShape
    lhs: Buffer
    rhs: Buffer
    result: Buffer
    # Whether `rhs` is already in the microkernels' panels, and whether a pass may put it there.
    is_packed: bool = False
    may_be_packed: bool = True
    blocks: MatmulChoice = MatmulChoice()
    epilogue: Epilogue | None = None
    narrow: NarrowWeights | None = None
    # Where a long sum keeps its compensated totals.
    totals: Buffer | None = None


@dataclasses.dataclass(frozen=True)
class BatchAxis:
    size: int
    # In elements.
    lhs_stride: int
    rhs_stride: int
    result_stride: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Matmul(Gemm):
    # `shape` has one batch axis, and these are any others, the outermost first.
    outer_axes: tuple[BatchAxis, ...] = ()
    # Whether a profile may leave it to XLA.
    has_kernel: bool = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class Int8Matmul(Gemm):
    """Groups its bytes into quads along k. `shape` counts those, and has their strides."""

    rhs_is_transposed: bool
    # Packed panels have no type to tell it by.
    rhs_is_signed: bool
    # For the left side, and for the right side unless it is packed.
    workspace: Buffer | None = None
    quads: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Convolution(Gemm):
    """`lhs` is the image and `rhs` the kernel. As a matmul, it has a batch for each group."""

    windows: WindowShape
    # Whether the padding is left out of the sums, rather than multiplied as zeros.
    skips_padding: bool = False
    # "direct", "winograd", "sliding" for a depthwise one, or "phases" for a transposed one.
    algorithm: str = "direct"
    # The padded image, and what the other algorithms need in its place.
    padded: Buffer | None = None
    workspace: Buffer | None = None
    # For Winograd's: how many tiles, input channels and filters it multiplies at a time.
    winograd_blocks: tuple[int, int, int] | None = None
    # How many of the loaded weights are not zero. Winograd's runs only if that is all of them.
    nonzero_weights: Buffer | None = None

    @property
    def is_depthwise(self) -> bool:
        w = self.windows
        return self.result.dtype == "f32" and 1 < w.groups == w.input_channels == w.output_channels


@dataclasses.dataclass(frozen=True, kw_only=True)
class ConvolutionChain(Step):
    """A convolution, a depthwise one and perhaps a pointwise one, run a line at a time.

    Only the last writes its `result`."""

    links: tuple[Convolution, ...]
    # For the image of the first, and for the lines in between.
    padded: Buffer | None = None
    workspace: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class PackPanels(Step):
    """Puts the right side of a GEMM into the microkernels' panels."""

    shape: MatmulShape
    source: Buffer
    result: Buffer
    # For an Int8Matmul: where the source is first grouped into quads, and whether it is transposed.
    quads: Buffer | None = None
    is_transposed: bool = False
    # For narrow weights: the bits of each, and the columns of a panel.
    narrow_sizes: tuple[int, int] | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class LookUpRows(Step):
    """Of a narrow table. Where that is packed for a GEMM too, it reads them from those panels."""

    table: Buffer
    indices: Buffer
    result: Buffer
    panel_columns: int = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class CountNonzero(Step):
    """Of f32 elements, as an s64."""

    source: Buffer
    result: Buffer


# Attention.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Softmax(Step):
    """Along rows of that length."""

    length: int
    source: Buffer
    result: Buffer


@dataclasses.dataclass(frozen=True)
class AttentionStrides:
    """This and the next two have the fields that kernels/attention.h explains."""

    query: int
    key: int
    value: int
    output: int


@dataclasses.dataclass(frozen=True)
class HeadAxis:
    size: int
    strides: AttentionStrides


@dataclasses.dataclass(frozen=True)
class AttentionShape:
    heads: tuple[HeadAxis, ...]
    queries: int
    keys: int
    depth: int
    value_depth: int
    rows: AttentionStrides
    columns: AttentionStrides


@dataclasses.dataclass(frozen=True)
class KeyMask:
    """This has the fields that kernels/attention.h explains. It reads the operands of `scores`."""

    visible: TileFunction
    varies_by_head: bool
    varies_by_query: bool
    hidden_score: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Attention(Step):
    shape: AttentionShape
    # Whether it takes one query at a time, and not one in each lane.
    is_by_rows: bool
    # Whether, by rows, it takes the keys and the values in blocks, which all the queries then read.
    shares_blocks: bool = False
    mask: KeyMask | None = None
    # The queries, the keys and the values. The last two may have 16 bits.
    operands: tuple[Buffer, ...]
    result: Buffer
    scores: Epilogue | None
    # How many queries and keys it takes at a time.
    blocks: tuple[int, int] | None = None
    workspace: Buffer | None = None


# The runtime's other kernels.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reduce(Step):
    """Over the middle axis of [outer, length, inner]. A sum of products has two operands."""

    reduction: str
    operands: tuple[Buffer, ...]
    result: Buffer


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pool(Step):
    reduction: str
    windows: WindowShape
    image: Buffer
    result: Buffer
    padded: Buffer | None = None
    totals: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Copy(Step):
    source: Buffer
    result: Buffer

    @property
    def changes_layout(self) -> bool:
        return bool(self.result.size) and not self.source.merged(self.result.major_to_minor)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Zero(Step):
    result: Buffer


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sort(Step):
    """In place."""

    operands: tuple[Buffer, ...]
    axis: int
    # The symbol of XLA's, or whether the first of each pair of loads goes before the second.
    comparator: str | Node
    is_stable: bool
    workspace: Buffer | None = None

    @property
    def sizes(self) -> tuple[int, int, int]:
        """Of each operand in memory: the axes before the sorted one, that one, and those after."""
        first = self.operands[0]
        before = first.major_to_minor[: first.major_to_minor.index(self.axis)]
        outer = math.prod(first.shape[axis] for axis in before) if first.size else 0
        return outer, first.shape[self.axis], first.strides[self.axis]


@dataclasses.dataclass(frozen=True, kw_only=True)
class RadixSort(Step):
    """Puts each operand, of [outer, length, inner], in the stable order of the u32 keys."""

    keys: Buffer
    operands: tuple[Buffer, ...]
    results: tuple[Buffer, ...]
    workspace: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class TopK(Step):
    batch: int
    length: int
    k: int
    source: Buffer
    values: Buffer
    indices: Buffer


@dataclasses.dataclass(frozen=True)
class FftPlan(Part):
    """This and the next two have the fields that cc_consumer/native/kernels/fft.h explains."""

    rows: int
    columns: int
    down_roots: Buffer
    across_roots: Buffer | None = None
    twiddles: Buffer | None = None


@dataclasses.dataclass(frozen=True)
class FftAxis(Part):
    length: int
    lines_at_once: int
    plan: FftPlan
    chirp: Buffer | None = None
    filter: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Fft(Step):
    kind: str
    batch: int
    # Three, of which the first may have a length of 1.
    axes: tuple[FftAxis, ...]
    real_roots: Buffer | None
    source: Buffer
    result: Buffer
    workspace: tuple[Buffer, ...] = ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Factorization(Step):
    """One of LAPACK's direct routines, such as potrf, which the runtime has too."""

    routine: str
    # The letters that LAPACK takes for `uplo`, `side` and the like.
    options: Mapping[str, str]
    # It works in place, on results that start as copies of arguments. The last is the main matrix.
    copies: tuple[tuple[Buffer, Buffer], ...]
    arguments: tuple[Buffer, ...]
    results: tuple[Buffer, ...]
    # Whether it leaves most of its work to matmuls. A QR then takes this many reflectors at a time.
    is_blocked: bool = False
    reflectors: int | None = None
    workspace: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Eigh(Step):
    """Of a batch of column-major Hermitian matrices, of which it reads one triangle."""

    reads_lower: bool
    matrix: Buffer
    vectors: Buffer
    values: Buffer
    info: Buffer
    workspace: Buffer | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Svd(Step):
    """Of a batch of column-major matrices."""

    # Which singular vectors it writes: "none", "thin" or "full".
    vectors: str
    # The LAPACK routine whose signs it follows.
    driver: str
    matrix: Buffer
    values: Buffer
    u: Buffer
    vt: Buffer
    info: Buffer
    workspace: Buffer | None = None


# A string, a scalar or an array among the constants, or a dictionary sorted by name.
FfiAttribute = bytes | Buffer | Mapping[str, "FfiAttribute"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class FfiCall(Step):
    target: str
    # The C symbol of the user's handler, or None for a LAPACK routine, which OpenBLAS runs.
    handler: str | None
    arguments: tuple[Buffer, ...]
    results: tuple[Buffer, ...]
    attributes: Mapping[str, FfiAttribute]
    # Only lstsq or pinv reads its results, so no caller sees the signs of its vectors.
    is_in_solver: bool = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class Print(Step):
    # Text and descriptions of `values`, as a manifest has them for a check.
    parts: tuple[str | Mapping[str, Any], ...]
    values: tuple[Buffer, ...]
    # It prints only if this is 0, and copies it to the result.
    status: Buffer
    result: Buffer


@dataclasses.dataclass(frozen=True, kw_only=True)
class Unsupported(Step):
    """A report can list it, but no library can hold it."""

    thunk_kind: str
    message: str
