"""Draws a history's clocks and the order of its steps."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from random import Random
from typing import NamedTuple

from waybill.trials.synthetic.histories import contracts
from waybill.trials.synthetic.histories.calendar import Calendar, month_after
from waybill.trials.synthetic.histories.carrier_rows import ALIAS
from waybill.trials.synthetic.histories.inbox import Inbox
from waybill.trials.synthetic.histories.settings import draw_settings
from waybill.trials.synthetic.histories.steps import (
    Answer,
    Backfill,
    BackUp,
    Claim,
    CloseMonth,
    CopyBack,
    History,
    Join,
    Night,
    Pause,
    Rerun,
    Restore,
    Resume,
    SignOff,
    Step,
    Withdraw,
)

# A zone, the month in which the history starts, and a clock change (UTC) in the month after that.
_PLACES = (
    ("UTC", 1, None),
    ("UTC", 6, None),
    ("Asia/Kolkata", 4, None),
    ("Europe/Berlin", 2, datetime(2026, 3, 29, 1)),
    ("Europe/Berlin", 9, datetime(2026, 10, 25, 1)),
    ("America/New_York", 2, datetime(2026, 3, 8, 7)),
    ("Pacific/Auckland", 3, datetime(2026, 4, 4, 14)),
)
_LAST_CLOCK = datetime(2026, 11, 29)


def random_history(
    seed: int,
    steps: int | Sequence[type[Step]] = 12,
    operations: bool = True,
    asks: bool | None = None,
    priced: bool = False,
    fiscal: bool = False,
) -> History:
    """A history that starts with a night, crosses two month ends or more, and does not end paused.

    `steps` is their number, or their kinds in order.
    Without `operations` it has only nights, reruns and backfills. Unless it `asks`, which by default one with
    operations does, its settings leave no question to be raised. One that is `priced` also has tariffs, exchange rates
    and invoices, and one that is `fiscal` a calendar.
    """
    kinds = [object] * steps if isinstance(steps, int) else steps
    if len(kinds) < 2:
        raise ValueError("A history needs at least 2 steps to cross a month end.")
    random, asks = Random(seed), operations if asks is None else asks
    zone, month, clock_change = random.choice(_PLACES)
    holdback = timedelta(minutes=random.choice([0, 30, 60, 60, 180]))
    calendar = Calendar(zone, date(2026, month, 15), holdback, clock_change, fiscal)
    settings = draw_settings(random, calendar, asks) | (contracts.SETTINGS if priced else {})
    terms = contracts.Contracts(Random(f"contracts {seed}"), calendar) if priced else None
    inbox = Inbox(random, calendar, settings.get("id_reuse_days"), starts_calm=asks, contracts=terms)
    plot = _Plot(random, calendar, inbox, operations, is_joined="carrier_aliases" in settings)
    clocks = enumerate(_clocks(random, calendar, len(kinds)))
    return History(tuple(plot.step(now, kinds[index], len(kinds) - 1 - index) for index, now in clocks), settings)


def _clocks(random: Random, calendar: Calendar, steps: int) -> list[datetime]:
    """Short gaps around the length of the hold-back, and two leaps that each pass a month end."""
    second_month = month_after(calendar.start_date)
    leaps = {max(1, steps // 3): second_month, max(1, 2 * steps // 3): month_after(second_month)}
    gaps = [timedelta(), timedelta(seconds=1), calendar.holdback, timedelta(hours=5), timedelta(1), timedelta(1)]
    clocks = [calendar.midnight(second_month - timedelta(2)) + timedelta(hours=1)]
    for index in range(1, steps):
        now = clocks[-1] + random.choice(gaps)
        if index in leaps:
            now = max(now, calendar.midnight(leaps[index]) + timedelta(hours=random.choice([0, 1, 25, 97])))
        clocks.append(min(now, _LAST_CLOCK))
    return clocks


class _Books(NamedTuple):
    closed: str | None = None
    """The last period that is."""
    signed: str | None = None
    """The one that is signed off and not yet closed."""


class _Plot:
    """Picks each step among those that the home would accept at that point."""

    def __init__(self, random: Random, calendar: Calendar, inbox: Inbox, operations: bool, is_joined: bool) -> None:
        self._random = random
        self._calendar = calendar
        self._operations = operations
        self._inbox = inbox
        self._previous: Step | None = None
        self._steps_since_night = 0
        self._paused = False
        self._books = _Books()
        self._is_joined = is_joined
        self._may_claim = inbox.has_invoices
        self._nights = 0
        self._backup: tuple[int, bool, _Books, list[str]] | None = None

    def step(self, now: datetime, kind: type, steps_left: int) -> Step:
        options = {step: weight for step, weight in self._options(now, steps_left).items() if isinstance(step, kind)}
        step = self._random.choices(list(options), list(options.values()))[0]
        match step:
            case Night():
                step = Night(now, self._inbox.fill(now))
                self._nights += 1
            case Withdraw():
                self._inbox.withdrawn.append(step.path)
            case Restore():
                self._inbox.withdrawn.remove(step.path)
            case Pause() | Resume():
                self._paused = not self._paused
            case SignOff():
                self._books = self._books._replace(signed=step.month)
            case CloseMonth():
                self._books = _Books(closed=step.month)
            case Claim():
                self._may_claim = False
            case Join():
                self._is_joined = True
            case BackUp():
                self._backup = self._nights, self._paused, self._books, list(self._inbox.withdrawn)
            case CopyBack() if self._backup:
                nights, self._paused, self._books, self._inbox.withdrawn = self._backup
                self._inbox.lands_again(after_night=nights)
                self._backup = None
        self._previous = step
        self._steps_since_night = 0 if isinstance(step, Night) else self._steps_since_night + 1
        return step

    def _options(self, now: datetime, steps_left: int) -> dict[Step, int]:
        """Possible steps and their weights. A night gets its files once it is picked."""
        options: dict[Step, int] = {Night(now, ()): 30 + 40 * self._steps_since_night}
        if self._previous is None:
            return options
        if self._paused and not steps_left:
            return {Resume(now): 1}
        options[Rerun(now)] = 6
        options[self._backfill(now)] = 7
        if not self._operations:
            return options
        if self._nights > 1:
            answer = Answer(now, self._random.random() < 0.4, self._random.randrange(1000))
            options[answer] = 45 if isinstance(self._previous, Answer) else 110
        if self._may_claim and steps_left >= 2:
            options[Claim(now)] = 60
        if not self._is_joined:
            options[Join(now, *ALIAS)] = 6
        if not self._backup and not self._paused and steps_left >= 3:
            options[BackUp(now)] = 16
        if self._backup and self._backup[0] < self._nights:
            options[CopyBack(now)] = 45
        if paths := self._inbox.withdrawable():
            options[Withdraw(now, self._random.choice(paths))] = 32
        if paths := self._inbox.withdrawable_contracts():
            options[Withdraw(now, self._random.choice(paths))] = 64
        if self._inbox.withdrawn:
            options[Restore(now, self._random.choice(self._inbox.withdrawn))] = 14
        if self._paused and not isinstance(self._previous, Pause):
            options[Resume(now)] = 45
        if not self._paused and steps_left >= 2:
            options[Pause(now)] = 9
        if steps_left and (periods := self._closable_periods(now)):
            options[CloseMonth(now, period := self._random.choice(periods))] = 60
            if self._inbox.has_invoices:
                options[SignOff(now, period)] = 40
        return options

    def _backfill(self, now: datetime) -> Backfill:
        yesterday = self._calendar.day(now) - timedelta(1)
        last = max(self._calendar.start_date, yesterday - timedelta(self._random.choice([0, 0, 2, 20])))
        return Backfill(now, max(self._calendar.start_date, last - timedelta(self._random.choice([0, 3, 12]))), last)

    def _closable_periods(self, now: datetime) -> list[str]:
        """Any period that is known and has ended may be the first to close. After that they go in order."""
        ended = self._calendar.ended_periods(now)[: self._nights + 1]
        if self._books.signed:
            return [self._books.signed]
        return ended[ended.index(self._books.closed) + 1 :][:1] if self._books.closed else ended
