"""A plain-Python model of a home: what its tables must hold after each step of a history.

It shares no logic with the product, and computes everything again from all delivered rows.
A key is a shipment and an event type, with the carrier under `per_carrier`. It has a fact for each of its stretches
that a void did not win.
"""

import re
from collections import Counter, defaultdict, namedtuple
from copy import copy
from datetime import date, timedelta
from decimal import Decimal
from functools import reduce
from itertools import chain
from random import Random
from typing import NamedTuple

from support import oracle_rules as rules
from support.oracle_questions import answers, doubts
from support.oracle_rules import BLANK_MEMBER, Delivery, Fact, Line, Settings
from waybill.trials.synthetic.histories import (
    Answer,
    BackUp,
    CarrierRow,
    CloseMonth,
    CopyBack,
    EventRow,
    Join,
    Night,
    Pause,
    Restore,
    Resume,
    Withdraw,
)

PublishedFact = namedtuple("PublishedFact", [*Fact._fields, "restated_at"])


class _Change(NamedTuple):
    version: int
    sign: int
    fact: Fact
    cause: str
    period: str


def merged(settings, more):
    """Tables and lists are added to. A value that is written stays."""
    if isinstance(settings, dict):
        return settings | {key: merged(settings[key], each) if key in settings else each for key, each in more.items()}
    return settings + more if isinstance(settings, list) else settings


def _keys(*answers):
    """The settings that a question's answers write, without their values."""
    return frozenset(
        (key, _keys(value) if isinstance(value, dict) else None) for each in answers for key, value in each.items()
    )


class Oracle:
    def __init__(self, history):
        """Takes only its settings. Its steps are played with `apply`."""
        self.written = history.settings
        self.version = 0
        self.paused = False
        self.doubts = set()
        self._inbox, self._writes, self._runs, self._backup = {}, 0, 0, None
        self._deliveries = []
        self._lines = []
        self._unusable = []
        self._withdrawn = set()
        self._yet_to_arrive = set()  # withdrawn as they waited, so that to restore one is its arrival
        self._judged_under = None
        self._latest_run = None
        self._counted = set()  # the deliveries that counted in the last run that was not held
        self._withdrawn_when_counted = set()
        self._written_when_counted = None
        self._published_at = None
        self._published_facts = set()
        self._published_rows = set()
        self._published_dim = {BLANK_MEMBER}
        self._restated_at = {}
        self._changes = []
        self._first_open_month = ""

    @property
    def settings(self):
        return Settings(**self.written)

    @property
    def waiting(self):
        return {doubt.delivery for doubt in self.doubts}

    def apply(self, step):
        match step:
            case Pause():
                self.paused = True
                return
            case CloseMonth():
                self._first_open_month = f"{date.fromisoformat(step.month + '-01') + timedelta(31):%Y-%m}"
                return
            case BackUp():
                self._backup = {name: copy(value) for name, value in vars(self).items()}
                return
            case CopyBack():
                vars(self).update(self._backup, _inbox=self._inbox | self._backup["_inbox"], _writes=self._writes)
                self._land(step.now)
            case Night():
                self._inbox |= {file.path: (file, self._writes + place) for place, file in enumerate(step.files)}
                self._writes += len(step.files)
                self._land(step.now)
            case Withdraw():
                self._withdrawn.add(delivery := self._only_delivery(step.path))
                self._yet_to_arrive |= {delivery} & self.waiting
            case Restore():
                self._withdrawn.remove(self._only_delivery(step.path))
            case Resume():
                self.paused = False
            case Answer() | Join():
                self.written = self.written_after(step)
        self._latest_run = step.now
        self._judge()
        if not self.paused:
            self._publish(step.now)
            self._counted = self._live_deliveries()
            self._yet_to_arrive -= self._counted
            self._withdrawn_when_counted = self._withdrawn - self._yet_to_arrive
            self._written_when_counted = self.written

    def replies(self, step):
        """The doubts that the step answers, each with its answer's name. No two of them are of one question."""
        chance, questions = Random(step.seed), {}
        for doubt in sorted(self.doubts, key=lambda doubt: (doubt.kind, doubt.delivery.number, doubt.subjects)):
            is_between_sources = doubt.kind == "file_order" and doubt.subjects
            questions.setdefault("priority" if is_between_sources else _keys(*self._answers(doubt).values()), doubt)
        chosen = [doubt for doubt in questions.values() if chance.random() < 0.8] or list(questions.values())
        return [(doubt, chance.choice(list(self._answers(doubt)))) for doubt in chosen]

    def written_after(self, step):
        if isinstance(step, Join):
            return merged(self.written, {"carrier_aliases": {step.alias: step.carrier_id}})
        return reduce(merged, (self._answers(doubt)[name] for doubt, name in self.replies(step)), self.written)

    # Fresh computations, which take no notice of a pause.

    def facts(self):
        members, settings = self.dim_carrier(), self.settings
        return {rules.fact(row, members, settings) for row in self._rows()}

    def dim_carrier(self):
        recorded = rules.recorded_members(self._live(CarrierRow), self._latest_run, self.settings)
        return rules.dimension(recorded, self._rows())

    def deliveries(self):
        """(path, status) in landing order."""
        return [(delivery.file.path, self._status(delivery)) for delivery in self._deliveries]

    def questions(self):
        """(kind, path) for each file that an open question names."""
        return {(doubt.kind, doubt.delivery.file.path) for doubt in self.doubts}

    def quarantined(self):
        """(path, line) in both feeds. Withdrawing a delivery leaves its quarantined rows quarantined."""
        return {(line.delivery.file.path, line.number) for line in self._unusable}

    def fates(self):
        """A multiset of (path, line, fate) of the event rows. A void row that lost is superseded, and not `void`."""
        fates = {(line.delivery, line.number): "quarantined" for line in self._unusable}
        for line in self._lines:
            status = self._status(line.delivery)
            fates[line.delivery, line.number] = "superseded" if status == "loaded" else status
        for stretch in chain(*self._stretches().values()):
            fates[stretch.winner.delivery, stretch.winner.number] = "void" if stretch.row.is_void else "current"
        return Counter((of.file.path, line, fate) for (of, line), fate in fates.items() if of.file.feed == "events")

    # What readers see.

    def published_facts(self):
        return Counter(PublishedFact(*fact, self._restated_at[fact]) for fact in self._published_facts)

    def published_dim(self):
        return set(self._published_dim)

    def changes(self, version):
        """A multiset of (sign, key, event_date, carrier_id, cause)."""
        return Counter(
            (change.sign, change.fact.key, change.fact.event_date, change.fact.carrier_id, change.cause)
            for change in self._changes
            if change.version == version
        )

    def ledger(self):
        """(revenue, carrier_cost) by (period, event_date, carrier_id, is_adjustment).

        NULL money counts as 0, and an entry whose two sums are both 0 is left out.
        """
        entries = defaultdict(lambda: (Decimal(0), Decimal(0)))
        for change in self._changes:
            fact = change.fact
            entry = change.period, fact.event_date, fact.carrier_id, change.period != f"{fact.event_date:%Y-%m}"
            revenue, cost = entries[entry]
            entries[entry] = revenue + change.sign * (fact.revenue or 0), cost + change.sign * (fact.carrier_cost or 0)
        return {entry: sums for entry, sums in entries.items() if any(sums)}

    def _land(self, now):
        def natural(path):
            return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", path)]

        self._runs += 1
        for file, written in map(self._inbox.get, sorted(self._inbox, key=natural)):
            if file.feed == "carriers":
                rivals = [earlier for earlier in self._deliveries if earlier.file.path == file.path][-1:]
            else:
                rivals = [earlier for earlier in self._deliveries if earlier.file.source == file.source]
            if any(rival.file.rows == file.rows and rival.file.to_csv() == file.to_csv() for rival in rivals):
                continue
            self._deliveries.append(
                delivery := Delivery(len(self._deliveries), file, self._runs, now, written, self._published_at)
            )
            for number, row in enumerate(file.rows, start=2):
                line = Line(delivery, number, rules.cleaned(row))
                (self._unusable if rules.is_unusable(line, self.settings) else self._lines).append(line)

    def _judge(self):
        """Files that wait are left out, until a setting or a withdrawal changes."""
        if self._judged_under != (self.written, self._withdrawn):
            self._judged_under, self.doubts = (self.written, set(self._withdrawn)), set()
        while on_trial := self._live_deliveries() - self._counted:
            if not (
                found := doubts(list(chain(*self._stretches().values())), on_trial, self._published_rows, self.settings)
            ):
                break
            self.doubts |= found

    def _answers(self, doubt):
        rows = (line.row for line in self._lines if line.delivery not in self._withdrawn)
        priced = {row.event_type for row in rows if isinstance(row, EventRow) and (row.revenue or row.carrier_cost)}
        return answers(doubt, self.doubts, priced)

    def _status(self, delivery):
        return "withdrawn" if delivery in self._withdrawn else "waiting" if delivery in self.waiting else "loaded"

    def _only_delivery(self, path):
        [delivery] = [delivery for delivery in self._deliveries if delivery.file.path == path]
        return delivery

    def _live_deliveries(self):
        return set(self._deliveries) - self._withdrawn - self.waiting

    def _live(self, kind):
        """A file that waits has its say in how a carrier is spelled."""
        kept = [line for line in self._lines if line.delivery not in self._withdrawn]
        lines, waiting = rules.placed(kept, self._deliveries, self.settings), self.waiting
        return [line for line in lines if isinstance(line.row, kind) and line.delivery not in waiting]

    def _stretches(self):
        return rules.stretches(self._live(EventRow), self.settings)

    def _rows(self):
        return [stretch.row for stretch in chain(*self._stretches().values()) if not stretch.row.is_void]

    def _publish(self, now):
        facts, members = self.facts(), self.dim_carrier()
        if facts == self._published_facts and members == self._published_dim:
            return
        stretches = self._stretches()
        for sign, changed in ((-1, self._published_facts - facts), (1, facts - self._published_facts)):
            for fact in changed:
                cause = self._cause(fact, stretches, members) if self.version else "new"
                period = max(f"{fact.event_date:%Y-%m}", self._first_open_month)
                self._changes.append(_Change(self.version + 1, sign, fact, cause, period))
                self._restated_at[fact] = None if cause == "new" else now
        self.version += 1
        self._published_facts, self._published_dim, self._published_at = facts, members, now
        self._published_rows = set(map(rules.as_published, self._rows()))

    def _stretch_of(self, fact, stretches):
        """The nearest in time, if that is within the gap."""

        def distance(stretch):
            return min(abs(line.row.event_timestamp - fact.event_timestamp) for line in stretch.lines)

        own = stretches.get(self.settings.key(fact), ())
        return min(
            (each for each in own if distance(each) <= self.settings.gap(fact.event_type)), key=distance, default=None
        )

    def _cause(self, fact, stretches, members):
        """All the facts that come or go in one stretch have one cause."""
        taken_out_or_put_back = (self._counted & self._withdrawn) | (self._withdrawn_when_counted - self._withdrawn)
        is_disturbed = any(
            isinstance(line.row, EventRow) and (line.row.shipment_id, line.row.event_type) == fact.key
            for line in self._lines
            if line.delivery in taken_out_or_put_back
        )
        without_news = "withdrawal" if is_disturbed else "rebuild"
        if not (stretch := self._stretch_of(fact, stretches)):
            return without_news
        old = [
            old for old in self._published_facts if old.key == fact.key and self._stretch_of(old, stretches) is stretch
        ]
        new = None if stretch.row.is_void else rules.fact(stretch.row, members, self.settings)
        if new and any(one != new == one._replace(carrier_start=new.carrier_start) for one in old):
            return "carrier_change"
        known = self._counted | self._withdrawn_when_counted
        earlier = [line for line in stretch.all_lines if line.delivery in known]
        is_only_news = earlier != stretch.all_lines and not is_disturbed and self.written == self._written_when_counted
        if not is_only_news and all(line in earlier for line in stretch.givers):
            return without_news
        if not new:
            return "void"
        if old or any(not line.row.is_void for line in earlier):
            return "correction"
        after = stretch.winner.delivery.after
        return "late" if after and new.event_date < rules.business_date(after, self.settings) else "new"
