"""A finding: what is wrong and what to do about it, in the words that `status`, alerts and Dagster share."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, get_args

from waybill.core.checks import declarations
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.core.wording import command, date_ranges, listed
from waybill.exporting import last_outcome
from waybill.questions import Question
from waybill.transform import standing, upgrade
from waybill.transform.checks import CheckResult
from waybill.warehouse import Warehouse

Level = Literal["unsafe", "block", "fail", "hold", "warn"]
"""The most urgent first."""
Words = tuple[object, ...]

MOST_DETAILS, MOST_CARRIERS, LONGEST_DETAIL = 5, 20, 600


class Step:
    """Advice, and the commands that follow it, each without the word `waybill`."""

    def __init__(self, advice: str, *commands: Words) -> None:
        self.advice, self.commands = advice, commands


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Level
    headline: str
    steps: Sequence[Step]
    details: Sequence[str] = ()
    next_words: Words = ()
    """What to type next, where that is not the first step's command."""

    def action(self, suffix: Words = ()) -> str:
        return command(*self.next_words or self.steps[0].commands[0], *suffix)

    def lines(self, suffix: Words = ()) -> list[str]:
        """`suffix` ends each command."""
        lines = [self.headline]
        for detail in self.details[:MOST_DETAILS]:
            lines.append(f"  {detail[:LONGEST_DETAIL]}{' ...' if len(detail) > LONGEST_DETAIL else ''}")
        if len(self.details) > MOST_DETAILS:
            lines.append(f"  and {len(self.details) - MOST_DETAILS:,} more")
        for step in self.steps:
            lines += [
                f"  {step.advice}",
                *(f"    {command(*words, *suffix)}" for words in step.commands[:MOST_DETAILS]),
            ]
        return lines


def by_urgency(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: get_args(Level).index(finding.level))


def of_error(topic: str, headline: str, error: str = "", level: Level = "fail") -> Finding:
    again = Step("Remove the cause. The next run finishes the job, with no backfill:", ("run",))
    return Finding(topic, level, headline, [again], [line for line in error.splitlines() if line.strip()])


def of_check(record: Warehouse, result: CheckResult) -> Finding:
    dates = f" on {date_ranges(result.dates)}" if result.dates else ""
    carriers = f" for {listed(result.carriers, MOST_CARRIERS)}" if result.carriers else ""
    effect = {"block": ", and blocks publication", "hold": ", and holds publication", "warn": ""}[result.severity]
    steps = _steps(result, file_names(record, result.delivery_ids))
    if result.severity == "hold":
        steps.append(Step("If the data is right, accept it:", ("accept", "--by", "WHO", "--reason", "WHY")))
    elif result.name in standing.lasting():
        accept = ("accept", "--check", result.name, "--by", "WHO", "--reason", "WHY")
        steps.append(Step("If it is to stay so, acknowledge it:", accept))
    headline = f"{result.name} failed{dates}{carriers}{effect}."
    return Finding(result.name, result.severity, headline, steps, _details(result))


def of_question(record: Warehouse, question: Question) -> Finding:
    steps = [Step(effect, ("answer", question.question_id, name)) for name, effect in question.effects.items()]
    withdraw = (("withdraw", name, "--reason", "WHY") for name in waiting_files(record, question))
    steps.append(Step("If a file is wrong, withdraw it:", *withdraw))
    next_words = ("answer", question.question_id, "ANSWER")
    return Finding("question", "hold", question.headline, steps, question.text.splitlines(), next_words)


def of_exports(home: Home, settings: Settings, wants: Callable[..., bool]) -> Iterator[Finding]:
    """An export that keeps failing is one finding, until it has worked again."""
    for name in settings.exports:
        outcome = last_outcome(home, name)
        if outcome.problem and wants("export", name, outcome.failing_since):
            has = f"Its readers are still on version {outcome.version}." if outcome.version else "Nothing is sent yet."
            headline = f"The export {name} has failed since {outcome.failing_since:%Y-%m-%d %H:%M} UTC. {has}"
            step = Step("Loads are not affected. Remove the cause, and the next run catches up:", ("run",))
            yield Finding("export", "warn", headline, [step], [outcome.problem])


def waiting_files(record: Warehouse, question: Question) -> list[str]:
    delivery_ids = record.column(
        "select delivery_id from raw.readings semi join control.doubts using (reading_id) "
        "where delivery_id in (select delivery_id from raw.deliveries where list_contains(?, path))",
        question.paths,
    )
    return file_names(record, delivery_ids)


def file_names(record: Warehouse, delivery_ids: Sequence[int]) -> list[str]:
    """What `withdraw` takes for each delivery: its path, or its id where a path has several."""
    return record.column(
        """
        select case when count(*) over (partition by path) = 1 then path else cast(delivery_id as varchar) end
        from raw.deliveries qualify list_contains(?::bigint[], delivery_id) order by path, delivery_id
        """,
        list(delivery_ids),
    )


def _details(result: CheckResult) -> list[str]:
    """Each once, and with its carriers where the check names several."""
    names_several = len(result.carriers) > 1
    carriers: dict[str, set[str]] = {}
    for failure in result.failures:
        names = carriers.setdefault(failure.detail, set())
        if names_several and failure.carrier_id and not failure.detail.startswith(failure.carrier_id):
            names.add(failure.carrier_id)
    return [f"{listed(sorted(names))}: {detail}" if names else detail for detail, names in carriers.items()]


def _steps(result: CheckResult, files: Sequence[str]) -> list[Step]:
    """The declared actions, less those that need a date where there is none, and a pause where it holds already."""
    values = {"check": result.name, "delivery_ids": ", ".join(map(str, result.delivery_ids))}
    if result.dates:
        values |= {"first_date": str(result.dates[0]), "last_date": str(result.dates[-1])}
    steps = []
    for action in declared.actions if (declared := declarations().get(result.name)) else ():
        words = shlex.split(action.command)
        if not (words[0] == "pause" and result.severity == "hold"):
            with suppress(KeyError):
                commands = (tuple(word.format(file=file, **values) for word in words) for file in files or ["FILE"])
                steps.append(Step(action.advice, *dict.fromkeys(commands)))
    if steps:
        return steps
    if result.name == upgrade.CHECK:
        return [Step("See what this release would restate:", ("diff",))]
    # A blocked candidate's rows are not published, so dbt would not find them there.
    look = ("diff",) if result.severity == "block" else ("dbt", "test", "--select", result.name)
    return [
        Step("See what the load would change:" if result.severity == "block" else "See what it finds:", look),
        Step("Mend the test or its model in project/, or withdraw a file that is wrong. Then:", ("run",)),
    ]
