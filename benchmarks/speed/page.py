"""Writes the tables into docs/comparison.md, and the chart beside it."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from benchmarks.speed.contenders import OURS, TUNED

_START = "<!-- The command writes all that follows. -->\n"
_COLORS = {
    "jax.jit": "#3573c4",
    "ONNX Runtime": "#d9822b",
    "IREE": "#3d9a57",
    "hand-written C++": "#8c5bb5",
}


@dataclasses.dataclass(frozen=True)
class Result:
    work: str
    cores: int
    contender: str
    median_us: float = math.nan
    p99_us: float | None = None
    startup_ms: float = 0
    memory_mb: float = 0
    size_mb: float = 0
    flops: int = 0
    failure: str = ""

    @property
    def row(self) -> str:
        return self.work + (f", {self.cores} cores" if self.cores > 1 else "")


def write(
    results: Sequence[Result], peak_gflops: float, peaks_of_two: Sequence[float], docs: Path
) -> None:
    rows = {
        row: {r.contender: r for r in group}
        for row, group in itertools.groupby(results, lambda r: r.row)
    }
    path = docs / "comparison.md"
    lines = [
        *_summary(rows),
        "",
        "## All results",
        "",
        f"The peak throughput of one core is {peak_gflops:.0f} GFLOP/s. "
        "The peak of two cores together, measured just before each",
        f"two-core row, was {min(peaks_of_two):.0f} to {max(peaks_of_two):.0f} GFLOP/s.",
        "",
        *_details(results, peak_gflops),
    ]
    path.write_text(path.read_text().partition(_START)[0] + _START + "\n" + "\n".join(lines) + "\n")
    (docs / "images/comparison.svg").write_text(_chart(rows) + "\n")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _summary(rows: dict[str, dict[str, Result]]) -> Iterator[str]:
    yield f"| workload | ours, µs | {' | '.join(_COLORS)} | tuned |"
    yield "|---|" + "---:|" * (len(_COLORS) + 2)
    for row, results in rows.items():
        ours = results[OURS].median_us
        ratios = [ours / results[peer].median_us if peer in results else None for peer in _COLORS]
        ratios.append(results[TUNED].median_us / ours if TUNED in results else None)
        cells = [
            ""
            if r is None
            else "failed"
            if math.isnan(r)
            else f"**{r:.2f}**"
            if r > 1.005
            else f"{r:.2f}"
            if r > 0.01
            else f"{r:.3f}"
            for r in ratios
        ]
        yield f"| {row} | {_number(ours)} | {' | '.join(cells)} |"


def _details(results: Sequence[Result], peak_gflops: float) -> Iterator[str]:
    units = "median, µs | p99, µs | share of peak | start-up, ms | memory, MB | size, MB"
    yield f"| workload | implementation | {units} |"
    yield "|---|---|" + "---:|" * 6
    for r in results:
        cells = [r.failure, *[""] * 5]
        if not r.failure:
            share = r.flops / r.median_us / 1e3 / peak_gflops / r.cores
            cells = [_number(r.median_us), _number(r.p99_us) if r.p99_us else "", f"{share:.0%}"]
            cells += map(_number, (r.startup_ms, r.memory_mb, r.size_mb))
        yield f"| {r.row} | {r.contender} | {' | '.join(cells)} |"


def _tag(name: str, text: object = "", **attributes: object) -> str:
    pairs = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in attributes.items())
    return f"<{name}{pairs}>{text}</{name}>"


def _chart(rows: dict[str, dict[str, Result]]) -> str:
    left, width, top, pitch, least, most = 160, 600, 48, 20, 1 / 64, 2
    height = pitch * len(rows)

    def x(ratio: float) -> int:
        return round(left + width * math.log(min(max(ratio, least), most) / least, most / least))

    parts = [_tag("rect", width="100%", height="100%", fill="white")]
    parts.append(_tag("rect", x=x(1), y=top, width=x(most) - x(1), height=height, fill="#fbe9e7"))
    for index, (peer, color) in enumerate(_COLORS.items()):
        parts.append(_tag("text", f"● {peer}", x=left + 140 * index, y=24, fill=color))
    for power in range(-6, 2):
        at, label = x(2**power), "≤" * (power == -6) + str(Fraction(2) ** power)
        parts.append(_tag("path", d=f"M{at} {top}v{height}", stroke="#ddd" if power else "#444"))
        parts.append(_tag("text", label, x=at, y=top + height + 18, text_anchor="middle"))
    caption = "Our time divided by the other implementation’s. In the shaded area, ours is slower."
    parts.append(
        _tag("text", caption, x=left + width / 2, y=top + height + 42, text_anchor="middle")
    )
    for index, (row, results) in enumerate(rows.items()):
        y = top + pitch * index + pitch // 2
        parts.append(_tag("text", row, x=left - 14, y=y + 4, text_anchor="end"))
        parts.append(_tag("path", d=f"M{left} {y}h{width}", stroke="#eee"))
        for peer, color in _COLORS.items():
            if peer in results and not results[peer].failure:
                ratio = results[OURS].median_us / results[peer].median_us
                parts.append(_tag("circle", cx=x(ratio), cy=y, r=5, fill=color, opacity=0.85))
    frame = {"width": left + width + 30, "height": top + height + 60, "font_size": 12}
    return _tag(
        "svg",
        "\n".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        font_family="sans-serif",
        **frame,
    )
