"""Calls of the runtime's kernels, which cc_consumer/native/runtime.h declares."""

import functools
import math

from jax_to_ir.native.emit.syntax import (
    address,
    block,
    braces,
    call,
    constant_name,
    expression,
    pointer,
)
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.windows import Window, WindowShape


@functools.singledispatch
def statements(step: steps.Step) -> list[str]:
    raise NotImplementedError(f"the emitter has no statements for a {type(step).__name__} step")


@statements.register
def _matmul(step: steps.Matmul) -> list[str]:
    arrays = (step.lhs, step.rhs, step.result)
    if step.result.dtype in ("c64", "c128"):
        return [call("ComplexMatmul", _element_type(step.result), step.shape, *arrays)]
    return [_matmul_call(step, step.result.dtype, *arrays)]


@statements.register
def _batched_matmul(step: steps.BatchedMatmul) -> list[str]:
    axes = step.outer_axes

    def moved(buffer: Buffer, strides: list[int]) -> str:
        offsets = (f"{axis.name} * {stride}" for axis, stride in zip(axes, strides, strict=True))
        return " + ".join([address(buffer), *offsets])

    loops = [f"for (int64_t {a.name} = 0; {a.name} < {a.size}; ++{a.name})" for a in axes]
    matmul = _matmul_call(
        step,
        step.result.dtype,
        moved(step.lhs, [axis.lhs_stride for axis in axes]),
        moved(step.rhs, [axis.rhs_stride for axis in axes]),
        moved(step.result, [axis.result_stride for axis in axes]),
    )
    return ["  " * depth + line for depth, line in enumerate([*loops, matmul])]


@statements.register
def _int8_matmul(step: steps.Int8Matmul) -> list[str]:
    sides = [
        (step.lhs, True, step.widened_lhs),
        (step.rhs, step.rhs_is_transposed, step.widened_rhs),
    ]
    widenings = [
        _widen(side, along_rows, widened) for side, along_rows, widened in sides if widened
    ]
    operands = (step.widened_lhs, step.widened_rhs or step.rhs)
    return [*widenings, _matmul_call(step, "s16_pairs", *operands, step.result)]


@statements.register
def _pack_panels(step: steps.PackPanels) -> list[str]:
    source, widened = step.source, step.widened
    gemm = _microkernel("gemm", "s16_pairs" if widened else source.dtype)
    widenings = [_widen(source, step.is_transposed, widened)] if widened else []
    return [*widenings, call("PackPanels", gemm, step.shape, widened or source, step.result)]


@statements.register
def _convolution(step: steps.Convolution) -> list[str]:
    windows, epilogue = _windows(step.windows), _epilogue(step)
    arrays = (step.lhs, step.rhs, step.result, step.padded, step.totals)
    if step.is_depthwise:
        depthwise = _microkernel("depthwise", step.result.dtype)
        return [call("CombineWindows", "threads", depthwise, windows, epilogue, *arrays)]
    padding = "Padding::kSkipped" if step.skips_padding else "Padding::kZeros"
    gemm = _microkernel("gemm", step.result.dtype)
    return [call("Convolve", "threads", gemm, windows, padding, _tiling(step), epilogue, *arrays)]


@statements.register
def _pool(step: steps.Pool) -> list[str]:
    pool = _microkernel(f"pool_{step.reduction}", step.result.dtype)
    arrays = (step.image, None, step.result, step.padded, step.totals)
    return [call("CombineWindows", "threads", pool, _windows(step.windows), braces(), *arrays)]


@statements.register
def _reduce(step: steps.Reduce) -> list[str]:
    first, second = step.operands[0], step.operands[-1]
    microkernel = _microkernel(step.reduction, step.result.dtype)
    return [call("Reduce", "threads", microkernel, *first.shape, first, second, step.result)]


@statements.register
def _copy(step: steps.Copy) -> list[str]:
    source, result = step.source, step.result
    if not step.changes_layout:
        return [call("memmove", result, source, result.size)]
    axes = [(source.shape[axis], source.strides[axis]) for axis in result.major_to_minor]
    return block(
        f"const Axis axes[] = {expression(axes)};",
        call("StridedCopy", result, source, source.width, "axes", len(axes)),
    )


@statements.register
def _zero(step: steps.Zero) -> list[str]:
    return [call("memset", step.result, 0, step.result.size)]


@statements.register
def _top_k(step: steps.TopK) -> list[str]:
    arrays = (
        pointer(step.source, "f32"),
        pointer(step.values, "f32"),
        pointer(step.indices, "s32"),
    )
    return [call("TopK", step.batch, step.length, step.k, *arrays)]


@statements.register
def _fft(step: steps.Fft) -> list[str]:
    kind, is_double = constant_name("FftKind", step.kind), step.source.dtype in ("f64", "c128")
    axes = list(zip(step.lengths, step.roots_of_unity, strict=True))
    return [
        call("Fft", kind, is_double, step.batch, axes, step.source, step.result, step.workspace)
    ]


@statements.register
def _factorization(step: steps.Factorization) -> list[str]:
    copies = [
        call("memcpy", result, source, result.size)
        for source, result in step.copies
        if not source.starts_at(result)
    ]
    _, matrix = step.copies[-1]
    start = (_element_type(matrix), math.prod(matrix.shape[:-2]))
    return [*copies, call(step.routine.capitalize(), *start, *_lapack_arguments(step, matrix))]


def _lapack_arguments(step: steps.Factorization, matrix: Buffer) -> tuple[object, ...]:
    rows, columns = matrix.shape[-2:]
    results, letters = step.results, step.options
    info = pointer(results[-1], "s32")
    match step.routine:
        case "potrf":
            return rows, letters["uplo"] == "L", matrix, info
        case "getrf":
            return rows, columns, matrix, pointer(results[1]), info
        case "trsm":
            flags = [letters["side"] == "L", letters["uplo"] == "L", letters["trans_x"] != "N"]
            flags += [letters["trans_x"] == "C", letters["diag"] == "U"]
            return rows, columns, flags, step.arguments[0], matrix
        case "gtsv":
            return rows, columns, *results[:4], info
        case "geqrf":
            return rows, columns, matrix, results[1]
        case "geqp3":
            return rows, columns, matrix, pointer(results[1], "s32"), results[2]
        case "ormqr":
            reflectors, tau, _ = step.arguments
            flags = [letters["side"] == "L", letters["trans"] != "N"]
            return (
                rows,
                columns,
                tau.shape[-1],
                flags,
                reflectors.shape[-1],
                reflectors,
                tau,
                matrix,
            )
    tau = step.arguments[1]
    return rows, columns, tau.shape[-1], matrix, tau


@statements.register
def _eigh(step: steps.Eigh) -> list[str]:
    *batch, _, n = step.matrix.shape
    problem = (_element_type(step.matrix), math.prod(batch), n, step.reads_lower)
    arrays = (step.matrix, step.vectors, step.values, pointer(step.info), step.workspace)
    return [call("Eigh", *problem, *arrays)]


@statements.register
def _svd(step: steps.Svd) -> list[str]:
    *batch, m, n = step.matrix.shape
    problem = (_element_type(step.matrix), math.prod(batch), m, n)
    choices = (constant_name("SvdVectors", step.vectors), constant_name("SvdDriver", step.driver))
    arrays = (step.matrix, step.values, step.u, step.vt, pointer(step.info), step.workspace)
    return [call("Svd", *problem, *choices, *arrays)]


def _widen(matrix: Buffer, along_rows: bool, widened: Buffer) -> str:
    microkernel = _microkernel("widen", matrix.dtype)
    return call("WidenToPairs", microkernel, along_rows, *matrix.shape, matrix, widened)


def _matmul_call(step: steps.Gemm, dtype: str, *arrays: object) -> str:
    described = (_microkernel("gemm", dtype), step.shape, _tiling(step), _epilogue(step))
    return call("Matmul", "threads", *described, *arrays, step.totals)


def _microkernel(family: str, dtype: str) -> str:
    """One of cc_consumer/native/kernels/microkernels.h, for the target's instruction set."""
    return constant_name("microkernels", f"{family}_{dtype}")


def _tiling(step: steps.Gemm) -> str:
    return braces(step.blocks.rows, step.blocks.depth, step.is_packed)


def _epilogue(step: steps.Gemm) -> str:
    fields = vars(step.epilogue).values()
    return braces(*(pointer(field) if isinstance(field, Buffer) else field for field in fields))


def _windows(shape: WindowShape) -> str:
    """The runtime takes three spatial axes."""
    windows = (Window(1, 1),) * (3 - len(shape.windows)) + shape.windows
    return braces(shape.batch, shape.input_channels, shape.output_channels, shape.groups, windows)


def _element_type(buffer: Buffer) -> str:
    return constant_name("Type", buffer.dtype)
