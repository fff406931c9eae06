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
from support.books_oracle import voided_parcels
from support.oracle_contracts import Contracts
from support.oracle_parcels import Parcels, Position
from support.oracle_questions import answers, doubts
from support.oracle_rules import BLANK_MEMBER, Delivery, Fact, Line, Settings
from waybill.trials.synthetic.histories import (
    Answer,
    BackUp,
    CarrierRow,
    Claim,
    CloseMonth,
    CopyBack,
    CostRow,
    EventRow,
    Join,
    Night,
    Pause,
    Restore,
    Resume,
    SignOff,
    Withdraw,
)

DAY = timedelta(1)

PublishedFact = namedtuple("PublishedFact", [*Fact._fields, "restated_at"])


class _Change(NamedTuple):
    version: int
    sign: int
    fact: Fact
    cause: str
    frozen_until: date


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
        self._placed_under, self._placed = None, []
        self._now = self._latest_run = None
        self._counted = set()  # the deliveries that counted in the last run that was not held
        self._withdrawn_when_counted = set()
        self._written_when_counted = None
        self._published_at = None
        self._published_facts = {}  # each with what was delivered of it
        self._published_contracts = Contracts({})
        self._published_rows = set()
        self._published_events = []
        self._published_dim = {BLANK_MEMBER}
        self._restated_at = {}
        self._changes = []
        self._frozen_until = date.min
        self._frozen_positions = {}
        self._claimed, self._known_invoices = {}, set()
        self.signed = self._before_signing = None

    @property
    def settings(self):
        return Settings(**self.written)

    @property
    def waiting(self):
        return {doubt.delivery for doubt in self.doubts}

    def apply(self, step):
        self._now = step.now
        match step:
            case Pause():
                self.paused = True
                return
            case SignOff() | CloseMonth():
                if isinstance(step, SignOff) or self.signed != step.month:
                    self._sign_off(step.month)
                return
            case Claim():
                self._claimed = self.to_claim(step)
                self._known_invoices = {line.row.invoice_id for line in self._lines if isinstance(line.row, CostRow)}
                return
            case BackUp():
                self._backup = {name: copy(value) for name, value in vars(self).items()}
                return
            case CopyBack():
                vars(self).update(
                    self._backup, _inbox=self._inbox | self._backup["_inbox"], _writes=self._writes, _now=step.now
                )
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
            self._published_events = [line.row for line in self._live(EventRow)]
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

    def to_claim(self, step):
        """By carrier and id: the amount, its currency, and whether it is then written off."""
        disputes = self.parcels().disputes(rules.business_date(step.now, self.settings))
        return {
            key: (disputes[key][1], disputes[key][0].currency, place % 3 == 0)
            for place, key in enumerate(sorted(disputes))
        }

    def written_after(self, step):
        if isinstance(step, Join):
            return merged(self.written, {"carrier_aliases": {step.alias: step.carrier_id}})
        return reduce(merged, (self._answers(doubt)[name] for doubt, name in self.replies(step)), self.written)

    # Fresh computations, which take no notice of a pause.

    def facts(self):
        return set(self._facts())

    def contracts(self):
        files = defaultdict(list)
        for line in self._live(object):
            if not isinstance(line.row, EventRow | CarrierRow | CostRow):
                files[line.delivery].append(line.row)
        return Contracts(files)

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
        entries, calendar = defaultdict(lambda: (Decimal(0), Decimal(0))), self.contracts()
        for change in self._changes:
            fact = change.fact
            if not (period := calendar.period(max(fact.event_date, change.frozen_until + DAY))):
                continue
            entry = period.period, fact.event_date, fact.carrier_id, fact.event_date <= change.frozen_until
            revenue, cost = entries[entry]
            entries[entry] = revenue + change.sign * (fact.revenue or 0), cost + change.sign * (fact.carrier_cost or 0)
        return {entry: sums for entry, sums in entries.items() if any(sums)}

    def parcels(self):
        lines = [line.row for line in self._live(CostRow)]
        voided = voided_parcels(self._published_events, self.settings.rating.get("event"))
        return Parcels(self._published_facts, lines, voided, self._published_contracts, self.settings)

    def parcel_audit(self):
        return dict(self.parcels().audit(rules.business_date(self._now, self.settings)))

    def claims(self):
        today = rules.business_date(self._now, self.settings)
        return dict(self.parcels().claims(self._claimed, self._known_invoices, today))

    def accruals(self, last_day):
        """(opening, incurred, invoiced, variance, exchange, closing) by period and carrier, up to that day."""
        rows, before = {}, {}
        for period, positions in self._positions(last_day).items():
            for carrier_id in {*before, *positions}:
                old, new = before.get(carrier_id, Position()), positions.get(carrier_id, Position())
                incurred, invoiced, variance, change = (after - first for first, after in zip(old, new, strict=True))
                exchange = change - incurred + invoiced - variance
                rows[period, carrier_id] = old.closing, incurred, invoiced, variance, exchange, new.closing
            before = positions
        return rows

    def _sign_off(self, name):
        """To sign a period off again takes in what has come since."""
        if self.signed == name:
            earlier_end, self._frozen_positions = self._before_signing
            self._changes = [
                change._replace(frozen_until=min(change.frozen_until, earlier_end)) for change in self._changes
            ]
        else:
            self._before_signing = self._frozen_until, self._frozen_positions
        self.signed, self._frozen_until = name, self.contracts().period_named(name).end_date
        self._frozen_positions = self._positions(self._frozen_until)

    def _positions(self, last_day):
        calendar, parcels, positions = self.contracts(), self.parcels(), {}
        period = calendar.period(self.settings.start_date)
        while period and period.start_date <= last_day:
            positions[period.period] = parcels.positions(period.end_date)
            period = calendar.period(period.end_date + DAY)
        return positions | self._frozen_positions

    def _land(self, now):
        def natural(path):
            return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", path)]

        self._runs += 1
        for file, written in map(self._inbox.get, sorted(self._inbox, key=natural)):
            if file.feed not in ("events", "costs"):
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
        if self._placed_under != (basis := (self.written, set(self._withdrawn), list(self._deliveries))):
            kept = [line for line in self._lines if line.delivery not in self._withdrawn]
            self._placed_under, self._placed = basis, rules.placed(kept, self._deliveries, self.settings)
        waiting = self.waiting
        return [line for line in self._placed if isinstance(line.row, kind) and line.delivery not in waiting]

    def _stretches(self):
        return rules.stretches(self._live(EventRow), self.settings)

    def _facts(self):
        members, contracts, settings = self.dim_carrier(), self.contracts(), self.settings
        standing = (stretch for stretch in chain(*self._stretches().values()) if not stretch.row.is_void)
        return {rules.fact(stretch, members, contracts, settings): stretch.stated for stretch in standing}

    def _rows(self):
        return [stretch.row for stretch in chain(*self._stretches().values()) if not stretch.row.is_void]

    def _publish(self, now):
        facts, members, contracts = self._facts(), self.dim_carrier(), self.contracts()
        old, has_same_contracts = self._published_facts.keys(), contracts.files == self._published_contracts.files
        if facts.keys() == old and members == self._published_dim and has_same_contracts:
            self._published_facts, self._published_contracts = facts, contracts
            return
        stretches = self._stretches()
        for sign, changed in ((-1, old - facts.keys()), (1, facts.keys() - old)):
            for fact in changed:
                cause = self._cause(fact, stretches, members, contracts) if self.version else "new"
                self._changes.append(_Change(self.version + 1, sign, fact, cause, self._frozen_until))
                self._restated_at[fact] = None if cause == "new" else now
        self.version += 1
        self._published_facts, self._published_dim, self._published_at = facts, members, now
        self._published_contracts = contracts
        self._published_rows = set(map(rules.as_published, self._rows()))

    def _stretch_of(self, fact, stretches):
        """The nearest in time, if that is within the gap."""

        def distance(stretch):
            return min(abs(line.row.event_timestamp - fact.event_timestamp) for line in stretch.lines)

        own = stretches.get(self.settings.key(fact), ())
        return min(
            (each for each in own if distance(each) <= self.settings.gap(fact.event_type)), key=distance, default=None
        )

    def _cause(self, fact, stretches, members, contracts):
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
        new = None if stretch.row.is_void else rules.fact(stretch, members, contracts, self.settings)
        as_before = new and rules.fact(stretch, members, self._published_contracts, self.settings)
        if as_before != new and any(self._published_facts[one] == stretch.stated for one in old):
            return "reference_change"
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
