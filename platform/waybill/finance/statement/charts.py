"""The shapes of the statement's charts, in percent of their box.

The page draws them with its own text, so they fit a phone or a sheet of paper without shrinking their labels.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate

from waybill.finance.calendar import Period
from waybill.finance.statement.table import Table

NAMED_CARRIERS = 8
SCORECARDS = 12


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low or 1), 2)

    def span(self, one: float, other: float) -> tuple[float, float]:
        """Start and length."""
        return self.at(min(one, other)), round(abs(self.at(one) - self.at(other)), 2)

    @property
    def ticks(self) -> list[float]:
        least = (self.high - self.low) / 6
        step = next(size for each in (1, 2, 5, 10) if (size := each * 10 ** math.floor(math.log10(least))) >= least)
        return [number * step for number in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


@dataclass(frozen=True)
class Daily:
    legend: list[str]
    bars: list[tuple[int, int, float, float]]
    """The place in the legend, the day's place in the period, and the start and length from the top."""
    ticks: list[tuple[float, str]]


def daily(period: Period, ledger: Table, measure: str) -> Daily | None:
    amounts: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(period.days))
    for day, carrier, amount in zip(*map(ledger.column, ("Date", "Carrier", measure)), strict=True):
        if day >= period.first_day and amount:
            amounts[carrier][(day - period.first_day).days] += float(amount)
    if not amounts:
        return None
    legend = sorted(amounts, key=lambda carrier: (-sum(amounts[carrier]), carrier))
    series = [amounts[carrier] for carrier in legend]
    if len(legend) > NAMED_CARRIERS + 1:
        series[NAMED_CARRIERS:] = [[sum(day) for day in zip(*series[NAMED_CARRIERS:], strict=True)]]
        legend[NAMED_CARRIERS:] = [f"{len(legend) - NAMED_CARRIERS} others"]

    # Amounts are negated, since a page measures from the top.
    ends: dict[tuple[int, bool], float] = defaultdict(float)
    stacked = []
    for place, heights in enumerate(series):
        for day, height in enumerate(heights):
            if height:
                stacked.append((place, day, start := ends[day, height > 0], start - height))
                ends[day, height > 0] = start - height
    scale = Scale(min(0, *ends.values()) * 1.04, max(0, *ends.values()) * 1.04)
    return Daily(
        legend,
        [(place, day, *scale.span(start, end)) for place, day, start, end in stacked],
        [(scale.at(tick), f"{round(-tick, 4) + 0.0:,.15g}") for tick in scale.ticks],
    )


def waterfall(bridge: Table, measure: str) -> list[tuple[str, Decimal, float, float]]:
    """Each step's name, amount, start and length. Changes are a few percent of a period, so the first is left out."""
    steps = list(zip(bridge.column("Step"), bridge.column(measure), strict=True))[1:]
    levels = [0.0, *accumulate(float(amount) for _, amount in steps)]
    scale = Scale(min(levels), max(levels))
    spans = [(*step, *scale.span(*levels[place : place + 2])) for place, step in enumerate(steps)]
    return spans if any(levels) else []


def lateness(table: Table) -> list[tuple[str, float, list[float]]]:
    """Each carrier that was ever late, with its share and the length of each delay's part."""
    scale = Scale(0, max(table.column("Share late"), default=0))
    return [
        (carrier, share, [scale.at(count / (on_time + sum(late))) for count in late])
        for carrier, on_time, *late, share in table.rows
        if share
    ]


def scorecards(cards: Table, trend: Table) -> list[list[tuple[str, float, float]]]:
    """For each of the largest carriers: each period's name, and the heights of what was overcharged and recovered."""
    periods = list(dict.fromkeys(row[0] for row in trend.rows))
    amounts = {(period, carrier): (float(over), float(back)) for period, carrier, *_, over, back in trend.rows}
    charts = []
    for carrier in cards.column("Carrier")[:SCORECARDS]:
        own = {period: amounts.get((period, carrier), (0.0, 0.0)) for period in periods}
        scale = Scale(0, max(0.0, *map(max, own.values())))
        charts.append([(name, scale.at(over), scale.at(max(back, 0))) for name, (over, back) in own.items()])
    return charts
