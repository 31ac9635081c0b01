"""Calls of the runtime's kernels, which cc_consumer/native/runtime.h declares."""

import dataclasses
import functools
import math

from jax_to_ir.native.emit.symbols import Symbols
from jax_to_ir.native.emit.syntax import (
    address,
    block,
    braces,
    call,
    constant_name,
    expression,
    indented,
    pointer,
)
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.windows import Window, WindowShape
from jax_to_ir.signature.dtypes import bits_of


@functools.singledispatch
def statements(step: steps.Step, symbols: Symbols) -> list[str]:
    raise NotImplementedError(f"the emitter has no statements for a {type(step).__name__} step")


@statements.register
def _matmul(step: steps.Matmul, symbols: Symbols) -> list[str]:
    arrays = (step.lhs, step.rhs, step.result)
    if step.result.dtype in ("c64", "c128"):
        gemm = symbols.microkernel("gemm", _real_type(step.result))
        return [call("ComplexMatmul", "threads", gemm, step.shape, braces(), *arrays, step.totals)]
    # Loops take the outer batch axes. The epilogue counts the matrices in the order of their calls.
    loops, places, first = [], [address(array) for array in arrays], "0"
    for number, axis in enumerate(step.outer_axes):
        size, *strides = dataclasses.astuple(axis)
        name = f"batch{number}"
        loops.append(f"for (int64_t {name} = 0; {name} < {expression(size)}; ++{name})")
        offsets = (f"{name} * {expression(stride * step.result.width)}" for stride in strides)
        places = list(map(" + ".join, zip(places, offsets, strict=True)))
        first = f"({first} * {expression(size)} + {name})"
    start = [f"{first} * {expression(step.shape.batch)}"] if loops else []
    gemm = symbols.microkernel("gemm", step.result.dtype)
    described = (
        step.shape,
        _tiling(step, symbols),
        _epilogue(step.epilogue, symbols, "operands", *start),
    )
    lines = [*loops, call("Matmul", "threads", gemm, *described, *places, step.totals)]
    return _with_declarations(step, ["  " * depth + line for depth, line in enumerate(lines)])


@statements.register
def _int8_matmul(step: steps.Int8Matmul, symbols: Symbols) -> list[str]:
    grouping = _grouping(step.rhs, step.rhs_is_transposed, step.quads)
    microkernel = (symbols.microkernel("int8", step.lhs.dtype), symbols.has_vnni())
    described = (step.shape, _tiling(step, symbols), step.lhs.shape[1], step.rhs_is_signed)
    arrays = (step.lhs, step.quads or step.rhs, step.result, step.workspace)
    epilogue = _epilogue(step.epilogue, symbols)
    matmul = call("Int8Matmul", "threads", *microkernel, *described, epilogue, *arrays)
    return _with_declarations(step, [*grouping, matmul])


@statements.register
def _pack_panels(step: steps.PackPanels, symbols: Symbols) -> list[str]:
    source, quads, loop = step.source, step.quads, []
    arrays = [address(quads or source), address(step.result)]
    if source.count > 1 and not source.index:
        loop = [f"for (int64_t choice = 0; choice < {source.count}; ++choice)"]
        strides = (each.size // source.count for each in (source, step.result))
        arrays = [f"{at} + choice * {n}" for at, n in zip(arrays, strides, strict=True)]
    if step.narrow_sizes:
        sizes = (bits_of(source.dtype), *step.narrow_sizes)
        return [" ".join([*loop, call("PackNarrowPanels", *sizes, step.shape, *arrays)])]
    if quads:
        gemm = symbols.microkernel("int8", "s8") + ".gemm"
    else:
        gemm = symbols.microkernel("gemm", source.dtype)
    grouping = _grouping(source, step.is_transposed, quads)
    return [*grouping, " ".join([*loop, call("PackPanels", gemm, step.shape, *arrays)])]


@statements.register
def _look_up_rows(step: steps.LookUpRows, symbols: Symbols) -> list[str]:
    count, length = step.result.shape
    table = (step.table, length * step.result.width, step.panel_columns)
    return [call("LookUpRows", *table, pointer(step.indices), count, step.result)]


@statements.register
def _radix_sort(step: steps.RadixSort, symbols: Symbols) -> list[str]:
    pairs = zip(step.operands, step.results, strict=True)
    arrays = ("arrays", len(step.operands), step.workspace)
    return block(
        f"const SortedArray arrays[] = {expression([(a, b, a.width) for a, b in pairs])};",
        call("RadixSort", *step.keys.shape, step.keys, *arrays),
    )


@statements.register
def _loops(step: steps.Loops, symbols: Symbols) -> list[str]:
    function = symbols.loops(step)
    sizes = "sizes" if step.reads_sizes else "nullptr"
    shared = call("ShareLoops", "threads", function, "buffers", sizes, step.nanoseconds)
    return block(
        f"void* const buffers[] = {expression(step.arguments + step.results[::-1])};",
        shared if step.nanoseconds else call(function, "buffers", sizes, 0, 1, 1),
    )


@statements.register
def _in_lanes(step: steps.InLanes, symbols: Symbols) -> list[str]:
    code, lanes = symbols.straight_line(step.code), str(step.lanes)
    if step.wider_code:
        code = symbols.either(symbols.straight_line(step.wider_code, is_wider=True), code)
        lanes = symbols.either(str(step.tile_lanes), lanes)
    sizes = (step.batch, lanes, step.tile_lanes, step.tile_bytes, step.nanoseconds)
    arrays = ("arrays", len(step.operands), len(step.results))
    return block(
        f"const BatchedArray arrays[] = {expression(step.operands + step.results)};",
        call("RunInLanes", "threads", code, sizes, *arrays, step.guards_held, step.workspace),
    )


@statements.register
def _convolution(step: steps.Convolution, symbols: Symbols) -> list[str]:
    windows, epilogue = _windows(step.windows), _epilogue(step.epilogue, symbols)
    arrays, room = (step.lhs, step.rhs, step.result), (step.padded, step.totals)
    if step.algorithm == "sliding":
        microkernel = symbols.microkernel("sliding_depthwise", "f32")
        lines = [
            call(
                "ConvolveDepthwise",
                "threads",
                microkernel,
                windows,
                epilogue,
                *arrays,
                step.workspace,
            )
        ]
    elif step.is_depthwise:
        microkernel = symbols.microkernel("depthwise", "f32")
        lines = [call("CombineWindows", "threads", microkernel, windows, epilogue, *arrays, *room)]
    else:
        gemm = symbols.microkernel("gemm", step.result.dtype)
        padding = "Padding::kSkipped" if step.skips_padding else "Padding::kZeros"
        tiling = _tiling(step, symbols)
        arguments = ("threads", gemm, windows, padding, tiling, epilogue, *arrays, *room)
        lines = [call("Convolve", *arguments)]
        if step.algorithm == "phases":
            lines = [call("ConvolveByPhases", *arguments, step.workspace)]
        if step.algorithm == "winograd":
            described = (
                gemm,
                symbols.microkernel("winograd", "f32"),
                windows,
                step.winograd_blocks,
            )
            first = call(
                "ConvolveByWinograd", "threads", *described, epilogue, *arrays, step.workspace
            )
            is_direct = f"!{first.removesuffix(';')}"
            if count := step.nonzero_weights:
                weights = step.shape.k * step.shape.n
                is_direct = f"Read<int64_t>({address(count)}) != {weights} || {is_direct}"
            lines = [f"if ({is_direct})", *indented(lines)]
    return _with_declarations(step, lines)


@statements.register
def _convolution_chain(step: steps.ConvolutionChain, symbols: Symbols) -> list[str]:
    lines = []
    for link, name in zip(step.links, ("producer", "middle", "consumer"), strict=False):
        operands = f"{name}_operands"
        epilogue = _epilogue(link.epilogue, symbols, operands)
        fields = braces(_windows(link.windows), _tiling(link, symbols), epilogue, link.rhs)
        lines += [*_operands(link.epilogue, operands), f"const ChainLink {name}{fields};"]
    microkernels = (symbols.microkernel(each, "f32") for each in ("gemm", "sliding_depthwise"))
    links = ("producer", "middle", "&consumer" if len(step.links) > 2 else None)
    arrays = (step.links[0].lhs, step.links[-1].result, step.padded, step.workspace)
    return block(*lines, call("ConvolveChain", "threads", *microkernels, *links, *arrays))


@statements.register
def _softmax(step: steps.Softmax, symbols: Symbols) -> list[str]:
    rows = math.prod(step.result.shape) // step.length
    microkernel = symbols.microkernel("softmax", "f32")
    return [call("Softmax", "threads", microkernel, rows, step.length, step.source, step.result)]


@statements.register
def _attention(step: steps.Attention, symbols: Symbols) -> list[str]:
    microkernels = [symbols.microkernel(each, "f32") for each in ("gemm", "softmax", "attention")]
    can_probe = bool(step.scores and step.scores.function.masks_without_looking)
    blocks = (*step.blocks, can_probe) if step.blocks else step.shares_blocks
    mask = braces()
    if step.mask:
        function, *rest = vars(step.mask).values()
        hidden = f"{rest.pop():.9e}f".replace("-inff", "-__builtin_inff()")
        mask = braces(symbols.epilogue(function), *rest, hidden)
    operands = (*step.operands, step.result, constant_name("KeyType", step.operands[1].dtype))
    arguments = (_epilogue(step.scores, symbols), mask, operands, step.workspace)
    name = "AttendByRows" if step.is_by_rows else "Attend"
    return _with_declarations(
        step, [call(name, "threads", microkernels, step.shape, blocks, *arguments)]
    )


@statements.register
def _pool(step: steps.Pool, symbols: Symbols) -> list[str]:
    pool = symbols.microkernel(f"pool_{step.reduction}", step.result.dtype)
    arrays = (step.image, None, step.result, step.padded, step.totals)
    return [call("CombineWindows", "threads", pool, _windows(step.windows), braces(), *arrays)]


@statements.register
def _reduce(step: steps.Reduce, symbols: Symbols) -> list[str]:
    first, second = step.operands[0], step.operands[-1]
    microkernel = symbols.microkernel(step.reduction, step.result.dtype)
    return [call("Reduce", "threads", microkernel, *first.shape, first, second, step.result)]


@statements.register
def _copy(step: steps.Copy, symbols: Symbols) -> list[str]:
    source, result = step.source, step.result
    if not step.changes_layout:
        return [call("memmove", result, source, result.used)]
    axes = [(source.shape[axis], source.strides[axis]) for axis in result.major_to_minor]
    return block(
        f"const Axis axes[] = {expression(axes)};",
        call("StridedCopy", result, source, source.width, "axes", len(axes)),
    )


@statements.register
def _count_nonzero(step: steps.CountNonzero, symbols: Symbols) -> list[str]:
    return [call("CountNonzero", step.source, step.source.size // 4, step.result)]


@statements.register
def _zero(step: steps.Zero, symbols: Symbols) -> list[str]:
    return [call("memset", step.result, 0, step.result.size)]


@statements.register
def _top_k(step: steps.TopK, symbols: Symbols) -> list[str]:
    arrays = (
        pointer(step.source, "f32"),
        pointer(step.values, "f32"),
        pointer(step.indices, "s32"),
    )
    return [call("TopK", step.batch, step.length, step.k, *arrays)]


@statements.register
def _fft(step: steps.Fft, symbols: Symbols) -> list[str]:
    microkernel = symbols.microkernel("fft", _real_type(step.source))
    kind, shape = constant_name("FftKind", step.kind), (step.batch, step.axes, step.real_roots)
    return [call("Fft", microkernel, kind, shape, step.source, step.result, step.workspace)]


@statements.register
def _factorization(step: steps.Factorization, symbols: Symbols) -> list[str]:
    copies = [
        call("memcpy", result, source, result.used)
        for source, result in step.copies
        if not source.starts_at(result)
    ]
    _, matrix = step.copies[-1]
    start = (_element_type(matrix), math.prod(matrix.shape[:-2]))
    name, arguments = step.routine.capitalize(), (*start, *_lapack_arguments(step, matrix))
    if not step.is_blocked:
        return [*copies, call(name, *arguments)]
    multiplier = ("threads", symbols.microkernel("gemm", _real_type(matrix)))
    room = (step.reflectors, step.workspace) if step.reflectors else ()
    return [*copies, call(f"Blocked{name}", multiplier, *arguments, *room)]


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
def _eigh(step: steps.Eigh, symbols: Symbols) -> list[str]:
    *batch, _, n = step.matrix.shape
    problem = (_element_type(step.matrix), math.prod(batch), n, step.reads_lower)
    arrays = (step.matrix, step.vectors, step.values, pointer(step.info), step.workspace)
    return [call("Eigh", *problem, *arrays)]


@statements.register
def _svd(step: steps.Svd, symbols: Symbols) -> list[str]:
    *batch, m, n = step.matrix.shape
    problem = (_element_type(step.matrix), math.prod(batch), m, n)
    choices = (constant_name("SvdVectors", step.vectors), constant_name("SvdDriver", step.driver))
    arrays = (step.matrix, step.values, step.u, step.vt, pointer(step.info), step.workspace)
    return [call("Svd", *problem, *choices, *arrays)]


def _grouping(matrix: Buffer, along_rows: bool, quads: Buffer | None) -> list[str]:
    described = (matrix.dtype == "s8", along_rows, *matrix.shape)
    return [call("GroupIntoQuads", *described, matrix, quads)] if quads else []


def _tiling(step: steps.Gemm, symbols: Symbols) -> str:
    narrow = (
        ["&" + symbols.microkernel("narrow", step.narrow.encoding), "&narrow"]
        if step.narrow
        else []
    )
    return braces(step.blocks.rows, step.blocks.depth, step.is_packed, *narrow)


def _epilogue(
    epilogue: steps.Epilogue | None, symbols: Symbols, operands: str = "operands", *start: str
) -> str:
    if not epilogue:
        return braces()
    if epilogue.function.is_symbolic:
        return braces(symbols.epilogue(epilogue.function), f"{operands} + 1", *start)
    return braces(
        symbols.epilogue(epilogue.function), operands if epilogue.operands else None, *start
    )


def _operands(epilogue: steps.Epilogue | None, name: str = "operands") -> list[str]:
    """The declaration of those of an epilogue, if it has any."""
    operands = (*["sizes"] * epilogue.function.is_symbolic, *epilogue.operands) if epilogue else ()
    return [f"const void* const {name}[] = {expression(operands)};"] if operands else []


def _with_declarations(step: steps.Gemm | steps.Attention, lines: list[str]) -> list[str]:
    """Of the variables that _tiling and _epilogue name."""
    declarations = _operands(step.scores if isinstance(step, steps.Attention) else step.epilogue)
    if isinstance(step, steps.Gemm) and (narrow := step.narrow):
        tables = (table and pointer(table) for table in (narrow.scales, narrow.zero_points))
        fields = braces(step.rhs, step.shape.k, step.shape.n, *tables, narrow.group_size)
        declarations.append(f"const NarrowPanels narrow{fields};")
    return block(*declarations, *lines) if declarations else lines


def _windows(shape: WindowShape) -> str:
    """The runtime takes three spatial axes."""
    windows = (Window(1, 1),) * (3 - len(shape.windows)) + shape.windows
    return braces(shape.batch, shape.input_channels, shape.output_channels, shape.groups, windows)


def _element_type(buffer: Buffer) -> str:
    return constant_name("Type", buffer.dtype)


def _real_type(buffer: Buffer) -> str:
    return {"c64": "f32", "c128": "f64"}.get(buffer.dtype, buffer.dtype)
