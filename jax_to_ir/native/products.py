"""Statements for products, convolutions and reductions, and the packing of constant weights."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jax_to_ir.hlo.module import Instruction
from jax_to_ir.native.compilation import Json, Target
from jax_to_ir.native.memory import Buffer, Memory
from jax_to_ir.native.patterns import Window
from jax_to_ir.native.settings import ProductChoice
from jax_to_ir.native.statements import UnsupportedError, braces, call, cast, runtime_type, spans

Finish = Callable[[Buffer, int], str]

# A row of a packed panel is two vectors.
_PANEL_BYTES = {"x86-64-v2": 32, "x86-64-v3": 64, "x86-64-v4": 128}
_REDUCTIONS = {"sum": "kSum", "sum_of_products": "kSumOfProducts", "max": "kMax", "min": "kMin"}


@dataclasses.dataclass(frozen=True)
class Site:
    """A place where a choice is made."""

    key: str
    has_kernel: bool
    choice: ProductChoice


@dataclasses.dataclass(frozen=True)
class _Geometry:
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
    """Each method that takes `finish` calls it with the result and its number of columns, for the
    C++ of an Epilogue."""

    def __init__(self, memory: Memory, target: Target) -> None:
        self._memory, self._target = memory, target
        # By the instruction's name.
        self.sites: dict[str, Site] = {}

    def dot(
        self, instruction: Instruction, finish: Finish, lhs: Buffer, rhs: Buffer, out: Buffer
    ) -> str:
        geometry = _geometry(instruction, lhs, rhs, out)
        choice = self._choose(instruction, out.dtype, geometry)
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
        choice = self._choose(instruction, out.dtype, g, "runtime" if is_faster else "xla")
        return (
            None
            if choice.routine == "xla"
            else self._dot(element, g, choice, finish, lhs, rhs, out)
        )

    def convolution(
        self,
        instruction: Instruction,
        finish: Finish,
        thunk: Json,
        image: Buffer,
        kernel: Buffer,
        out: Buffer,
    ) -> str:
        numbers, dimensions = thunk["dimension_numbers"], thunk["window"]["dimensions"]
        if (
            out.dtype != "F32"
            or len(dimensions) > 3
            or any(d["window_reversal"] for d in dimensions)
        ):
            raise UnsupportedError(f"this convolution of {out.dtype.lower()}")

        def sizes(buffer: Buffer, *roles: str) -> list[int]:
            axes = np.hstack([numbers[role] for role in roles]).astype(int).tolist()
            spans(buffer, axes)
            return [buffer.shape[axis] for axis in axes]

        roles = ("batch_dimension", "spatial_dimensions", "feature_dimension")
        batch, *image_sizes, inputs = sizes(image, *(f"input_{role}" for role in roles))
        _, *out_sizes, outputs = sizes(out, *(f"output_{role}" for role in roles))
        k = math.prod(
            sizes(
                kernel,
                *(f"kernel_{r}" for r in (roles[1], f"input_{roles[2]}", f"output_{roles[2]}")),
            )[:-1]
        )
        keys = ("size", "stride", "padding_low", "base_dilation", "window_dilation")
        windows = [
            (image_size, out_size, *(dimension[key] for key in keys))
            for image_size, out_size, dimension in zip(
                image_sizes, out_sizes, dimensions, strict=True
            )
        ]
        layout, padded = self._windows(batch, inputs, windows)
        groups = thunk["feature_group_count"]
        filters = outputs // groups
        geometry = _Geometry(
            groups, batch * math.prod(out_sizes), filters, k, [], [filters, outputs, 1], []
        )
        choice = self._choose(instruction, "convolution", geometry)
        is_by_channel = groups > 1 and inputs == outputs == groups
        packed = None if is_by_channel else self._pack_constant(kernel, geometry)
        return call(
            "Convolve", "threads", "kLoops",
            braces(batch, inputs, outputs, groups, layout),
            _tiling(choice, packed),
            finish(out, outputs),
            *(cast("float", buffer) for buffer in (image, packed or kernel, out)),
            padded,
        )  # fmt: skip

    def pool(self, kind: str, windows: list[Window], image: Buffer, out: Buffer) -> str:
        batch, *_, channels = image.shape
        layout, padded = self._windows(batch, channels, windows)
        arrays = (cast("float", image), cast("float", out), padded)
        return call(
            "ReduceWindows",
            "threads",
            "kLoops",
            f"Reduction::{kind}",
            braces(batch, *[channels] * 3, layout),
            *arrays,
        )

    def _windows(self, batch: int, channels: int, windows: list[Window]) -> tuple[str, str]:
        """As three axes, and where the input can be padded if it has to be."""
        windows = [(1, 1, 1, 1, 0, 1, 1)] * (3 - len(windows)) + windows
        reaches = [
            (n - 1) * stride + (size - 1) * gap + 1 for _, n, size, stride, _, _, gap in windows
        ]
        padded = "nullptr"
        if any(
            w[4] or w[5] != 1 or reach > w[0] for w, reach in zip(windows, reaches, strict=True)
        ):
            padded = cast(
                "float", self._memory.work(4 * batch * channels * max(math.prod(reaches), 0))
            )
        return braces(*(braces(*w) for w in windows)), padded

    def runtime_call(self, instruction: Instruction, *buffers: Buffer) -> list[str]:
        """For the custom calls of cc_consumer/xla/runtime_calls.cc."""
        name = instruction.target.removeprefix("rules_jax.")
        if name.startswith("product:"):
            return self._batched_product(instruction, name.removeprefix("product:"), *buffers)
        if name not in _REDUCTIONS:
            return self._byte_product(instruction, name.endswith("transposed"), *buffers)
        arrays = (cast("float", buffer) for buffer in (buffers[0], buffers[-2], buffers[-1]))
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
        geometry = _Geometry(sizes[inner], sizes["m"], sizes["n"], sizes["k"], *strides)
        outer = [axis for axis in outer if sizes[axis] > 1]
        choice = self._choose(instruction, "f32", geometry)
        packed = None if outer else self._pack_constant(rhs, geometry)

        def moved(buffer: Buffer, side: dict[str, int]) -> str:
            return " + ".join([buffer.address, *(f"{axis} * {4 * side[axis]}" for axis in outer)])

        arrays = (moved(lhs, a), packed or moved(rhs, b), moved(out, c))
        loops = [f"for (int64_t {axis} = 0; {axis} < {sizes[axis]}; ++{axis})" for axis in outer]
        product = call(
            "Dot",
            "threads",
            "kLoops",
            "Type::kF32",
            geometry,
            _tiling(choice, packed),
            "{}",
            *arrays,
        )
        return ["  " * depth + line for depth, line in enumerate([*loops, product])]

    def _byte_product(
        self, instruction: Instruction, is_transposed: bool, lhs: Buffer, rhs: Buffer, out: Buffer
    ) -> list[str]:
        """Bytes widen to pairs of 16 bits, which one instruction multiplies and adds."""
        (m, n), pairs = out.shape, (lhs.shape[1] + 1) // 2
        b_strides = [0, 1, pairs] if is_transposed else [0, n, 1]
        geometry = _Geometry(1, m, n, pairs, [0, pairs, 1], b_strides, [0, n, 1])
        choice = self._choose(instruction, "bytes", geometry)
        left = self._memory.work(4 * pairs * (m + (0 if rhs.content else n)))
        right, packed = f"{left} + {4 * pairs * m}", None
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
        arguments = (geometry, _tiling(choice, packed), "{}", left, right, out.address)
        return [*lines, call("Dot", "threads", "kLoops", "Type::kS16Pairs", *arguments)]

    def _choose(
        self, instruction: Instruction, kind: str, g: _Geometry, routine: str | None = None
    ) -> ProductChoice:
        """`routine` is the default where there are two."""
        key = f"{kind.lower()} {g.batch}*[{g.m},{g.k}]x[{g.k},{g.n}]"
        choice = self._target.settings.products.get(key, ProductChoice(routine or "runtime"))
        self.sites[instruction.name] = Site(key, routine is not None, choice)
        return choice

    def _dot(
        self,
        element: str,
        g: _Geometry,
        choice: ProductChoice,
        finish: Finish,
        lhs: Buffer,
        rhs: Buffer,
        out: Buffer,
    ) -> str:
        packed = None if out.dtype.startswith("C") else self._pack_constant(rhs, g)
        arrays = (lhs.address, packed or rhs.address, out.address)
        return call(
            "Dot",
            "threads",
            "kLoops",
            element,
            g,
            _tiling(choice, packed),
            finish(out, g.n) if g.c[2] == 1 else "{}",
            *arrays,
        )

    def _can_pack(self, buffer: Buffer, g: _Geometry) -> bool:
        # Filling a narrow one up to a panel multiplies its size, so it has to be small.
        panel = _PANEL_BYTES[self._target.cpu]
        is_wide = 2 * g.n * buffer.width >= panel
        return bool(buffer.content) and (is_wide or g.batch * g.k * panel <= 32 << 10)

    def _pack_constant(self, buffer: Buffer, g: _Geometry) -> str | None:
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
        return self._memory.constant(filled.reshape(batch, k, -1, lanes).swapaxes(1, 2).tobytes())


def _suits_tiles(g: _Geometry, is_packed: bool) -> bool:
    """Whether the runtime's tiles beat XLA's kernel, after their set-up."""
    if g.m == 1:  # XLA's is slow with few columns, above all when they do not fill its vectors.
        return is_packed and 2 <= g.n <= 32 and g.k >= (128 if g.n % 8 else 256)
    return g.m >= 4 and g.n >= 8 and g.m * g.n * g.k >= 8192


def _tiling(choice: ProductChoice, packed: str | None) -> str:
    return braces(choice.rows, choice.depth, "true" if packed else "false")


def _geometry(instruction: Instruction, lhs: Buffer, rhs: Buffer, out: Buffer) -> _Geometry:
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
    return _Geometry(c[0][0], c[1][0], c[2][0], a[2][0], *strides)
