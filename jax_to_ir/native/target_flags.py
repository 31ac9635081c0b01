"""The flags by which a rule tells a tool what to compile for."""

import argparse
import sys

from jax_to_ir.native.targets import DEFAULT, TARGETS, Target


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--platform", default=DEFAULT.platform)
    parser.add_argument("--cpu", default=DEFAULT.cpu)
    parser.add_argument("--llvm", help="the directory that holds llvmlite")


def read(flags: argparse.Namespace) -> Target:
    """The rule has checked that the platform has that CPU. This also lets llvmlite be imported."""
    if flags.llvm:
        sys.path.append(flags.llvm)
    (target,) = (t for t in TARGETS.values() if (t.platform, t.cpu) == (flags.platform, flags.cpu))
    return target
