"""Shape strings such as f32[b,3]."""

import dataclasses
import math
import re
from collections.abc import Mapping

from jax_to_ir.errors import UserError, suggest
from jax_to_ir.signature import dtypes

MAX_RANK = 64
MAX_ELEMENTS = 2**43
MAX_CHARACTERS = 2000

# A size, or an expression over the names of open sizes: "b", "2*b+1".
Dim = int | str

_SHAPE = re.compile(r"([^\[\]]*)\[([^\[\]]*)\]\s*(?:\{([^{}]*)\})?")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_FACTOR = rf"(?:[0-9]+|{_NAME.pattern})"
_EXPRESSION = re.compile(rf"{_FACTOR}(?:\s*[*+-]\s*{_FACTOR})*")


@dataclasses.dataclass(frozen=True)
class ArraySpec:
    """The type of an array or of PRNG keys. To JAX it is a pytree leaf."""

    dtype: str
    shape: tuple[Dim, ...]
    # Whether the function takes it as a jax.Ref, and may write to it.
    is_ref: bool = dataclasses.field(default=False, compare=False)

    def __str__(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"

    @property
    def symbols(self) -> set[str]:
        return set(self.symbols_in_order)

    @property
    def symbols_in_order(self) -> list[str]:
        return [name for dim in self.shape if isinstance(dim, str) for name in _NAME.findall(dim)]

    @property
    def physical(self) -> "ArraySpec":
        """As a caller passes it: keys are rows of u32."""
        if self.dtype not in dtypes.KEYS:
            return self
        return ArraySpec("u32", (*self.shape, dtypes.KEYS[self.dtype][1]))

    def with_sizes(self, sizes: Mapping[str, int]) -> "ArraySpec":
        """This type, with the open sizes that `sizes` names filled in."""
        shape = tuple(_substitute(dim, sizes) for dim in self.shape)
        if problem := _size_problem(shape):
            raise UserError(f"Invalid shape {self} with dims {dict(sizes)}: {problem}.")
        return ArraySpec(self.dtype, shape)


def parse(text: str) -> ArraySpec:
    def invalid(problem: str) -> UserError:
        return UserError(f"Invalid shape {text[:200]!r}: {problem}")

    if len(text) > MAX_CHARACTERS:
        raise invalid(f"it has over {MAX_CHARACTERS} characters.")
    match = _SHAPE.fullmatch(text.strip())
    if not match:
        raise invalid("write a type and sizes in square brackets: f32[2,3], or f32[] for a scalar.")
    spelling, sizes, layout = match[1].strip().lower(), match[2], match[3]
    if spelling not in dtypes.SPELLINGS:
        raise invalid(
            f"{match[1].strip()!r} is not a type.{suggest(spelling, dtypes.SPELLINGS)} "
            f"The types are {', '.join([*dtypes.NUMPY_NAMES, *dtypes.KEYS])}."
        )
    dtype = dtypes.SPELLINGS[spelling]

    parts = [part.strip() for part in sizes.split(",")] if sizes.strip() else []
    if len(parts) > 1 and not parts[-1]:
        parts.pop()
    for part in parts:
        if part in ("-1", "?", "_", "None", "none", "null"):
            raise invalid(f"{part} is not a size. Give an open size a name, as in {dtype}[b,3].")
        if not _EXPRESSION.fullmatch(part):
            commas = ",".join(re.findall(r"[0-9]+", sizes)) or "2,3"
            raise invalid(f"{part!r} is not a size. Separate sizes with commas: {dtype}[{commas}].")
    shape = tuple(_substitute("".join(part.split()), {}) for part in parts)
    if problem := _size_problem(shape):
        raise invalid(problem + ".")

    row_major = ",".join(str(axis) for axis in reversed(range(len(shape))))
    if layout is not None and "".join(layout.split()) != row_major:
        raise invalid(
            f"{{{layout}}} is not the row-major layout {{{row_major}}}, which every input has. "
            "Leave it out, and transpose in the function if the data is column-major."
        )
    return ArraySpec(dtype, shape)


def _substitute(dim: Dim, sizes: Mapping[str, int]) -> Dim:
    if isinstance(dim, int):
        return dim
    expression = _NAME.sub(lambda name: str(sizes.get(name[0], name[0])), dim)
    if _NAME.search(expression):
        return expression
    terms = re.findall(r"[+-]?[^+-]+", expression)
    return sum(math.prod(int(factor) for factor in term.split("*")) for term in terms)


def _size_problem(shape: tuple[Dim, ...]) -> str | None:
    fixed = [dim for dim in shape if isinstance(dim, int)]
    if len(shape) > MAX_RANK:
        return f"it has over {MAX_RANK} dimensions"
    if any(size < 0 for size in fixed):
        return "a size is negative"
    if math.prod(size or 1 for size in fixed) > MAX_ELEMENTS:
        return f"it has over {MAX_ELEMENTS:,} elements"
    return None
