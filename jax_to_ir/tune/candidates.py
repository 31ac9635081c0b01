"""Builds a library with other settings, as a binary, and measures it."""

import collections
import dataclasses
import functools
import hashlib
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from jax_to_ir.errors import UserError, WriteError
from jax_to_ir.native import pipeline
from jax_to_ir.native.emit.library import native_library
from jax_to_ir.native.library import Library
from jax_to_ir.native.plan.compiled import Compilation
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import TuningPoint
from jax_to_ir.native.settings import Settings
from jax_to_ir.native.xla.client import Jaxlib


class CandidateError(UserError):
    """It did not compile, did not run, or gave other results."""


def _run(command: Sequence[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        problem = result.stderr.strip().partition(": ")[2]
        raise CandidateError(problem or f"status {result.returncode}")
    return result.stdout


def microseconds(command: Sequence[str], seconds: float) -> float:
    """Of one call, where `command` runs a library's binary."""
    return float(json.loads(_run([*command, f"--benchmark={seconds}"]))["median_us"])


@dataclasses.dataclass(frozen=True)
class Candidate:
    # Of the method that is tuned.
    plan: Plan
    command: list[str]
    # Settings that change nothing give the same.
    code: tuple[bytes, ...]

    @property
    def settings(self) -> Settings:
        return self.plan.options.settings

    @property
    def tuning_points(self) -> Mapping[str, TuningPoint]:
        """By the name of the step."""
        return {step.origin.name: step.tuning for step in self.plan.steps() if step.tuning}

    def run(self, *flags: str) -> str:
        return _run([*self.command, *flags])

    def microseconds(self, seconds: float) -> float:
        return microseconds(self.command, seconds)

    def step_microseconds(self, runs: int) -> dict[str, float]:
        """The time of each step in one call: the median over `runs` processes."""
        totals = []
        path = Path(self.command[0]).with_name("trace.json")
        for _ in range(runs):
            self.run(f"--trace={path}", f"--output_dir={path.parent}")
            totals.append(total := collections.defaultdict[str, float](float))
            for event in json.loads(path.read_text())["traceEvents"]:
                total[event["name"]] += event["dur"]
        return {name: statistics.median(total[name] for total in totals) for name in totals[0]}


@dataclasses.dataclass
class Builder:
    library: Library
    # The number of the one that is tuned.
    method: int
    xla: Jaxlib
    # Where the runtime's headers and archives are, for the C++ compiler.
    compiler_flags: Sequence[str]
    # Those that give a binary its inputs.
    arguments: Sequence[str]
    scratch: Path

    @functools.cached_property
    def _others(self) -> dict[int, Compilation]:
        others = (index for index in range(len(self.library.functions)) if index != self.method)
        return {index: self.library.compile(index, Settings(), self.xla) for index in others}

    def build(self, settings: Settings) -> Candidate:
        library = self.library
        try:
            by_index = self._others | {
                self.method: library.compile(self.method, settings, self.xla)
            }
            compiled = [by_index[index] for index in sorted(by_index)]
            plan = pipeline.make_plan(compiled, library.methods, library.with_settings(settings))
            kernels = [each.kernels for each in compiled]
            generated = native_library("Candidate", library.methods, plan, kernels)
        except WriteError:
            raise
        except UserError as error:
            raise CandidateError(str(error)) from None
        directory = Path(tempfile.mkdtemp(dir=self.scratch))
        files = {
            "library.cc": generated.source,
            "main.cc": generated.main,
            "kernels.o": generated.kernels,
            "data.o": generated.data,
        }
        for name, content in files.items():
            (directory / name).write_bytes(content)
        compiler, binary = os.environ.get("CXX", "c++"), directory / "candidate"
        command = [
            compiler,
            "-std=c++17",
            "-O1",
            "-o",
            str(binary),
            *(str(directory / name) for name in files),
        ]
        try:
            subprocess.run([*command, *self.compiler_flags], check=True)
        except (OSError, subprocess.CalledProcessError):
            raise UserError(
                f"{compiler} cannot build a candidate; set CXX to your C++ compiler"
            ) from None
        (directory / "data.o").unlink()
        code = (generated.source, generated.kernels, hashlib.sha256(generated.data).digest())
        # The binary has the constants, and a search holds several candidates.
        plan = Plan(plan.options, (plan.entry_points[self.method],))
        return Candidate(plan, [str(binary), *self.arguments], code)
