"""Statements for products and reductions, and the packing of constant weights."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from jax_to_ir.hlo.module import Instruction
from jax_to_ir.native.compilation import Target
from jax_to_ir.native.memory import Buffer, Memory
from jax_to_ir.native.settings import ProductChoice
from jax_to_ir.native.statements import UnsupportedError, braces, call, cast, runtime_type, spans

# From a result, its number of columns and its operands, the C++ of an Epilogue and where to write.
Finish = Callable[[Buffer, int, list[Buffer]], tuple[str, Buffer]]

# A row of a packed panel is two vectors.
_PANEL_BYTES = {"x86-64-v2": 32, "x86-64-v3": 64, "x86-64-v4": 128}
_REDUCTIONS = {"sum": "kSum", "sum_of_products": "kSumOfProducts", "max": "kMax", "min": "kMin"}
# The runtime adds up to this many terms of a matmul accurately without compensation.
LONGEST_PLAIN_SUM = 8192


@dataclasses.dataclass(frozen=True)
class Site:
    """A place where a choice is made."""

    key: str
    has_kernel: bool
    choice: ProductChoice


@dataclasses.dataclass(frozen=True)
class Geometry:
    """[m, k] times [k, n], `batch` times. Strides are by batch, row and column."""

    batch: int
    m: int
    n: int
    k: int
    a: list[int]
    b: list[int]
    c: list[int]

    def __str__(self) -> str:
        return braces(
            self.batch, self.m, self.n, self.k, *(braces(*s) for s in (self.a, self.b, self.c))
        )


class Products:
    def __init__(self, memory: Memory, target: Target) -> None:
        self.memory, self._target = memory, target
        # By the instruction's name.
        self.sites: dict[str, Site] = {}

    def dot(
        self, instruction: Instruction, finish: Finish, lhs: Buffer, rhs: Buffer, out: Buffer
    ) -> str:
        geometry = _geometry(instruction, lhs, rhs, out)
        choice = self.choose(instruction, out.dtype, geometry)
        return self._dot(runtime_type(out, "a product"), geometry, choice, finish, lhs, rhs, out)

    def instead_of_kernel(
        self, instruction: Instruction, finish: Finish, lhs: Buffer, rhs: Buffer, out: Buffer
    ) -> str | None:
        """For a product that XLA wrote a kernel for."""
        try:
            g, element = _geometry(instruction, lhs, rhs, out), runtime_type(out, "a product")
        except UnsupportedError:
            return None
        is_faster = out.dtype in ("F32", "F64") and _suits_tiles(g, self._can_pack(rhs, g))
        routine = "runtime" if is_faster else "xla"
        # Where XLA's kernel is less accurate, a profile has no choice.
        is_needed = _is_too_long_for_xla(g, out.dtype)
        choice = self.choose(instruction, out.dtype, g, None if is_needed else routine)
        return (
            None
            if choice.routine == "xla" and not is_needed
            else self._dot(element, g, choice, finish, lhs, rhs, out)
        )

    def runtime_call(self, instruction: Instruction, *buffers: Buffer) -> list[str]:
        """For the custom calls of cc_consumer/xla/aot/runtime_calls.cc."""
        name = instruction.target.removeprefix("rules_jax.")
        if name.startswith("product:"):
            return self._batched_product(instruction, name.removeprefix("product:"), *buffers)
        if name not in _REDUCTIONS:
            return self._byte_product(instruction, name.endswith("transposed"), *buffers)
        element = "float" if buffers[0].dtype == "F32" else "double"
        arrays = (cast(element, buffer) for buffer in (buffers[0], buffers[-2], buffers[-1]))
        kind = f"Reduction::{_REDUCTIONS[name]}"
        return [call("Reduce", "threads", "kLoops", kind, *buffers[0].shape, *arrays)]

    def _batched_product(
        self, instruction: Instruction, axes: str, lhs: Buffer, rhs: Buffer, out: Buffer
    ) -> list[str]:
        """The runtime takes one batch axis, the longest, and loops here take the others."""
        batch = "abcd"[: len(out.shape) - 2]
        sides = zip((*axes.split(","), batch + "mn"), (lhs, rhs, out), strict=True)
        a, b, c = (dict(zip(names, buffer.strides, strict=True)) for names, buffer in sides)
        sizes = dict(zip(c, out.shape, strict=True)) | {"k": lhs.shape[axes.index("k")]}
        *outer, inner = sorted(batch, key=sizes.__getitem__)
        strides = (
            [side[axis] for axis in inner + names]
            for side, names in ((a, "mk"), (b, "kn"), (c, "mn"))
        )
        geometry = Geometry(sizes[inner], sizes["m"], sizes["n"], sizes["k"], *strides)
        outer = [axis for axis in outer if sizes[axis] > 1]
        choice = self.choose(instruction, "f32", geometry)

        def moved(buffer: Buffer, side: dict[str, int]) -> str:
            return " + ".join([buffer.address, *(f"{axis} * {4 * side[axis]}" for axis in outer)])

        left = moved(lhs, a)
        packed = None if outer else self.pack_constant(rhs, geometry)
        arrays = (left, packed or moved(rhs, b), moved(out, c))
        totals = self.memory.work(out.size) if geometry.k > LONGEST_PLAIN_SUM else "nullptr"
        loops = [f"for (int64_t {axis} = 0; {axis} < {sizes[axis]}; ++{axis})" for axis in outer]
        product = call(
            "Dot",
            "threads",
            "kLoops",
            "Type::kF32",
            geometry,
            tiling(choice, packed),
            "{}",
            *arrays,
            totals,
        )
        return ["  " * depth + line for depth, line in enumerate([*loops, product])]

    def _byte_product(
        self, instruction: Instruction, is_transposed: bool, lhs: Buffer, rhs: Buffer, out: Buffer
    ) -> list[str]:
        """Bytes widen to pairs of 16 bits, which one instruction multiplies and adds."""
        (m, n), pairs = out.shape, (lhs.shape[1] + 1) // 2
        b_strides = [0, 1, pairs] if is_transposed else [0, n, 1]
        geometry = Geometry(1, m, n, pairs, [0, pairs, 1], b_strides, [0, n, 1])
        choice = self.choose(instruction, "bytes", geometry)
        left = self.memory.work(4 * pairs * (m + (0 if rhs.content else n)))
        right, packed = self.memory.work(0, 4 * pairs * m), None
        lines = [
            call("PairBytes", "kLoops", lhs.dtype == "S8", True, *lhs.shape, lhs.address, left)
        ]
        if rhs.content:
            matrix = np.frombuffer(rhs.content, "i1" if rhs.dtype == "S8" else "u1").reshape(
                rhs.shape
            )
            columns = np.zeros((n, 2 * pairs), np.int16)
            columns[:, : lhs.shape[1]] = matrix if is_transposed else matrix.T
            right = packed = self._pack(columns.view(np.uint32).T[None])
        else:
            lines.append(
                call(
                    "PairBytes",
                    "kLoops",
                    rhs.dtype == "S8",
                    is_transposed,
                    *rhs.shape,
                    rhs.address,
                    right,
                )
            )
        arguments = (geometry, tiling(choice, packed), "{}", left, right, out.address, "nullptr")
        return [*lines, call("Dot", "threads", "kLoops", "Type::kS16Pairs", *arguments)]

    def choose(
        self, instruction: Instruction, kind: str, g: Geometry, routine: str | None = None
    ) -> ProductChoice:
        """`routine` is the default where there are two."""
        key = f"{kind.lower()} {g.batch}*[{g.m},{g.k}]x[{g.k},{g.n}]"
        choice = self._target.settings.products.get(key, ProductChoice(routine or "runtime"))
        self.sites[instruction.name] = Site(key, routine is not None, choice)
        return choice

    def _dot(
        self,
        element: str,
        g: Geometry,
        choice: ProductChoice,
        finish: Finish,
        lhs: Buffer,
        rhs: Buffer,
        out: Buffer,
    ) -> str:
        left = lhs.address
        packed = None if out.dtype.startswith("C") else self.pack_constant(rhs, g)
        right = packed or rhs.address
        epilogue, target = finish(out, g.n, [lhs, rhs]) if g.c[2] == 1 else ("{}", out)
        arrays = (left, right, target.address)
        is_long = out.dtype in ("F32", "F64") and g.k > LONGEST_PLAIN_SUM
        return call(
            "Dot",
            "threads",
            "kLoops",
            element,
            g,
            tiling(choice, packed),
            epilogue,
            *arrays,
            self.memory.work(out.size) if is_long else "nullptr",
        )

    def _can_pack(self, buffer: Buffer, g: Geometry) -> bool:
        # Filling a narrow one up to a panel multiplies its size, so it has to be small.
        panel = _PANEL_BYTES[self._target.cpu]
        is_wide = 2 * g.n * buffer.width >= panel
        return bool(buffer.content) and (is_wide or g.batch * g.k * panel <= 32 << 10)

    def pack_constant(self, buffer: Buffer, g: Geometry) -> str | None:
        if not self._can_pack(buffer, g):
            return None
        strides = [stride * buffer.width for stride in g.b]
        return self._pack(
            np.ndarray((g.batch, g.k, g.n), f"u{buffer.width}", buffer.content, 0, strides)
        )

    def _pack(self, matrices: np.ndarray[Any, Any]) -> str:
        lanes = _PANEL_BYTES[self._target.cpu] // matrices.itemsize
        batch, k, n = matrices.shape
        filled = np.pad(matrices, [(0, 0), (0, 0), (0, -n % lanes)])
        return self.memory.constant(filled.reshape(batch, k, -1, lanes).swapaxes(1, 2).tobytes())


def _suits_tiles(g: Geometry, is_packed: bool) -> bool:
    """Whether the runtime's tiles beat XLA's kernel, after their set-up."""
    if g.m == 1:  # XLA's is slow with few columns, above all when they do not fill its vectors.
        return is_packed and 2 <= g.n <= 32 and g.k >= (128 if g.n % 8 else 256)
    return g.m >= 4 and g.n >= 8 and g.m * g.n * g.k >= 8192


def _is_too_long_for_xla(g: Geometry, dtype: str) -> bool:
    """Whether XLA's kernel, which adds all the terms in a row, would round more than jax.jit.

    jax.jit uses that same kernel for a real matrix times a vector."""
    if dtype.startswith("C"):
        return g.k > run_length(1)
    return dtype.startswith("F") and g.m > 1 and g.n > 1 and g.k > run_length(g.n)


def run_length(columns: int) -> int:
    """RunLength in cc_consumer/native/summation.h."""
    return 32 if columns <= 16 else 128


def tiling(choice: ProductChoice, packed: str | None) -> str:
    return braces(choice.rows, choice.depth, "true" if packed else "false")


def _geometry(instruction: Instruction, lhs: Buffer, rhs: Buffer, out: Buffer) -> Geometry:
    if not lhs.dtype == rhs.dtype == out.dtype:
        raise UnsupportedError("a product of mixed types")

    def groups(side: str, buffer: Buffer) -> tuple[list[int], list[int], list[int]]:
        batch, summed = (instruction.numbers(f"{side}_{r}_dims") for r in ("batch", "contracting"))
        return batch, [i for i in range(len(buffer.shape)) if i not in batch + summed], summed

    a_batch, a_free, a_summed = groups("lhs", lhs)
    b_batch, b_free, b_summed = groups("rhs", rhs)
    axes, rows_end = list(range(len(out.shape))), len(a_batch) + len(a_free)
    a = spans(lhs, a_batch, a_free, a_summed)
    b = spans(rhs, b_batch, b_summed, b_free)
    c = spans(out, axes[: len(a_batch)], axes[len(a_batch) : rows_end], axes[rows_end:])
    strides = ([stride for _, stride in side] for side in (a, b, c))
    return Geometry(c[0][0], c[1][0], c[2][0], a[2][0], *strides)
