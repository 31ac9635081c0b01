"""Times contenders in many short rounds, and says how well the ratio of two is known."""

import contextlib
import dataclasses
import json
import math
import os
import random
import signal
import statistics
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from benchmarks import measure

# Runs one round, and gives the median and, if known, the 99th percentile of a call in microseconds.
Round = Callable[[], tuple[float, float | None]]


@dataclasses.dataclass(frozen=True)
class Ratio:
    median: float
    # Its 95% confidence interval.
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.low:.2f} to {self.high:.2f})"


@dataclasses.dataclass
class Timing:
    medians: list[float] = dataclasses.field(default_factory=list)
    tails: list[float] = dataclasses.field(default_factory=list)

    @property
    def median_us(self) -> float:
        return statistics.median(self.medians)

    @property
    def p99_us(self) -> float | None:
        return statistics.median(self.tails) if self.tails else None

    def over(self, other: "Timing") -> Ratio:
        """Round by round, which cancels what slows the whole machine for a while."""
        ratios = sorted(a / b for a, b in zip(self.medians, other.medians, strict=True))
        # The number of ratios below the true median is binomial, whatever their distribution.
        outside = max(math.floor((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2) - 1, 0)
        return Ratio(statistics.median(ratios), ratios[outside], ratios[-1 - outside])


def pinned(command: Sequence[Any], cores: int) -> list[Any]:
    return ["taskset", "-c", ",".join(map(str, measure.pinned_cores(cores))), *command]


@contextlib.contextmanager
def started(
    command: Sequence[Any], cores: int, environment: Mapping[str, str] | None = None
) -> Iterator[Round]:
    """It times a round for each line of its input, as `--benchmark_rounds` does. Between its rounds
    it is stopped, since its idle threads might spin."""
    with subprocess.Popen(
        pinned(command, cores),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **(environment or {})},
    ) as process:

        def one_round() -> tuple[float, float | None]:
            assert process.stdout
            process.send_signal(signal.SIGCONT)
            print(file=process.stdin, flush=True)
            times = json.loads(process.stdout.readline())
            process.send_signal(signal.SIGSTOP)
            return times["median_us"], times["p99_us"] if times["calls"] >= 100 else None

        try:
            yield one_round
        finally:
            process.kill()


def time_commands(
    commands: Mapping[str, Sequence[Any]], cores: int, count: int
) -> dict[str, Timing]:
    with contextlib.ExitStack() as stack:
        running = {
            name: stack.enter_context(started(each, cores)) for name, each in commands.items()
        }
        return take_turns(running, count)


def take_turns(contenders: Mapping[str, Round], count: int) -> dict[str, Timing]:
    """Each round has another order, since a contender pays for what the last did to the caches."""
    timings, rng = {name: Timing() for name in contenders}, random.Random(0)
    for one_round in contenders.values():  # It includes their start-up.
        one_round()
    for _ in range(count):
        for name in rng.sample(list(contenders), len(contenders)):
            median, tail = contenders[name]()
            timings[name].medians.append(median)
            timings[name].tails += [tail] if tail else []
    return timings
