"""The arithmetic and memory traffic of one operation. docs/inspecting.md has the formulas."""

import dataclasses
import math
import re
from collections.abc import Callable

from jax_to_ir.hlo import opcodes, runtime_calls
from jax_to_ir.hlo.module import Array, Instruction, Module
from jax_to_ir.signature.call_targets import PRINT

_TRANSCENDENTAL = frozenset(
    """acos acosh asin asinh atan2 atanh cbrt cosh cosine erf exponential exponential-minus-one log
    log-plus-one logistic power rsqrt sine sinh sqrt tan tanh""".split()  # noqa: SIM905
)
_ARITHMETIC = frozenset(
    """abs add ceil clamp compare divide floor is-finite maximum minimum multiply negate remainder
    round-nearest-afz round-nearest-even sign subtract""".split()  # noqa: SIM905
)
# They move nothing, or fuse into whatever reads them.
FREE = frozenset(
    """add-dependency after-all bitcast broadcast constant get-tuple-element opt-barrier parameter
    reshape tuple""".split()  # noqa: SIM905
)
_WITHOUT_FORMULA = ("batch-norm-grad", "batch-norm-inference", "batch-norm-training", "scan")
_TRANSFER = re.compile(r".*(all-|collective-|slice).*|copy|reduce-scatter")
_ANNOTATION = re.compile(r"Sharding|LayoutConstraint|AllocateBuffer|annotate_.*|xla\.sdy\..*")

# Of a matrix whose longer side is m and whose shorter one is n. The iterative ones are estimates.
_FACTORIZATIONS: dict[str, Callable[[int, int], float]] = {
    "potrf|^cholesky": lambda m, n: n**3 / 3,
    "getrf|^LuDecomposition": lambda m, n: m * n**2 - n**3 / 3,
    "geqrf|geqp3|^Qr$|(or|un)gqr|^ProductOfElementary": lambda m, n: 2 * m * n**2 - 2 * n**3 / 3,
    "(sy|he)trd": lambda m, n: 4 * n**3 / 3,
    "gehrd": lambda m, n: 10 * n**3 / 3,
    "(sy|he)ev|^Eigh$": lambda m, n: 9 * n**3,
    "geev|gees": lambda m, n: 25 * n**3,
    "gesdd|gesvd": lambda m, n: 14 * m * n**2 + 8 * n**3,
}


@dataclasses.dataclass(frozen=True)
class Cost:
    kind: str
    flops: int = 0
    transcendentals: int = 0
    # False if `flops` only stands in for what cannot be known.
    is_known: bool = True


def cost_of(module: Module, instruction: Instruction) -> Cost:
    opcode, operands = instruction.opcode, [a for o in instruction.operands for a in o.arrays[:1]]
    if _is_uncounted(opcode):
        return _stand_in("unknown_operation", instruction)
    if not instruction.arrays or (not operands and opcode != "custom-call"):
        return Cost("data_movement")
    result = instruction.arrays[0]
    if opcode in _TRANSCENDENTAL and operands[0].is_inexact:
        return Cost("elementwise", transcendentals=result.count)
    if opcode in _ARITHMETIC:
        return Cost("elementwise", result.count if operands[0].is_inexact else 0)
    if opcode in ("dot", "ragged-dot", "scaled-dot"):
        summed = [operands[0].shape[axis] for axis in instruction.numbers("lhs_contracting_dims")]
        return Cost("matmul", 2 * result.count * math.prod(summed))
    if opcode == "convolution":
        labels = instruction.attributes["dim_labels"].split("_")[1]
        filters = max(operands[1].shape[labels.index("o")], 1)
        return Cost("convolution", 2 * result.count * operands[1].count // filters)
    if call := runtime_calls.decode(instruction.target):
        return Cost(call.kind, call.flops, call.transcendentals)
    if opcode == "fft":
        return Cost("fft", _fft(instruction, operands[0]))
    if opcode in ("sort", "topk") or "TopK" in instruction.target:
        axis = (instruction.numbers("dimensions") or [-1])[0]
        return Cost("sort", round(operands[0].count * math.log2(max(result.shape[axis], 2))))
    if (applications := _applications(instruction, operands)) is not None:
        inner = [i for c in module.called(instruction) for i in c.instructions]
        costs = [cost_of(module, i) for i in inner if not module.called(i)]
        return Cost(
            {"scatter": "scatter", "map": "elementwise"}.get(opcode, "reduction"),
            applications * sum(cost.flops for cost in costs),
            applications * sum(cost.transcendentals for cost in costs),
        )
    if (flops := _linear_algebra(instruction, operands)) is not None:
        return Cost("linalg", round(flops))
    is_free = _ANNOTATION.fullmatch(instruction.target) or instruction.target == PRINT
    if opcode == "custom-call" and not is_free:
        return _stand_in("custom_call", instruction)
    return Cost("data_movement")


def _is_uncounted(opcode: str) -> bool:
    if opcode in opcodes.OPERANDS:
        return opcode in _WITHOUT_FORMULA
    # XLA prints an asynchronous X as X-start, X-update and X-done.
    wrapped, _, stage = opcode.rpartition("-")
    if wrapped not in opcodes.OPERANDS or stage not in ("start", "update", "done"):
        return True
    return stage == "start" and not _TRANSFER.fullmatch(wrapped)


def _stand_in(kind: str, instruction: Instruction) -> Cost:
    return Cost(kind, max(sum(array.count for array in instruction.arrays), 1), is_known=False)


def bytes_of(instruction: Instruction) -> int:
    """Read and written, if the operation ran alone."""
    written = sum(array.size for array in instruction.arrays)
    read = [sum(array.size for array in operand.arrays) for operand in instruction.operands]
    if instruction.opcode in FREE:
        return 0
    if instruction.opcode in ("slice", "dynamic-slice", "gather"):
        return 2 * written + sum(read[1:])
    if instruction.opcode in ("dynamic-update-slice", "scatter"):
        return 2 * sum(read[1:])
    return written + sum(read)


def _fft(instruction: Instruction, operand: Array) -> int:
    lengths = instruction.numbers("fft_length")
    length, batch = math.prod(lengths), math.prod(operand.shape[: -len(lengths)])
    factor = 2.5 if "RFFT" in instruction.attributes["fft_type"] else 5
    return round(factor * batch * length * math.log2(max(length, 1)))


def _applications(instruction: Instruction, operands: list[Array]) -> int | None:
    """How often an operation calls its scalar function."""
    count = instruction.arrays[0].count
    size = re.search(r"size=([\dx]+)", instruction.attributes.get("window", ""))
    window = math.prod(map(int, size[1].split("x"))) if size else 1
    if instruction.opcode == "map":
        return count
    if instruction.opcode == "reduce":
        return max(operands[0].count - count, 0)
    if instruction.opcode == "reduce-window":
        # JAX writes cumsum and its like as a window over everything, which XLA makes linear.
        padding = re.search(r"pad=(\S+)", instruction.attributes.get("window", ""))
        is_cumulative = padding and re.search(
            rf"\b({window - 1}_0|0_{window - 1})\b", padding[1].replace("x", " ")
        )
        spans_an_axis = window > 1 and window in operands[0].shape
        return count if is_cumulative and spans_an_axis else count * (window - 1)
    if instruction.opcode == "select-and-scatter":
        return operands[1].count * window
    return operands[-1].count if instruction.opcode == "scatter" else None


def _linear_algebra(instruction: Instruction, operands: list[Array]) -> float | None:
    routine = instruction.target or instruction.opcode
    is_library = re.match(r"lapack_|(cu|hip)solver_|[A-Z]", routine)
    if not operands or (instruction.target and not is_library):
        return None
    if re.search("trsm|^triangular-solve", routine):
        return operands[1].count * operands[0].shape[-1]
    if "gtsv" in routine:
        return 8 * operands[-1].count
    if re.search("(or|un)mqr", routine):
        return 4 * operands[-1].count * operands[1].shape[-1]
    for pattern, formula in _FACTORIZATIONS.items():
        if re.search(pattern, routine):
            *batch, rows, columns = operands[0].shape
            return math.prod(batch) * formula(max(rows, columns), min(rows, columns))
    return None
