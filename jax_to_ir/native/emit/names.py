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
# What a generated class itself declares or refers to, with `program` and with `programs`.
PROGRAM_MEMBERS = frozenset(
    {"Inputs", "Load", "Outputs", "Run", "Weights", "kScratchBytes", "status"}
)
CLASS_MEMBERS = frozenset(
    {"SetWeights", "Weights", "WeightsMemory", "kScratchBytes", "kStackBytes", "status"}
)
# What follows a library's C name in its other functions and macros.
_C_SUFFIXES = frozenset(
    {"describe", "initialize", "load_weights", "pack_weights", "release_weights"}
)


def class_parts(class_name: str) -> list[str]:
    """The namespaces, and then the class."""
    parts = class_name.removeprefix("::").split("::")
    reserved = _KEYWORDS | _MACROS | PROGRAM_MEMBERS
    if any(not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", part) or part in reserved for part in parts):
        raise UserError(
            f"{class_name!r} cannot be the class's name. Set `class_name` to one like robot::Policy"
        )
    return parts


def check_methods(methods: Iterable[str], class_name: str) -> None:
    if class_name in CLASS_MEMBERS:
        raise UserError(f"{class_name} cannot be the class's name. Set `class_name` to another")
    reserved = _KEYWORDS | _MACROS | CLASS_MEMBERS | _C_SUFFIXES | {class_name}
    for name in methods:
        is_identifier = re.fullmatch(r"(?!rules_jax)[A-Za-z](_?[A-Za-z0-9])*", name)
        if not is_identifier or name in reserved or name.endswith("_BYTES"):
            raise UserError(
                f"{name!r} cannot be the name of a method of {class_name}. Give it a key in "
                "`programs` such as Step, which neither C++ nor the class uses already"
            )


def savers(methods: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """The name of the function that saves each method's inputs. The user's own names come first."""
    wanted = {method: f"Save{method}Inputs" for method in methods}
    return dict(zip(wanted, identifiers(list(wanted.values()), taken), strict=True))


def could_be_macro(word: str) -> bool:
    return word in _MACROS or (word.isupper() and len(re.sub("[^A-Z]", "", word)) > 1)


def camel_case(name: str) -> str:
    """The name of a type: KvCache, for kv_cache."""
    word = "".join(part[:1].upper() + part[1:] for part in re.split(r"[^A-Za-z0-9]+", name))
    word = word if word[:1].isalpha() else f"V{word}"
    return f"{word}_" if could_be_macro(word) else word


def link_name(parts: Sequence[str]) -> str:
    """What no other class has: a::b_c and a_b::c share the C name a_b_c, but not this."""
    return "rules_jax_" + "".join(f"{len(part)}{part}" for part in parts)


def identifiers(names: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """A distinct identifier for each name. One that needs no change never has to give way."""
    avoided = _KEYWORDS | _MACROS | set(reserved)

    def spell(name: str) -> str:
        word = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        if not word[:1].isalpha() or word.startswith("rules_jax"):
            word = f"v_{word}".rstrip("_")
        return f"{word}_" if word in avoided or could_be_macro(word) else word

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
