"""Runs and inspects what the for_platform targets of this package built."""

import subprocess
from pathlib import Path

HERE = Path(__file__).absolute().parent


def emulate(directory, program, *arguments, **options):
    command = [HERE / directory / "emulator", HERE / directory / program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def readelf(directory, program, *flags):
    return subprocess.check_output(["readelf", "-W", *flags, HERE / directory / program], text=True)
