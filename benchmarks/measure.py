"""What the benchmarks share: measuring a process, and printing a row."""

import dataclasses
import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).absolute().parents[1]
TOOL = [str(ROOT / "jax_to_ir/tool"), f"--xla_tool={ROOT / 'cc_consumer/xla_tool'}"]
LIBRARY_FLAGS = ["--export=program", "--constants=constants", "--target=x86-64-v3"]


@dataclasses.dataclass(frozen=True)
class Usage:
    seconds: float
    # The peak of the process or of any one child, and the peak of their sum, in resident MB.
    largest_mb: float
    total_mb: float


def run(command: Sequence[Any], **options: Any) -> Usage:
    start, total = time.perf_counter(), 0
    with subprocess.Popen(command, **options) as process:
        while not (waited := os.wait4(process.pid, os.WNOHANG))[0]:
            total = max(total, resident_bytes(process.pid))
            time.sleep(0.005)
    if waited[1]:
        raise RuntimeError(f"{command} failed")
    return Usage(time.perf_counter() - start, waited[2].ru_maxrss * 1024 / 1e6, total / 1e6)


def pinned_cores(count: int) -> set[int]:
    """Where both sides of a ratio run. The cores of a virtual machine can differ in speed."""
    return set(sorted(os.sched_getaffinity(0))[-count:])


def row(what: str, result: str) -> None:
    print(f"| {what} | {result} |", flush=True)


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def resident_bytes(pid: int) -> int:
    """Of a process and all that it started."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return own + sum(map(resident_bytes, children(pid)))
    except OSError:
        return 0


def export_for_library(fn: str, **options: object) -> Usage:
    """Into the working directory, where LIBRARY_FLAGS find it."""
    flags = [f"--{name}={value!r}" for name, value in options.items()]
    flags += ["--ir_dest=program", "--constants_dest=constants", f"--imports={ROOT}"]
    return run([ROOT / "jax_to_ir/tool", f"--fn={fn}", *flags])


def generate_library(*more_flags: str) -> Usage:
    flags = ["--class_name=Model", "--header=f.h", "--source=f.cc", "--main=main.cc"]
    flags += ["--kernels=kernels.o", "--data=data.o", "--openblas_calls=calls"]
    return run([ROOT / "jax_to_ir/native_tool", *LIBRARY_FLAGS, *flags, *more_flags])


def code_bytes(*objects: str) -> int:
    listed = subprocess.check_output(["size", "-A", *objects], text=True).splitlines()
    return sum(int(line.split()[1]) for line in listed if line.startswith(".text"))
