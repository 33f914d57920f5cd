"""Figures as text: rows on the terminal, and the table and chart in docs/benchmarks.md."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Figure, Target

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
HEADINGS = ("case", "work", "Vicinal", "baseline", "result", "target", "met", "against")
_LAYOUT = "{:<28} {:<50} {:>9} {:>9} {:>15} {:>10}  {:<6} {}"

Results = Sequence[tuple[str, Figure]]


def line(texts: Sequence[str]) -> str:
    return _LAYOUT.format(*texts)


def cells(case: str, figure: Figure) -> tuple[str, ...]:
    ours, baseline = figure.ours, figure.baseline
    match figure.target:
        case Target("within", limit):
            result, target = f"{ours / baseline:.2f}× of it", f"≤ {limit:.3g}×"
        case Target("extra", limit):
            result, target = f"{(ours - baseline) * 1000:+.2f} ms", f"≤ +{limit * 1000:g} ms"
        case other:
            result, target = f"{baseline / ours:.2f}× as fast", f"≥ {other.limit:.3g}×" if other else ""
    verdict = "" if figure.target is None else "met" if figure.met else "MISSED"
    amounts = (
        _seconds(value) if figure.unit == "seconds" else f"{value / 1e6:.1f} MB" for value in (ours, baseline)
    )
    return (case, figure.work, *amounts, result, target, verdict, figure.against)


def _seconds(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"


def write(section: str, setting: Sequence[str], results: Results) -> None:
    """Replace what stands between the page's two marks for `section`."""
    chart = PAGE.with_name(f"benchmarks-{section}.svg")
    _draw(chart, results)
    rows = [HEADINGS, ["---"] * len(HEADINGS), *(cells(*result) for result in results)]
    parts = [
        "\n".join(f"- {fact}" for fact in setting),
        f"![How many times as fast as each peer]({chart.name})",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]
    between = re.compile(f"(?<=<!-- {section} -->\n).*(?=<!-- /{section} -->)", re.DOTALL)
    page = between.sub(lambda _: "\n\n".join(parts) + "\n", PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")


def _draw(path: Path, results: Results) -> None:
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    races = [
        (case, figure) for case, figure in results if not figure.target or figure.target.kind == "faster"
    ]
    places = range(len(races))
    canvas = Canvas(figsize=(10, 1 + 0.2 * len(races)), layout="constrained")
    axes = canvas.subplots()
    ratios = [figure.baseline / figure.ours for _, figure in races]
    colors = ["tab:blue" if figure.met else "tab:orange" for _, figure in races]
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colors)
    axes.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios], padding=3, fontsize=7)
    targets = [figure.target.limit if figure.target else math.nan for _, figure in races]
    axes.scatter(targets, places, marker="|", color="black", zorder=2)
    axes.set_yticks(places, [f"{case}: {figure.work}" for case, figure in races], fontsize=7)
    axes.set(xscale="log", ylim=(len(races), -1), xlabel="times as fast as the peer (black mark: the target)")
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter("{x:g}×")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "vicinal"}):
        canvas.savefig(path, metadata={"Date": None})
