"""What to do about a callback into Python, which depends on whose code makes it."""

import re
from collections.abc import Sequence

_EQUINOX_CHECK = re.compile(r"(.*/)?equinox/_errors\.py:\d+")
_LIBRARY = re.compile(r".*site-packages/(\w+)")


def problem(frames: Sequence[str]) -> str:
    """`frames` lead to the callback, innermost first."""
    if frames and _EQUINOX_CHECK.fullmatch(frames[0]):
        return (
            "Equinox's error_if makes a callback into Python here, which cannot run from C++. "
            "Leave `on_error` and the variable EQX_ON_ERROR at their defaults"
        )
    if frames and (library := _LIBRARY.match(frames[0])):
        return (
            f"the package {library[1]} makes a callback into Python here, which cannot run from "
            f"C++. Turn off the option of {library[1]} that prints, logs or checks values; if "
            "that is an environment variable, set it with `env` (--env)"
        )
    return (
        "a callback into Python (jax.debug.callback, pure_callback, io_callback or the like) "
        "cannot run from C++. Remove it, return the value instead, or write a jax.ffi handler"
    )
