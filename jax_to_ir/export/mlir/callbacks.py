"""What to do about a callback into Python, which depends on whose code makes it."""

import os
import re
from collections.abc import Sequence

_EQUINOX_CHECK = re.compile(r"(.*/)?equinox/_errors\.py:\d+")
_LIBRARY = re.compile(r".*site-packages/(\w+)")


def problem(frames: Sequence[str]) -> str:
    """`frames` lead to the callback, innermost first."""
    if frames and _EQUINOX_CHECK.fullmatch(frames[0]):
        return _equinox_problem()
    if frames and (library := _LIBRARY.match(frames[0])):
        return (
            f"the package {library[1]} makes a callback into Python here, which cannot run from "
            f"C++. Turn off the option of {library[1]} that prints, logs or checks values; if "
            "that is an environment variable, set it with `env` (--env)"
        )
    return (
        "a callback into Python (jax.debug.print, pure_callback, io_callback or the like) "
        "cannot run from C++. Remove it, return the value instead, or write a jax.ffi handler"
    )


def _equinox_problem() -> str:
    cause = (
        "Equinox's error_if, which diffrax, lineax and optimistix use for their checks, raises its "
        "error through a callback into Python, which cannot run from C++"
    )
    if (setting := os.environ.get("EQX_ON_ERROR")) in ("nan", "off"):
        return (
            f"{cause}. EQX_ON_ERROR is {setting}, but it was set after Equinox was imported, or "
            'this call overrides it with `on_error`. Set it with env = {"EQX_ON_ERROR": "nan"} '
            "(--env=EQX_ON_ERROR=nan), and pass no `on_error`"
        )
    return (
        f'{cause}. Add env = {{"EQX_ON_ERROR": "nan"}} to the target, or --env=EQX_ON_ERROR=nan '
        "to the command line. A check that fails then turns the values that it guards into NaN"
    )
