"""Writes the tables into docs/comparison.md, and the chart beside it."""

import dataclasses
import html
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.speed.contenders import OURS, TUNED

_START = "<!-- The command writes all that follows. -->\n"
_COLORS = {"jax.jit": "#3573c4", "ONNX Runtime": "#d9822b", "IREE": "#3d9a57", "hand-written C++": "#8c5bb5"}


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


def write(results: Sequence[Result], peak_gflops: float, docs: Path) -> None:
    rows = {row: {r.contender: r for r in group} for row, group in itertools.groupby(results, lambda r: r.row)}
    path = docs / "comparison.md"
    lines = [*_summary(rows), "", "## In full", "", f"One core peaks at {peak_gflops:.0f} GFLOP/s.", "", *_details(results, peak_gflops)]
    path.write_text(path.read_text().partition(_START)[0] + _START + "\n" + "\n".join(lines) + "\n")
    (docs / "images/comparison.svg").write_text("\n".join(_chart(rows)) + "\n")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _summary(rows: dict[str, dict[str, Result]]) -> Iterator[str]:
    yield f"| work | ours, µs | {' | '.join(_COLORS)} | tuned |"
    yield "|---|" + "---:|" * (len(_COLORS) + 2)
    for row, results in rows.items():
        ours = results[OURS].median_us
        ratios = [ours / results[peer].median_us if peer in results else None for peer in _COLORS]
        ratios.append(results[TUNED].median_us / ours if TUNED in results else None)
        cells = ["" if r is None else "failed" if math.isnan(r) else f"**{r:.2f}**" if r > 1.005 else f"{r:.2f}" if r > 0.01 else f"{r:.3f}" for r in ratios]
        yield f"| {row} | {_number(ours)} | {' | '.join(cells)} |"


def _details(results: Sequence[Result], peak_gflops: float) -> Iterator[str]:
    yield "| work | contender | median, µs | p99, µs | of peak | start-up, ms | memory, MB | size, MB |"
    yield "|---|---|" + "---:|" * 6
    for r in results:
        cells = [r.failure, *[""] * 5]
        if not r.failure:
            share = r.flops / r.median_us / 1e3 / peak_gflops / r.cores
            cells = [_number(r.median_us), _number(r.p99_us) if r.p99_us else "", f"{share:.0%}"]
            cells += map(_number, (r.startup_ms, r.memory_mb, r.size_mb))
        yield f"| {r.row} | {r.contender} | {' | '.join(cells)} |"


def _chart(rows: dict[str, dict[str, Result]]) -> Iterator[str]:
    left, width, top, pitch, least, most = 160, 600, 60, 20, 1 / 64, 2
    bottom = top + pitch * len(rows)

    def x(ratio: float) -> int:
        return round(left + width * math.log(min(max(ratio, least), most) / least, most / least))

    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="790" height="{bottom + 50}" font-family="sans-serif" font-size="12">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield f'<rect x="{x(1)}" y="{top - 12}" width="{x(most) - x(1)}" height="{bottom - top}" fill="#fbe9e7"/>'
    for index, (peer, color) in enumerate(_COLORS.items()):
        yield f'<text x="{left + 140 * index}" y="24" fill="{color}">● {html.escape(peer)}</text>'
    for power in range(-6, 2):
        at, label = x(2**power), f"1/{2**-power}" if power < 0 else 2**power
        yield f'<path d="M{at} {top - 12}V{bottom - 12}" stroke="{"#ddd" if power else "#444"}"/>'
        yield f'<text x="{at}" y="{bottom + 6}" text-anchor="middle">{"≤" * (power == -6)}{label}</text>'
    yield f'<text x="{left + width / 2}" y="{bottom + 30}" text-anchor="middle">our time over the peer’s: further left is better for us, and the shaded part is a loss</text>'
    for index, (row, results) in enumerate(rows.items()):
        y = top + pitch * index
        yield f'<text x="{left - 14}" y="{y + 2}" text-anchor="end">{row}</text><path d="M{left} {y - 2}h{width}" stroke="#eee"/>'
        for peer, color in _COLORS.items():
            if peer in results and not results[peer].failure:
                yield f'<circle cx="{x(results[OURS].median_us / results[peer].median_us)}" cy="{y - 2}" r="5" fill="{color}" opacity=".85"/>'
    yield "</svg>"
