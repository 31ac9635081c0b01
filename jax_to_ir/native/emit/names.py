"""C++ spellings of the user's names and text. docs/library.md states the rules."""

import re
from collections.abc import Iterable, Sequence

from jax_to_ir.errors import UserError

_KEYWORDS = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false final float for friend goto if inline int long mutable namespace new noexcept not
    not_eq nullptr operator or or_eq override private protected public register reinterpret_cast
    requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using
    virtual void volatile wchar_t while xor xor_eq""".split()  # noqa: SIM905
)
_MACROS = frozenset({"I", "assert", "errno", "linux", "stderr", "stdin", "stdout", "unix"})
# What the generated class itself declares or refers to.
_MEMBERS = frozenset({"Inputs", "Load", "Outputs", "Run", "Weights", "kScratchBytes", "status"})


def class_parts(class_name: str) -> list[str]:
    """The namespaces, and then the class."""
    parts = class_name.removeprefix("::").split("::")
    reserved = _KEYWORDS | _MACROS | _MEMBERS
    if any(not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", part) or part in reserved for part in parts):
        raise UserError(
            f"{class_name!r} cannot be the class's name. Set `class_name` to one like robot::Policy"
        )
    return parts


def link_name(parts: Sequence[str]) -> str:
    """What no other class has: a::b_c and a_b::c share the C name a_b_c, but not this."""
    return "rules_jax_" + "".join(f"{len(part)}{part}" for part in parts)


def identifiers(names: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """A distinct identifier for each name. One that needs no change never has to give way."""
    avoided = _KEYWORDS | _MACROS | _MEMBERS | set(reserved)

    def spell(name: str) -> str:
        word = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        if not word[:1].isalpha() or word.startswith("rules_jax"):
            word = f"v_{word}".rstrip("_")
        could_be_macro = word.isupper() and len(re.sub("[^A-Z]", "", word)) > 1
        return f"{word}_" if word in avoided or could_be_macro else word

    spelled, taken = [spell(name) for name in names], set()
    for index in sorted(range(len(names)), key=lambda i: spelled[i] != names[i]):
        base, count = spelled[index], 1
        while spelled[index] in taken:
            count += 1
            spelled[index] = f"{base.rstrip('_')}_{count}"
        taken.add(spelled[index])
    return spelled


def quote(text: str | bytes) -> str:
    """A string literal that is also safe in a comment."""
    raw = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    plain = re.compile(r'[^"\\?*]')
    return '"{}"'.format(
        "".join(chr(b) if 32 <= b < 127 and plain.match(chr(b)) else f"\\{b:03o}" for b in raw)
    )
