"""Builds a library with other settings, as a binary, and measures it."""

import collections
import dataclasses
import hashlib
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from jax_to_ir.errors import UserError, WriteError
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import pipeline
from jax_to_ir.native.compilation import compile_program
from jax_to_ir.native.emit import library
from jax_to_ir.native.plan.compiled import Compilation, Json
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import TuningPoint
from jax_to_ir.native.settings import Options, Settings


class CandidateError(UserError):
    """It did not compile, did not run, or gave other results."""


@dataclasses.dataclass(frozen=True)
class Candidate:
    compiled: Compilation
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
        result = subprocess.run(
            [*self.command, *flags], capture_output=True, text=True, check=False
        )
        if result.returncode:
            raise CandidateError(
                result.stderr.strip().partition(": ")[2] or f"status {result.returncode}"
            )
        return result.stdout

    def microseconds(self, seconds: float) -> float:
        return float(json.loads(self.run(f"--benchmark={seconds}"))["median_us"])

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
    program: Path
    manifest: Json
    options: Options
    xla: XlaTool
    custom_call_libraries: Sequence[str]
    # Where the runtime's headers and archives are, for the C++ compiler.
    compiler_flags: Sequence[str]
    # Those that give a binary its inputs.
    arguments: Sequence[str]
    scratch: Path

    def build(self, settings: Settings, like: Candidate | None = None) -> Candidate:
        options = dataclasses.replace(self.options, settings=settings)
        try:
            if like and like.settings.compiler == settings.compiler:
                compiled = like.compiled
            else:
                compiled = compile_program(
                    self.program, options, self.custom_call_libraries, self.xla
                )
            plan = pipeline.make_plan(compiled, self.manifest, options)
            generated = library.native_library("Candidate", self.manifest, plan, compiled.kernels)
        except WriteError:
            raise
        except UserError as error:
            raise CandidateError(str(error)) from None
        directory = Path(tempfile.mkdtemp(dir=self.scratch))
        files = {
            "library.cc": generated.source,
            "main.cc": generated.main,
            "kernels.o": generated.kernels[0],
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
        code = (generated.source, generated.kernels[0], hashlib.sha256(generated.data).digest())
        # The binary has the constants, and a search holds several candidates.
        plan = dataclasses.replace(plan, constants=b"")
        return Candidate(compiled, plan, [str(binary), *self.arguments], code)
