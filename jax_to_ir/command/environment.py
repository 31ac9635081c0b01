"""The variables of --env, which the user's code sees while it is imported and traced."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence

from jax_to_ir.command import literals
from jax_to_ir.errors import UserError

# Setting one of these here would not do what its name promises.
_REFUSED = {
    "XLA_FLAGS": (
        "it would not reach the XLA that compiles the program. For more devices while tracing, set "
        "JAX_NUM_CPU_DEVICES"
    ),
    "PYTHONPATH": "Python has already started. Use `imports` (--imports)",
    r"PYTHON[A-Z0-9]+|LD_(LIBRARY_PATH|PRELOAD)": "it is read only as Python starts. Remove it",
    "TMPDIR": "the tool has already chosen its temporary directory. Set it before the tool starts",
}


def parse(texts: Sequence[str]) -> dict[str, str]:
    """Each text is a dict or NAME=VALUE. The last value of a name holds."""
    variables = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if text.lstrip().startswith("{"):
            given = literals.parse(text, "--env")
        else:
            given = {name: value} if equals else None
        if not isinstance(given, dict):
            raise UserError(
                f'--env takes NAME=VALUE, or a dict such as {{"MODEL_SIZE": "small"}}, not '
                f"{text[:200]!r}"
            )
        variables.update(given)
    for name, value in variables.items():
        _check(name, value)
    return variables


@contextlib.contextmanager
def applied(variables: Mapping[str, str]) -> Iterator[None]:
    """Enter it before jax is imported, which is when jax reads its own variables."""
    earlier = {name: os.environ.get(name) for name in variables}
    for name, value in variables.items():
        if name.startswith("JAX_") and "jax" in sys.modules and value != earlier[name]:
            raise UserError(
                f"--env cannot set {name}: this process has already imported jax. Set it before "
                "that, or run the command jax_to_ir"
            )
    _update(variables)
    try:
        yield
    finally:
        _update(earlier)


def _update(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in variables:
        time.tzset()


def _check(name: object, value: object) -> None:
    if not isinstance(name, str) or not name or "=" in name or not _is_text(name):
        raise UserError(f"`env` sets {name!r}, which cannot be the name of a variable")
    if not isinstance(value, str):
        raise UserError(f"`env` gives {name} the value {repr(value)[:200]}; write it as a string")
    if not _is_text(value):
        raise UserError(f"`env` gives {name} a NUL, or a character that the locale cannot encode")
    for pattern, reason in _REFUSED.items():
        if re.fullmatch(pattern, name):
            raise UserError(f"`env` cannot set {name}: {reason}")


def _is_text(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False
