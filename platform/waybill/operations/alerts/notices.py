"""What is wrong and what the runbook says to do about it, in the words that alerts and `status` share."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Literal

from waybill.core.checks import declarations
from waybill.core.home import Home
from waybill.core.wording import command, counted, date_ranges, listed, printable
from waybill.operations.alerts.outbox import Alert
from waybill.transform.checks import CheckResult

Level = Literal["block", "fail", "hold", "warn"]
Words = tuple[object, ...]

MOST_DETAILS = 5
MOST_CARRIERS = 20
LONGEST_ERROR = 600

FILE_NAMES = """
    select
        delivery_id,
        case when count(*) over (partition by path) = 1 then path else cast(delivery_id as varchar) end
    from {deliveries}
"""
"""A query for what `withdraw` takes for each delivery: its path, or its id where a path has several."""

_URGENCY: tuple[Level, ...] = ("block", "fail", "hold", "warn")
_TITLES = {"block": "publication is blocked", "fail": "the load needs attention", "hold": "publication is held"}


@dataclass(frozen=True)
class Step:
    advice: str
    commands: tuple[Words, ...] = ()


@dataclass(frozen=True)
class Notice:
    topic: str
    level: Level
    headline: str
    details: Sequence[str]
    steps: Sequence[Step]

    @property
    def first_command(self) -> Words:
        return next(words for step in self.steps for words in step.commands)

    def lines(self, suffix: Words) -> list[str]:
        """`suffix` ends each command."""
        lines = [self.headline, *(f"  {detail}" for detail in self.details[:MOST_DETAILS])]
        if len(self.details) > MOST_DETAILS:
            lines.append(f"  and {len(self.details) - MOST_DETAILS:,} more")
        for step in self.steps:
            lines.append(f"  {step.advice}")
            lines += (f"    {command(*words, *suffix)}" for words in step.commands[:MOST_DETAILS])
        return lines


def by_urgency(notices: Sequence[Notice]) -> list[Notice]:
    return sorted(notices, key=lambda notice: _URGENCY.index(notice.level))


def compose(notices: Sequence[Notice], home: Home, version: int | None) -> Alert:
    """`version` is the published one, where that is known."""
    notices = by_urgency(notices)
    topics = listed(dict.fromkeys(notice.topic for notice in notices))
    state = _TITLES.get(notices[0].level)
    paragraphs = ["\n".join(notice.lines(("--home", home.root))) for notice in notices]
    if version is not None:
        paragraphs.append(f"Readers are on version {version}." if version else "Nothing is published yet.")
    title = f"Waybill: {state} ({topics})" if state else f"Waybill warns: {topics}"
    return Alert(title, printable("\n\n".join(paragraphs)))


def of_check(result: CheckResult, file_names: Mapping[int, str]) -> Notice:
    dates = f" on {date_ranges(result.dates)}" if result.dates else ""
    carriers = f" for {listed(result.carriers, MOST_CARRIERS)}" if result.carriers else ""
    effect = {"block": ", and blocks publication", "hold": ", and holds publication", "warn": ""}[result.severity]
    steps = _steps(result, [file_names[delivery_id] for delivery_id in result.delivery_ids])
    if result.severity == "hold":
        steps.append(Step("If the data is right, accept it:", (("accept", "--by", "WHO", "--reason", "WHY"),)))
    return Notice(
        result.name, result.severity, f"{result.name} failed{dates}{carriers}{effect}.", _details(result), steps
    )


def _details(result: CheckResult) -> list[str]:
    """Each once, and with its carriers where the check names several."""
    carriers: dict[str, set[str]] = {}
    for failure in result.failures:
        is_unnamed = len(result.carriers) > 1 and not failure.detail.startswith(failure.carrier_id or "")
        carriers.setdefault(failure.detail, set()).update([failure.carrier_id] if is_unnamed else [])
    return [f"{listed(sorted(names))}: {detail}" if names else detail for detail, names in carriers.items()]


def _steps(result: CheckResult, files: Sequence[str]) -> list[Step]:
    """The declared actions, less those that need a date where there is none."""
    values = {"check": result.name, "delivery_ids": ", ".join(map(str, result.delivery_ids))}
    if result.dates:
        values |= {"first_date": str(result.dates[0]), "last_date": str(result.dates[-1])}
    steps = []
    for action in declared.actions if (declared := declarations().get(result.name)) else ():
        words = shlex.split(action.command)
        if not (words[0] == "pause" and result.severity == "hold"):
            with suppress(KeyError):
                commands = (tuple(word.format(file=file, **values) for word in words) for file in files or ["FILE"])
                steps.append(Step(action.advice, tuple(dict.fromkeys(commands))))
    return steps or [
        Step("See what it finds in the published data:", (("dbt", "test", "--select", result.name),)),
        Step("Mend the test or its model, or withdraw a file that is wrong. Then:", (("run",),)),
    ]


def of_refusals(refusals: Sequence[tuple[int, str, str]], file_names: Mapping[int, str]) -> Notice:
    """Each refusal is a delivery's id, its path and the cause."""
    withdraw = tuple(("withdraw", file_names[delivery_id], "--reason", "refused") for delivery_id, *_ in refusals)
    return Notice(
        "refused file",
        "warn",
        f"{counted(len(refusals), 'file was', 'files were')} refused, and left out of the numbers.",
        [f"{path}: {cause}" for _, path, cause in refusals],
        [
            Step("Mend the settings or the file, then:", (("run",),)),
            Step("If it should never load, withdraw it:", withdraw),
        ],
    )


def of_breaks(breaks: Sequence[tuple[int, date, str, str]], adjective: str) -> Notice:
    """Each break is its id, date, carrier and description."""
    carriers = listed(sorted({carrier for _, _, carrier, _ in breaks}), MOST_CARRIERS)
    dates = date_ranges(day for _, day, _, _ in breaks)
    first_id, first_day, *_ = breaks[0]
    return Notice(
        "break",
        "warn",
        f"{counted(len(breaks), f'{adjective} break')} on {dates} for {carriers}.",
        [description for *_, description in breaks],
        [
            Step("See what made the day, and withdraw any file that is wrong:", (("explain", first_day),)),
            Step(
                "If the difference is to stand, the break's owner resolves it:",
                (("resolve", first_id, "--by", "WHO", "--reason", "WHY"),),
            ),
        ],
    )


def of_failed_run(error: str) -> Notice:
    shown = error if len(error) <= LONGEST_ERROR else f"{error[:LONGEST_ERROR]} ..."
    return Notice(
        "failed run",
        "fail",
        "The run failed.",
        [line for line in shown.splitlines() if line.strip()],
        [Step("Remove the cause. The next run finishes the job, with no backfill:", (("run",),))],
    )
