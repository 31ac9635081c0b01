"""Keeps tests of a command's messages from depending on the speed of the machine."""

import re


def without_progress(printed):
    """A command that takes a while also says which stage it is in."""
    return re.sub(r"(?m)^\w+: \[\d+ s\] .*\n", "", printed)
