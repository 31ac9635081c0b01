"""Respells the floating-point literals of XLA's LLVM for llvmlite's, which is one version older."""

import re
import struct
from fractions import Fraction

# The bits of each type's exponent and fraction.
_LAYOUTS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52)}

# Strings and names come first, so that nothing inside them is taken for a type or a literal.
_TOKEN = re.compile(
    r"""
      "[^"]*" | [%@!][-\w.$]+ | ^[-\w.$]+: | ;.*
    | \b(?P<type>half|bfloat|float|double)\b
    | (?<![\w.])(?P<literal>
          f0x[0-9A-F]+ | [-+](?:inf|qnan)\b | [-+]s?nan\(0x[0-9A-Fa-f]+\)
        | [-+]?\d+\.\d*(?:e[-+]?\d+)?
      )
    """,
    re.VERBOSE | re.MULTILINE,
)


def as_bit_casts(ir: str) -> str:
    """Each literal becomes a cast of its bits, which every version reads in the same way."""
    last_type = ""  # LLVM prints a literal's type before it, with no other such type between them.

    def respell(token: re.Match[str]) -> str:
        nonlocal last_type
        last_type = token["type"] or last_type
        if not token["literal"]:
            return token[0]
        width = 1 + sum(_LAYOUTS[last_type])
        return f"bitcast (i{width} {bits_of(token['literal'], last_type)} to {last_type})"

    return _TOKEN.sub(respell, ir)


def bits_of(literal: str, type_name: str) -> int:
    if literal.startswith("f0x"):
        return int(literal[1:], 16)
    exponent_bits, fraction_bits = _LAYOUTS[type_name]
    sign = literal.startswith("-") << exponent_bits + fraction_bits
    infinity, quiet = (1 << exponent_bits) - 1 << fraction_bits, 1 << fraction_bits - 1
    word, _, payload = literal.lstrip("+-").rstrip(")").partition("(")
    if word == "inf":
        return sign | infinity
    if word.endswith("nan"):
        return sign | infinity | (0 if word == "snan" else quiet) | int(payload or "0", 16)
    return sign | _nearest(word, exponent_bits, fraction_bits)


def _nearest(decimal: str, exponent_bits: int, fraction_bits: int) -> int:
    """It rounds once. Going through a double would round twice, and miss some floats."""
    least_exponent = 2 - (1 << exponent_bits - 1)
    (double,) = struct.unpack("<Q", struct.pack("<d", float(decimal)))
    exponent = max((double >> 52) - 1023, least_exponent)
    significand = round(Fraction(decimal) / Fraction(2) ** (exponent - fraction_bits))
    # The significand's leading bit, which is not stored, adds one to the exponent's field.
    return (exponent - least_exponent << fraction_bits) + significand
