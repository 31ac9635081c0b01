"""The jax_to_ir command, which converts one function or serves Bazel as a persistent worker."""

import sys
from typing import NoReturn

from jax_to_ir.command import cli


def main() -> NoReturn:
    if "--persistent_worker" in sys.argv:
        from jax_to_ir.command import worker

        worker.serve()
    cli.run(sys.argv[1:], None)


if __name__ == "__main__":
    main()
