"""Figures as text: rows on the terminal, and the table and chart in docs/benchmarks.md."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Figure, Target

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
HEADINGS = ("case", "work", "Vicinal", "baseline", "result", "target", "met", "against")
_LAYOUT = "{:<28} {:<50} {:>9} {:>9} {:>15} {:>10}  {:<6} {}"

Row = tuple[str, ...]


def line(texts: Sequence[str]) -> str:
    return _LAYOUT.format(*texts)


def cells(case: str, figure: Figure) -> Row:
    ours, baseline = figure.ours, figure.baseline
    match figure.target:
        case Target("within", limit):
            result, target = f"{ours / baseline:.2f}× of it", f"≤ {limit:.3g}×"
        case Target("extra", limit):
            result, target = f"{(ours - baseline) * 1000:+.2f} ms", f"≤ +{limit * 1000:g} ms"
        case None if figure.unit == "bytes":
            result, target = f"{ours / baseline:.2f}× of it", ""
        case other:
            result, target = f"{baseline / ours:.2f}× as fast", f"≥ {other.limit:.3g}×" if other else ""
    verdict = "" if figure.target is None else "met" if figure.met else "MISSED"
    amounts = map(seconds if figure.unit == "seconds" else megabytes, (ours, baseline))
    return (case, figure.work, *amounts, result, target, verdict, figure.against)


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"


def megabytes(value: float) -> str:
    return f"{value / 1e6:.1f} MB"


@dataclass(frozen=True)
class Section:
    """A marked part of a page, which holds a table of figures and the setting they were measured in."""

    page: Path
    name: str
    setting: Sequence[str]

    def merged(self, rows: Sequence[Row], cases: Sequence[str]) -> list[Row]:
        """The rows in the order of `cases`. The other cases keep theirs if the setting is the same."""
        [old] = self._between().findall(self.page.read_text(encoding="utf-8"))
        others = set(cases) - {row[0] for row in rows} if old.startswith(self._facts()) else set()
        kept = [row for text in old.splitlines() if (row := tuple(text[2:-2].split(" | ")))[0] in others]
        return sorted([*kept, *rows], key=lambda row: cases.index(row[0]))

    def write(self, headings: Row, rows: Sequence[Row], *above: str) -> None:
        table = "".join(f"| {' | '.join(row)} |\n" for row in (headings, ["---"] * len(headings), *rows))
        text = "\n\n".join([self._facts(), *above, table])
        page = self._between().sub(lambda _: text, self.page.read_text(encoding="utf-8"))
        self.page.write_text(page, encoding="utf-8")

    def _between(self) -> re.Pattern[str]:
        return re.compile(f"(?<=<!-- {self.name} -->\n).*(?=<!-- /{self.name} -->)", re.DOTALL)

    def _facts(self) -> str:
        return "\n".join(f"- {fact}" for fact in self.setting)


def write(section: Section, rows: Sequence[Row], cases: Sequence[str]) -> None:
    rows, chart = section.merged(rows, cases), section.page.with_name(f"benchmarks-{section.name}.svg")
    _draw(chart, [row for row in rows if row[4].endswith("as fast")])
    section.write(HEADINGS, rows, f"![How many times as fast as each peer]({chart.name})")


def _number_in(text: str) -> float:
    return float(re.sub(r"[^\d.]", "", text) or math.nan)


def _draw(path: Path, races: Sequence[Row]) -> None:
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    places = range(len(races))
    canvas = Canvas(figsize=(10, 1 + 0.2 * len(races)), layout="constrained")
    axes = canvas.subplots()
    ratios = [_number_in(row[4]) for row in races]
    colors = ["tab:orange" if row[6] == "MISSED" else "tab:blue" for row in races]
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colors)
    axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=3, fontsize=7)
    targets = [_number_in(row[5]) for row in races]
    axes.scatter(targets, places, marker="|", color="black", zorder=2)
    axes.set_yticks(places, [f"{case}: {work}" for case, work, *_ in races], fontsize=7)
    axes.set(xscale="log", ylim=(len(races), -1), xlabel="times as fast as the peer (black mark: the target)")
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter("{x:g}×")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "vicinal"}):
        canvas.savefig(path, metadata={"Date": None})
