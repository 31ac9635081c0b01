"""Tries one change at a time, and keeps those that are clearly faster."""

import collections
import dataclasses
import math
import statistics
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from jax_to_ir.errors import UserError
from jax_to_ir.native.plan import steps
from jax_to_ir.native.settings import CHOICES, MatmulChoice, Settings
from jax_to_ir.tune.candidates import Builder, Candidate, CandidateError

# Smaller gains come and go with where the linker puts things.
LEAST_GAIN = 1.03
# Steps that take less of a call than this are left alone.
_LEAST_SHARE = 0.02
_MATMUL_CHOICES = [
    MatmulChoice("xla"),
    MatmulChoice("runtime"),
    *(
        MatmulChoice("runtime", rows, depth)
        for rows, depth in ((48, 384), (384, 128), (96, 768), (48, 2048))
    ),
]


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def speedup_above_noise(ratios: list[float]) -> float | None:
    """Of the old time to the new, in alternating runs, four ratios in five must show a gain."""
    ordered = sorted(ratios)
    median = statistics.median(ordered)
    return median if ordered[len(ordered) // 5] > 1.01 and median >= LEAST_GAIN else None


@dataclasses.dataclass
class Search:
    builder: Builder
    runs: int
    seconds: float

    def run(self) -> tuple[Candidate, float]:
        """The best candidate, and how many times faster than the default it is."""
        best = default = self.builder.build(Settings())
        self._record_results(default)
        self._show_profile(default)
        trials = list(self._compiler_trials(default))
        for number, (name, value) in enumerate(trials, start=1):
            settings = Settings({**best.settings.compiler, name: value})
            best = self.better_of(best, settings, f"[{number}/{len(trials)}] {name} = {value}")
        if matmuls := self._choose_matmuls(best):
            best = self.better_of(
                best, Settings(best.settings.compiler, matmuls), "those matmuls together"
            )
        # Choosing the best of many flatters it, so the claim rests on new measurements.
        speedup = best is not default and speedup_above_noise(
            self._ratios(default, best, 2 * self.runs)
        )
        return (best, speedup) if speedup else (default, 1.0)

    @property
    def _expected(self) -> Path:
        return self.builder.scratch / "expected"

    def _record_results(self, default: Candidate) -> None:
        default.run(f"--output_dir={self._expected}")
        for path in self._expected.iterdir():
            if (values := np.load(path)).size and np.isnan(values).all():
                raise UserError(
                    f"{path.stem} is all NaN on these inputs, so results cannot be compared. "
                    "Pass real ones: -- NAME=@FILE.npy"
                )

    def _show_profile(self, candidate: Candidate) -> None:
        times = candidate.step_microseconds(self.runs)
        total = sum(times.values()) or 1
        say(
            f"A call takes {candidate.microseconds(self.seconds):,.1f} us. "
            f"Over {self.runs} profiles, its slowest steps are:"
        )
        sources = {step.origin.name: step.origin.source for step in candidate.plan.steps()}
        for name in sorted(times, key=times.__getitem__, reverse=True)[:5]:
            say(f"  {times[name] / total:4.0%}  {name}  {sources[name]}")

    def _compiler_trials(self, default: Candidate) -> Iterator[tuple[str, object]]:
        plan = default.plan
        opcodes = {inner.opcode for step in plan.steps() for inner in step.origin.operation.walk()}
        merged = plan.steps_of(steps.StraightLine)
        chained = (link for chain in plan.steps_of(steps.ConvolutionChain) for link in chain.links)
        gemms = [*plan.steps_of(steps.Gemm), *chained]
        applies = {
            "small_loop_bytes": "while" in opcodes,
            "search_for_needless_copies": "while" in opcodes,
            "vector_bits": 8 * plan.options.target.vector_bytes >= 512,
            "reductions": bool(plan.steps_of(steps.Reduce)),
            "straight_line": bool(merged),
            "epilogues": any(gemm.epilogue for gemm in gemms),
            "attention": bool(plan.steps_of(steps.Attention)),
            "winograd": any(
                each.algorithm == "winograd" for each in plan.steps_of(steps.Convolution)
            ),
            "wider_microkernels": bool(plan.options.wider_target and gemms),
        }
        for name, (_, *others) in CHOICES.items():
            for value in others if applies.get(name) else []:
                yield name, value

    def _checked(self, settings: Settings, like: Candidate, label: str) -> Candidate | None:
        try:
            candidate = self.builder.build(settings)
            candidate.run(f"--expect_dir={self._expected}")
        except CandidateError as error:
            say(f"{label}: dropped, since {str(error).splitlines()[0]}")
            return None
        if candidate.code == like.code:
            say(f"{label}: changes nothing")
            return None
        return candidate

    def _ratios(self, old: Candidate, new: Candidate, count: int) -> list[float]:
        ratios = []
        for _ in range(count):
            ratios.append(old.microseconds(self.seconds) / new.microseconds(self.seconds))
            if len(ratios) >= 2 and max(ratios) < 1:
                break
        return ratios

    def better_of(self, best: Candidate, settings: Settings, label: str) -> Candidate:
        candidate = self._checked(settings, best, label)
        if not candidate:
            return best
        ratios = self._ratios(best, candidate, self.runs)
        is_gain = speedup_above_noise(ratios)
        say(
            f"{label}: {statistics.median(ratios):.2f} times as fast, "
            f"{'kept' if is_gain else 'not kept'}"
        )
        return candidate if is_gain else best

    def _matmul_times(self, candidate: Candidate) -> tuple[Mapping[str, float], float]:
        """By kind of matmul, and the total of all steps."""
        by_step = candidate.step_microseconds(self.runs)
        times: dict[str, float] = collections.defaultdict(float)
        for name, point in candidate.tuning_points.items():
            times[point.key] += by_step.get(name, 0)
        return times, sum(by_step.values())

    def _choose_matmuls(self, base: Candidate) -> dict[str, MatmulChoice]:
        """Each candidate gives every matmul the same choice, and its trace tells which gained."""
        times, total = self._matmul_times(base)
        points = {
            point.key: point
            for point in base.tuning_points.values()
            if times[point.key] > _LEAST_SHARE * total
        }
        to_beat = {key: times[key] / LEAST_GAIN for key in points}
        chosen: dict[str, MatmulChoice] = {}
        for choice in _MATMUL_CHOICES:
            keys = [
                k
                for k, point in points.items()
                if point.choice != choice and (point.has_kernel or choice.routine != "xla")
            ]
            blocks = f" in blocks of {choice.rows} by {choice.depth}" * (choice.routine != "xla")
            label = f"{len(keys)} kinds of matmul by {choice.routine}{blocks}"
            if not keys or not (
                candidate := self._checked(
                    Settings(base.settings.compiler, dict.fromkeys(keys, choice)), base, label
                )
            ):
                continue
            times, _ = self._matmul_times(candidate)
            gained = [key for key in keys if times.get(key, math.inf) < to_beat[key]]
            say(f"{label}: {len(gained)} faster")
            chosen |= dict.fromkeys(gained, choice)
            to_beat |= {key: times[key] for key in gained}
        return chosen
