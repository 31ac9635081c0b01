"""All that we assume about how Equinox's error_if raises its error.

It is a `cond` with the guarded value in one branch. In the other, a callback raises the error, and
a second one reads its results. //tests/export:error_if_test fails if that changes."""

import inspect
import re
import sys
from collections.abc import Callable
from typing import Any


def is_imported() -> bool:
    return "equinox" in sys.modules


def messages_of(callback: Callable[..., Any]) -> list[str] | None:
    """If this is the callback that raises: the messages, of which its argument chooses one."""
    if not _is_named(callback, "raises"):
        return None
    return list(map(str, inspect.getclosurevars(callback).nonlocals["msgs"]))


def follows_the_error(callback: Callable[..., Any]) -> bool:
    """Whether this is the second callback. It takes the first one's results, and then the index."""
    return _is_named(callback, "tpu_msg")


def message_in(error: Exception) -> str | None:
    """The user's message, if `error` is what jax.jit raises for an error_if."""
    found = re.search(r"_EquinoxRuntimeError: (.*?)\n\n\n-{20}", str(error), re.DOTALL)
    return found[1] if found else None


def _is_named(callback: Callable[..., Any], name: str) -> bool:
    module = getattr(callback, "__module__", "")
    return module == "equinox._errors" and callback.__name__ == name
