"""How each of our commands ends: with no temporary file left, and one line for an error."""

import contextlib
import sys
from collections.abc import Iterator

from jax_to_ir import errors
from jax_to_ir.command import termination


@contextlib.contextmanager
def clean_exit(name: str) -> Iterator[str]:
    """Leaves nothing behind, and makes one line and status 1 of a UserError or a full disk.

    Yields the usual temporary directory, for a file that should outlast the command.
    """
    try:
        with termination.handled(), termination.own_temporary_directory() as outer_tmpdir:
            yield outer_tmpdir
    except (errors.UserError, OSError) as error:
        reported = errors.for_full_disk(error)
        if not isinstance(reported, errors.UserError):
            raise
        sys.stderr.write(f"{name}: {reported}\n")
        raise SystemExit(1) from None
