"""Times contenders in many short rounds, and says how well the ratio of two is known."""

import dataclasses
import math
import random
import statistics
from collections.abc import Callable, Mapping

# Runs one round, and gives the median and, if known, the 99th percentile of a call in microseconds.
Round = Callable[[], tuple[float, float | None]]


@dataclasses.dataclass(frozen=True)
class Ratio:
    median: float
    # Its 95% confidence interval.
    low: float
    high: float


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
