"""Takes one of LLVM's 16-bit floating-point types out of IR.

Each value becomes its bits, and each operation runs on floats, as it does on x86-64.
"""

import dataclasses
import itertools
import re
import struct
from collections.abc import Callable


@dataclasses.dataclass(frozen=True)
class Format:
    name: str
    # As in the names of intrinsics.
    suffix: str
    float_bits: Callable[[int], int]
    # Instructions from $in to $out. I16, I32, F32 and I1 have as many lanes as the value, and #N is
    # the 32-bit constant N in each.
    widen: str
    # Ties go to the even one, and a NaN becomes a quiet one.
    round: str


BFLOAT = Format(
    name="bfloat",
    suffix="bf16",
    float_bits=lambda bits: bits << 16,
    widen="""
        $low = zext I16 $in to I32
        $high = shl I32 $low, #16
        $out = bitcast I32 $high to F32
    """,
    round="""
        $bits = bitcast F32 $in to I32
        $high = lshr I32 $bits, #16
        $odd = and I32 $high, #1
        $bias = add I32 $odd, #0x7fff
        $sum = add I32 $bits, $bias
        $rounded = lshr I32 $sum, #16
        $quiet = or I32 $high, #0x40
        $is_nan = fcmp uno F32 $in, $in
        $word = select I1 $is_nan, I32 $quiet, I32 $rounded
        $out = trunc I32 $word to I16
    """,
)

# The exponents' biases differ by 0x38000000. Between 0.5 (0x3f000000) and 1, floats are as far
# apart as denormal halves, so adding 0.5 rounds one, and taking it away widens one.
HALF = Format(
    name="half",
    suffix="f16",
    float_bits=lambda bits: struct.unpack(
        "I", struct.pack("f", *struct.unpack("e", struct.pack("H", bits)))
    )[0],
    widen="""
        $word = zext I16 $in to I32
        $magnitude = and I32 $word, #0x7fff
        $shifted = shl I32 $magnitude, #13
        $normal = add I32 $shifted, #0x38000000
        $special = or I32 $shifted, #0x7f800000
        $raised_bits = or I32 $magnitude, #0x3f000000
        $raised = bitcast I32 $raised_bits to F32
        $one_half = bitcast I32 #0x3f000000 to F32
        $lowered = fsub F32 $raised, $one_half
        $denormal = bitcast F32 $lowered to I32
        $is_denormal = icmp ult I32 $magnitude, #0x400
        $is_finite = icmp ult I32 $magnitude, #0x7c00
        $finite = select I1 $is_denormal, I32 $denormal, I32 $normal
        $unsigned = select I1 $is_finite, I32 $finite, I32 $special
        $low_sign = and I32 $word, #0x8000
        $sign = shl I32 $low_sign, #16
        $bits = or I32 $unsigned, $sign
        $out = bitcast I32 $bits to F32
    """,
    round="""
        $bits = bitcast F32 $in to I32
        $magnitude = and I32 $bits, #0x7fffffff
        $high = lshr I32 $magnitude, #13
        $odd = and I32 $high, #1
        $rebiased = sub I32 $magnitude, #0x37fff001
        $sum = add I32 $rebiased, $odd
        $normal = lshr I32 $sum, #13
        $absolute = bitcast I32 $magnitude to F32
        $one_half = bitcast I32 #0x3f000000 to F32
        $raised = fadd F32 $absolute, $one_half
        $raised_bits = bitcast F32 $raised to I32
        $denormal = sub I32 $raised_bits, #0x3f000000
        $is_denormal = icmp ult I32 $magnitude, #0x38800000
        $is_finite = icmp ult I32 $magnitude, #0x477ff000
        $is_nan = icmp ugt I32 $magnitude, #0x7f800000
        $finite = select I1 $is_denormal, I32 $denormal, I32 $normal
        $special = select I1 $is_nan, I32 #0x7e00, I32 #0x7c00
        $unsigned = select I1 $is_finite, I32 $finite, I32 $special
        $high_sign = lshr I32 $bits, #16
        $sign = and I32 $high_sign, #0x8000
        $word = or I32 $unsigned, $sign
        $out = trunc I32 $word to I16
    """,
)

_ARITHMETIC = re.compile(r"f(add|sub|mul|div|rem|neg|cmp) |[a-z ]*call\b.*@llvm\.")
_CAST = re.compile(r"fp(ext|trunc|tosi|toui) |[su]itofp ")
_FAST_MATH_FLAGS = re.compile(r"\b(?:nnan|ninf|nsz|arcp|contract|afn|reassoc|fast) ")
_TOKEN = re.compile(
    r"""bitcast\ \(i16\ (?P<literal>\d+)\ to\ (?P<literal_type>\w+)\) | bitcast\ \([^()]*\)
    | (?P<value>%(?:"[^"]*"|[-\w.$]+)) | (?P<function>@[-\w.$]+) | "[^"]*"
    | (?P<type><\d+\ x\ \w+>|(?<![-\w.$!])(?:b?float|double|half|i\d+)(?![-\w.$:]))""",
    re.VERBOSE,
)


def as_integers(ir: str, format: Format) -> str:
    """Its literals must be bit casts, as float_literals.py writes them."""
    rewriter = _Rewriter(format)
    return re.sub(rf"^.*\b{format.name}\b.*", lambda m: rewriter.line(m[0]), ir, flags=re.MULTILINE)


class _Rewriter:
    def __init__(self, format: Format) -> None:
        self._format = format
        self._names = (f"%rules_jax.{format.suffix}.{number}" for number in itertools.count())

    def line(self, line: str) -> str:
        result, _, operation = line.partition(", !")[0].strip().partition(" = ")
        if not any(self._is_narrow(token["type"]) for token in _TOKEN.finditer(line)):
            return line
        if (_ARITHMETIC.match(operation) or _CAST.match(operation)) and _survives_widening(line):
            return "\n".join(f"  {each}" for each in self._on_floats(result, operation))
        return _TOKEN.sub(self._as_bits, _FAST_MATH_FLAGS.sub("", line))

    def _is_narrow(self, type: str | None) -> bool:
        return self._format.name in re.findall(r"\w+", type or "")

    def _as_bits(self, token: re.Match[str]) -> str:
        if token["literal_type"] == self._format.name:
            return token["literal"]
        return token[0].replace(self._format.name, "i16") if token["type"] else token[0]

    def _on_floats(self, result: str, operation: str) -> list[str]:
        format, lines, types = self._format, [], []

        def widened(token: re.Match[str]) -> str:
            if token["type"]:
                types.append(token[0])
                return token[0].replace(format.name, "float")
            if token["literal_type"] == format.name:
                return f"bitcast (i32 {format.float_bits(int(token['literal']))} to float)"
            if token["function"]:
                return token[0].replace(format.suffix, "f32")
            if not token["value"] or not self._is_narrow(types[-1]):
                return token[0]
            name = next(self._names)
            lines.extend(self._expand(format.widen, types[-1], token[0], name))
            return name

        wide = _TOKEN.sub(widened, operation)
        # A cast between the narrow type and float now has nothing to do.
        wide = re.sub(r"^fp\w+ (?:[a-z]+ )*?((float|<\d+ x float>) .* to \2)$", r"bitcast \1", wide)
        result_type = types[-1] if _CAST.match(operation) else types[0]
        if operation.startswith("fcmp") or not self._is_narrow(result_type):
            return [*lines, f"{result} = {wide}"]
        name = next(self._names)
        return [*lines, f"{name} = {wide}", *self._expand(format.round, result_type, name, result)]

    def _expand(self, template: str, narrow_type: str, source: str, result: str) -> list[str]:
        prefix, ends = next(self._names), {"$in": source, "$out": result}
        elements = {"I1": "i1", "I16": "i16", "I32": "i32", "F32": "float"}

        def fill(word: re.Match[str]) -> str:
            if word[0].startswith("$"):
                return ends.get(word[0], f"{prefix}.{word[0][1:]}")
            if word[0].startswith("#"):
                number = int(word[0][1:], 0)
                return f"splat (i32 {number})" if narrow_type.startswith("<") else str(number)
            return narrow_type.replace(self._format.name, elements[word[0]])

        filled = re.sub(r"[$#]\w+|\b[IF]\d+\b", fill, template)
        return [line.strip() for line in filled.strip().splitlines()]


def _survives_widening(line: str) -> bool:
    """A denormal half is a normal float. LLVM refuses an instruction that is left with integers."""
    test = re.search(r"@llvm\.is\.fpclass\.\w*(?<!b)f16\(.*, i32 (\d+)\)", line)
    classes = int(test[1]) if test else 0
    negative_normal, negative_denormal, denormal, normal = (classes >> i & 1 for i in (3, 4, 7, 8))
    return negative_normal == negative_denormal and normal == denormal
