"""How each of our commands reads its flags."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from absl import flags

from jax_to_ir.command import flag_files

# For each flag, its default and its help. The default gives its type: None is for a string, and a
# list for one that may repeat. A flag without help is one that the Bazel rules set.
Definitions = Mapping[str, tuple[str | bool | int | float | list[str] | None, str]]

_DEFINERS: Mapping[type, Callable[..., object]] = {
    bool: flags.DEFINE_bool,
    float: flags.DEFINE_float,
    int: flags.DEFINE_integer,
    list: flags.DEFINE_multi_string,
}


def define(values: flags.FlagValues, definitions: Definitions) -> None:
    for name, (default, help_text) in definitions.items():
        definer = _DEFINERS.get(type(default), flags.DEFINE_string)
        definer(name, default, help_text, flag_values=values)


def set_by_rules(*names: str, repeated: Sequence[str] = ()) -> Definitions:
    return {**dict.fromkeys(names, (None, "")), **dict.fromkeys(repeated, ([], ""))}


def parse(
    usage: str, definitions: Definitions, known_only: bool = False
) -> tuple[flags.FlagValues, list[str]]:
    """This process's flags and other arguments. `usage` starts with the command's name."""
    values = flags.FlagValues()
    define(values, definitions)
    if {"-h", "--help"} & set(sys.argv[1:]):
        described = (f"  --{name}: {text}" for name, (_, text) in definitions.items() if text)
        print(f"usage: {usage}\n", *described, sep="\n")
        raise SystemExit(0)
    try:
        return values, values(["", *flag_files.expand(sys.argv[1:])], known_only)[1:]
    except flags.Error as error:
        refuse(usage, str(error))


def refuse(usage: str, problem: str) -> NoReturn:
    sys.stderr.write(f"{usage.split()[0]}: {problem}\nusage: {usage}\n")
    raise SystemExit(2)
