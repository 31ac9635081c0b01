"""Writes the table into docs/measurements.md, and the chart and all the results beside it."""

import csv
import dataclasses
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from benchmarks.speed.contenders import CONTROL, OURS
from benchmarks.speed.rounds import Ratio, Timing

_START = "<!-- The command writes all that follows. -->\n"
_COLUMNS = ["workload", "implementation", "ratio", "ratio_low", "ratio_high", "median_us", "p99_us"]
_COLUMNS += ["startup_ms", "memory_mb", "size_mb", "failure"]
_COLORS = {
    "jax.jit": "#3573c4",
    "ONNX Runtime": "#d9822b",
    "OpenVINO": "#1f9fb0",
    "IREE": "#3d9a57",
    "CasADi": "#c2453d",
    "PyTorch": "#77704a",
    "hand-written C++": "#8c5bb5",
}


@dataclasses.dataclass(frozen=True)
class Result:
    timing: Timing
    startup_ms: float
    memory_mb: float
    size_mb: float


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    results: dict[str, Result]
    # Why each of the other contenders that were tried has no result.
    failures: dict[str, str]
    # What we reach of the peak of "arithmetic" and of "memory", if the work is large.
    shares: dict[str, float]

    def ratio_to(self, contender: str) -> Ratio:
        return self.results[OURS].timing.over(self.results[contender].timing)

    @property
    def peers(self) -> list[str]:
        return [peer for peer in _COLORS if peer in self.results]

    def summary(self) -> str:
        """A row of the table."""
        fastest = max(self.peers, key=lambda peer: self.ratio_to(peer).median, default=None)
        cells = [self.name, _number(self.results[OURS].timing.median_us), fastest or ""]
        cells += [_ratio(self.ratio_to(fastest)) if fastest else "", _ratio(self.ratio_to(CONTROL))]
        limit = max(self.shares, key=self.shares.__getitem__, default=None)
        cells.append(f"{self.shares[limit]:.0%} of {limit}" if limit else "")
        return f"| {' | '.join(cells)} |"

    def details(self) -> Iterator[list[str]]:
        """Rows with _COLUMNS."""
        for name, result in self.results.items():
            times = result.timing.median_us, result.timing.p99_us
            ratio = (0, 0, 0) if name == OURS else dataclasses.astuple(self.ratio_to(name))
            numbers = (*ratio, *times, result.startup_ms, result.memory_mb, result.size_mb)
            if name != CONTROL:
                yield [self.name, name, *(f"{n:.4g}" if n else "" for n in numbers), ""]
        for name, failure in self.failures.items():
            yield [self.name, name, *[""] * (len(_COLUMNS) - 3), failure]


def write(rows: Sequence[Row], docs: Path) -> None:
    lines = [
        "![Our time divided by that of each other implementation](images/comparison.svg)",
        "",
        "[The CSV](comparison.csv) has all the results.",
        "",
        "| workload | ours, µs | fastest other | ratio | control | share of the peak |",
        "|---|---:|---|---:|---:|---|",
        *(row.summary() for row in rows),
    ]
    path = docs / "measurements.md"
    path.write_text(path.read_text().partition(_START)[0] + _START + "\n" + "\n".join(lines) + "\n")
    with (docs / "comparison.csv").open("w") as file:
        details = (cells for row in rows for cells in row.details())
        csv.writer(file, lineterminator="\n").writerows([_COLUMNS, *details])
    (docs / "images/comparison.svg").write_text(_chart(rows) + "\n")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _ratio(ratio: Ratio) -> str:
    digits = 2 if ratio.median >= 0.02 else 3
    median, low, high = (f"{value:.{digits}f}" for value in dataclasses.astuple(ratio))
    return f"{median} ({low}–{high})"


def _tag(name: str, text: object = "", **attributes: object) -> str:
    pairs = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in attributes.items())
    return f"<{name}{pairs}>{text}</{name}>"


def _chart(rows: Sequence[Row]) -> str:
    left, width, top, pitch, least, most = 180, 660, 48, 20, 1 / 64, 2
    height = pitch * len(rows)

    def x(ratio: float) -> int:
        return round(left + width * math.log(min(max(ratio, least), most) / least, most / least))

    parts = [_tag("rect", width="100%", height="100%", fill="white")]
    parts.append(_tag("rect", x=x(1), y=top, width=x(most) - x(1), height=height, fill="#fbe9e7"))
    for index, (peer, color) in enumerate(_COLORS.items()):
        parts.append(_tag("text", f"● {peer}", x=left - 110 + 110 * index, y=24, fill=color))
    for power in range(-6, 2):
        at, label = x(2**power), "≤" * (power == -6) + str(Fraction(2) ** power)
        parts.append(_tag("path", d=f"M{at} {top}v{height}", stroke="#ddd" if power else "#444"))
        parts.append(_tag("text", label, x=at, y=top + height + 18, text_anchor="middle"))
    caption = "Our time divided by the other implementation’s. In the shaded area, ours is slower."
    parts.append(
        _tag("text", caption, x=left + width / 2, y=top + height + 42, text_anchor="middle")
    )
    for index, row in enumerate(rows):
        y = top + pitch * index + pitch // 2
        parts.append(_tag("text", row.name, x=left - 14, y=y + 4, text_anchor="end"))
        parts.append(_tag("path", d=f"M{left} {y}h{width}", stroke="#eee"))
        for peer in row.peers:
            at = x(row.ratio_to(peer).median)
            parts.append(_tag("circle", cx=at, cy=y, r=5, fill=_COLORS[peer], opacity=0.85))
    frame = {"width": left + width + 30, "height": top + height + 60, "font_size": 12}
    return _tag(
        "svg",
        "\n".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        font_family="sans-serif",
        **frame,
    )
