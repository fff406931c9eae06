"""The statement's charts, drawn by Matplotlib as inline SVG. They need no script, and they print."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import accumulate

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from waybill.core.wording import money, printable
from waybill.finance.months import Month
from waybill.finance.statement.amounts import DELAYS
from waybill.finance.statement.table import Table

WIDTH_INCHES = 10.5
ROUND_STEPS = (1, 2, 5, 10)
INK, MUTED, RULE = "#1c2733", "#5c6b7a", "#e3e8ee"
CARRIER_COLOURS = ("#1f4e79", "#3d8bc2", "#2a9d8f", "#8fc9a8", "#e9c46a", "#ee964b", "#c8553d", "#8a6bb1")
OTHERS, RISE, FALL = "#c3ccd6", "#2a9d8f", "#c8553d"
DELAY_COLOURS = ("#f2d491", "#ee964b", "#c8553d", "#6d2434")


def draw_all(month: Month, ledger: Table, measure: str, bridge: Table, lateness: Table) -> dict[str, Markup]:
    """A chart with nothing to show is left out."""
    with _style():
        figures = {"daily": _daily(month, ledger, measure), "bridge": _bridge(bridge), "lateness": _lateness(lateness)}
        return {name: _svg(figure, name) for name, figure in figures.items() if figure}


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        matplotlib.rcdefaults()
        matplotlib.rc("svg", fonttype="none", hashsalt="waybill")
        matplotlib.rc("text", parse_math=False, color=INK)
        matplotlib.rc("font", size=9)
        matplotlib.rc("axes", edgecolor=RULE, axisbelow=True, labelcolor=MUTED)
        matplotlib.rc("axes.spines", top=False, right=False, left=False, bottom=False)
        matplotlib.rc("grid", color=RULE)
        matplotlib.rc("xtick", labelcolor=MUTED)
        matplotlib.rc("ytick", labelcolor=MUTED)
        matplotlib.rc("xtick.major", size=0, pad=6)
        matplotlib.rc("ytick.major", size=0, pad=6)
        matplotlib.rc("legend", frameon=False, handlelength=1, handleheight=1)
        yield


def _daily(month: Month, ledger: Table, measure: str) -> Figure | None:
    amounts: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(month.days))
    for day, carrier, amount in zip(*map(ledger.column, ("Date", "Carrier", measure)), strict=True):
        if day >= month.first_day and amount:
            amounts[carrier][day.day - 1] += float(amount)
    if not amounts:
        return None
    ranked = sorted(amounts, key=lambda carrier: (-sum(amounts[carrier]), carrier))
    series = [(_label(name), amounts[name], colour) for name, colour in zip(ranked, CARRIER_COLOURS, strict=False)]
    if rest := ranked[len(CARRIER_COLOURS) :]:
        sums = [sum(day) for day in zip(*(amounts[carrier] for carrier in rest), strict=True)]
        series.append((f"{len(rest)} others" if len(rest) > 1 else _label(rest[0]), sums, OTHERS))

    figure = Figure(figsize=(WIDTH_INCHES, 3.2), layout="constrained")
    axes, days = figure.subplots(), [day.day for day in month.days]
    above, below, bars = [0.0] * len(days), [0.0] * len(days), []
    for _, heights, colour in series:
        bases = [down if height < 0 else up for height, up, down in zip(heights, above, below, strict=True)]
        bars.append(axes.bar(days, heights, 0.78, bottom=bases, color=colour, linewidth=0)[0])
        above = [up + max(height, 0) for up, height in zip(above, heights, strict=True)]
        below = [down + min(height, 0) for down, height in zip(below, heights, strict=True)]
    axes.set_xticks(days, [f"{day.day}\n{'MTWTFSS'[day.weekday()]}" for day in month.days])
    axes.set(xlim=(0.4, len(days) + 0.6), ylim=(min(below) * 1.05, max(above) * 1.05))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=ROUND_STEPS))
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.grid(axis="y")
    figure.legend(bars[::-1], [name for name, _, _ in series[::-1]], loc="outside right upper", labelspacing=0.8)
    return figure


def _bridge(bridge: Table) -> Figure | None:
    """Changes are a few percent of the month, so the axis starts at what was first published."""
    measures = [name for name in ("Revenue", "Carrier cost") if any(bridge.column(name)[1:])]
    if not measures:
        return None
    steps = [*bridge.column("Step"), "Booked"]
    figure = Figure(figsize=(WIDTH_INCHES, 0.75 + 0.33 * len(steps)), layout="constrained")
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False, gridspec_kw={"wspace": 0.06})[0]
    for axes, measure in zip(panels, measures, strict=True):
        _waterfall(axes, bridge.column(measure))
        axes.set_title(measure, loc="left", fontsize=10, fontweight="bold")
    panels[0].set_yticks(range(len(steps)), steps, color=INK)
    panels[0].set_ylim(len(steps) - 0.4, -0.6)
    return figure


def _waterfall(axes: Axes, amounts: list[Decimal]) -> None:
    levels = [0.0, *accumulate(float(amount) for amount in amounts[1:])]

    def write(text: str, level: float, place: int, weight: str = "normal") -> None:
        axes.annotate(text, (level, place), xytext=(7, 0), textcoords="offset points", va="center", weight=weight)

    for place, amount in enumerate(amounts[1:], start=1):
        axes.barh(place, float(amount), 0.62, left=levels[place - 1], color=RISE if amount > 0 else FALL)
        write(money(amount, signed=True) if amount else "no change", max(levels[place - 1 : place + 1]), place)
    axes.vlines(levels, range(len(levels)), range(1, len(levels) + 1), color=MUTED, linewidth=0.6, zorder=0.9)
    for place, level, amount in ((0, 0.0, amounts[0]), (len(amounts), levels[-1], sum(amounts, Decimal(0)))):
        axes.plot(level, place, "o", color=INK, markersize=6)
        write(money(amount), level, place, "bold")
    span = max(levels) - min(levels)
    axes.set_xlim(min(levels) - 0.04 * span, max(levels) + 0.42 * span)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, place: "+" * int(value > 0) + _tick(value, place)))
    axes.grid(axis="x", alpha=0.6)


def _lateness(lateness: Table) -> Figure | None:
    if not any(lateness.column("Share late")):
        return None
    panel_count = 1 if len(lateness.rows) <= 14 else 2
    per_panel = -(-len(lateness.rows) // panel_count)
    figure = Figure(figsize=(WIDTH_INCHES, 0.8 + 0.25 * per_panel), layout="constrained")
    for number, axes in enumerate(figure.subplots(1, panel_count, squeeze=False)[0]):
        rows = lateness.rows[number * per_panel : (number + 1) * per_panel]
        places, ends, bars = range(len(rows)), [0.0] * len(rows), []
        for column, colour in enumerate(DELAY_COLOURS, start=2):
            shares = [row[column] / sum(row[1:-1]) for row in rows]
            bars.append(axes.barh(places, shares, 0.66, left=ends, color=colour, linewidth=0))
            ends = [end + share for end, share in zip(ends, shares, strict=True)]
        axes.bar_label(bars[-1], [f"{row[-1]:.1%}" for row in rows], padding=5)
        axes.set_yticks(places, [_label(row[0]) for row in rows], color=INK)
        axes.set(xlim=(0, lateness.rows[0][-1] * 1.14), ylim=(per_panel - 0.4, -0.6))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda share, place: f"{_tick(100 * share, place)}%"))
        axes.grid(axis="x")
    figure.legend(bars, list(DELAYS), loc="outside upper right", ncols=len(DELAYS))
    return figure


def _tick(value: float, _place: int | None) -> str:
    return f"{round(value, 4) + 0.0:,.15g}"


def _label(carrier: str, most: int = 24) -> str:
    text = printable(carrier).replace("\n", " ")
    return text if len(text) <= most else text[: most - 1] + "…"


def _svg(figure: Figure, name: str) -> Markup:
    """Matplotlib escapes the text. Inside HTML the drawing needs no prolog, namespace or style of its own."""
    buffer = io.StringIO()
    figure.savefig(
        buffer, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', buffer.getvalue())
    assert opening
    drawing = re.sub(r'<g id="[^"]*">', "<g>", buffer.getvalue()[opening.end() :])
    drawing = re.sub(r"<style.*?</style>", "", drawing, count=1, flags=re.DOTALL)
    return Markup(f'<svg {opening[1]} role="img" aria-labelledby="{name}-caption">{drawing}')
