"""Takes LLVM's type `bfloat` out of IR.

The back end for WebAssembly cannot compile it, and others call routines that older toolchains lack.
Each value becomes its bits, and each operation runs on floats, as it does on x86-64.
"""

import itertools
import re
from collections.abc import Iterator

_TYPE = r"(?:<\d+ x bfloat>|(?<![-\w.%@])bfloat\b)"
_ARITHMETIC = re.compile(
    rf"""^\ \ (?P<result>\S+)\ =\ (?P<operation>
        (?: f(?:add|sub|mul|div|rem|neg|cmp|pext|ptrunc|ptosi|ptoui) | [su]itofp
          | [a-z ]*call\b(?=.*@llvm\.) )
        .*{_TYPE}.*)""",
    re.VERBOSE | re.MULTILINE,
)
_TYPE_OR_VALUE = re.compile(
    r'(?P<type><\d+ x \w+>|\b(?:b?float|double|half|i\d+)\b)|%(?:"[^"]*"|[-\w.$]+)'
)
# As float_literals.py spells them.
_LITERAL = re.compile(r"bitcast \(i16 (\d+) to bfloat\)")


def as_integers(ir: str) -> str:
    if "bfloat" not in ir:
        return ir
    names = (f"%rules_jax.bf16.{number}" for number in itertools.count())
    ir = _ARITHMETIC.sub(lambda found: "\n".join(_on_floats(found, names)), ir)
    return re.sub(
        r'"[^"]*"|(?<![-\w.%@])(bfloat)\b',
        lambda m: "i16" if m[1] else m[0],
        _LITERAL.sub(r"\1", ir),
    )


def _on_floats(instruction: re.Match[str], names: Iterator[str]) -> list[str]:
    lines: list[str] = []
    last_type = ""

    def widened(token: re.Match[str]) -> str:
        nonlocal last_type
        last_type = token["type"] or last_type
        if token["type"]:
            return token[0].replace("bfloat", "float")
        if "bfloat" not in last_type:
            return token[0]
        name = next(names)
        lines.extend(_widen(name, token[0], last_type))
        return name

    original = instruction["operation"].partition(", !")[0]
    operation = _LITERAL.sub(lambda m: f"bitcast (i32 {int(m[1]) << 16} to float)", original)
    # A literal's own types say nothing about the operand after it.
    parts = re.split(r"(bitcast \([^()]*\))", operation)
    parts[::2] = [_TYPE_OR_VALUE.sub(widened, part) for part in parts[::2]]
    operation = re.sub(r"@llvm\.[\w.]+", lambda m: m[0].replace("bf16", "f32"), "".join(parts))
    operation = re.sub(
        r"^fp(?:ext|trunc) (?:[a-z]+ )*?((float|<\d+ x float>) .* to \2)$", r"bitcast \1", operation
    )

    if not (narrow_type := _bfloat_result(original)):
        return [*lines, f"  {instruction['result']} = {operation}"]
    name = next(names)
    return [*lines, f"  {name} = {operation}", *_round(instruction["result"], name, narrow_type)]


def _bfloat_result(operation: str) -> str | None:
    """The type of the result, if that is bfloat or a vector of them."""
    if re.match(r"fp(ext|trunc|to[su]i)|[su]itofp", operation):
        found = re.search(rf" to ({_TYPE})$", operation)
    else:
        found = re.match(rf"(?!fcmp)(?:[a-z]+ )+?({_TYPE})", operation)
    return found[1] if found else None


def _widen(result: str, value: str, narrow: str) -> list[str]:
    words, floats = (narrow.replace("bfloat", element) for element in ("i32", "float"))
    return [
        f"  {result}.low = zext {narrow} {value} to {words}",
        f"  {result}.high = shl {words} {result}.low, {_constant(16, words)}",
        f"  {result} = bitcast {words} {result}.high to {floats}",
    ]


def _round(result: str, value: str, narrow: str) -> list[str]:
    """Ties go to the even one, and a NaN becomes a quiet one."""
    words, floats, flags = (narrow.replace("bfloat", element) for element in ("i32", "float", "i1"))
    return [
        f"  {value}.bits = bitcast {floats} {value} to {words}",
        f"  {value}.high = lshr {words} {value}.bits, {_constant(16, words)}",
        f"  {value}.odd = and {words} {value}.high, {_constant(1, words)}",
        f"  {value}.bias = add {words} {value}.odd, {_constant(0x7FFF, words)}",
        f"  {value}.sum = add {words} {value}.bits, {value}.bias",
        f"  {value}.rounded = lshr {words} {value}.sum, {_constant(16, words)}",
        f"  {value}.quiet = or {words} {value}.high, {_constant(0x40, words)}",
        f"  {value}.is_nan = fcmp uno {floats} {value}, {value}",
        f"  {value}.word = select {flags} {value}.is_nan, "
        f"{words} {value}.quiet, {words} {value}.rounded",
        f"  {result} = trunc {words} {value}.word to {narrow}",
    ]


def _constant(number: int, words: str) -> str:
    return f"splat (i32 {number})" if words.startswith("<") else str(number)
