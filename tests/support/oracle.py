"""A plain-Python model of a home: what its tables must hold after each step of a history.

It shares no logic with the product, and computes everything again from all delivered rows.
A key is (shipment_id, event_type), and has a fact for each of its stretches that a void did not win.
"""

from collections import Counter, defaultdict, namedtuple
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from support import oracle_rules as rules
from support.oracle_rules import BLANK_MEMBER, Fact, Line
from waybill.trials.synthetic.histories import (
    CarrierRow,
    CloseMonth,
    EventRow,
    History,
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


class Oracle:
    def __init__(self, settings=None):
        """Takes only the settings of a History. Its steps are played with `apply`."""
        self.settings = settings or History()
        self.version = 0
        self.paused = False
        self._deliveries = []
        self._lines = []
        self._unusable = []
        self._withdrawn = set()
        self._latest_run = None
        self._settled = 0  # how many deliveries had landed by the last run that was not held
        self._withdrawn_when_settled = set()
        self._published_at = None
        self._published_facts = set()
        self._published_dim = {BLANK_MEMBER}
        self._restated_at = {}
        self._changes = []
        self._first_open_month = ""

    def apply(self, step):
        match step:
            case Pause():
                self.paused = True
                return
            case CloseMonth():
                self._first_open_month = f"{date.fromisoformat(step.month + '-01') + timedelta(31):%Y-%m}"
                return
            case Night():
                for file in sorted(step.files, key=lambda file: file.path):
                    self._land(file, step.now)
            case Withdraw():
                self._withdrawn.add(self._only_delivery(step.path))
            case Restore():
                self._withdrawn.remove(self._only_delivery(step.path))
            case Resume():
                self.paused = False
        self._latest_run = step.now
        if not self.paused:
            self._publish(step.now)
            self._settled, self._withdrawn_when_settled = len(self._deliveries), set(self._withdrawn)

    # Fresh computations, which take no notice of a pause.

    def facts(self):
        members = self.dim_carrier()
        return {rules.fact(line.row, members, self.settings) for line in self._winners() if not line.row.is_void}

    def dim_carrier(self):
        recorded = rules.recorded_members(self._live(CarrierRow), self._latest_run, self.settings)
        return rules.dimension(recorded, self._winners())

    def deliveries(self):
        """(path, status) in landing order."""
        return [
            (file.path, "withdrawn" if number in self._withdrawn else "loaded")
            for number, file in enumerate(self._deliveries)
        ]

    def quarantined(self):
        """(path, line) in both feeds. Withdrawing a delivery leaves its quarantined rows quarantined."""
        return {(line.path, line.number) for line in self._unusable}

    def fates(self):
        """How many event rows have each fate. Only a winner is `void`: a void row that lost is superseded."""
        winners = set(self._winners())
        fates = Counter("quarantined" for line in self._unusable if isinstance(line.row, EventRow))
        for line in self._lines:
            if not isinstance(line.row, EventRow):
                continue
            if line.delivery in self._withdrawn:
                fates["withdrawn"] += 1
            elif line in winners:
                fates["void" if line.row.is_void else "current"] += 1
            else:
                fates["superseded"] += 1
        return fates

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

    def _land(self, file, now):
        if file.path.startswith("carriers/"):
            rivals = [earlier for earlier in self._deliveries if earlier.path == file.path][-1:]
        else:
            rivals = [earlier for earlier in self._deliveries if earlier.source == file.source]
        if file.to_csv() in [rival.to_csv() for rival in rivals]:
            return
        priority = dict(self.settings.priorities).get(file.source, 0)
        is_newest_first = file.source in self.settings.newest_first_sources
        for number, row in enumerate(file.rows, start=2):
            row = rules.cleaned(row, self.settings)
            line = Line(len(self._deliveries), number, file.path, file.source, now, row, priority, is_newest_first)
            (self._unusable if rules.is_unusable(line, self.settings) else self._lines).append(line)
        self._deliveries.append(file)

    def _only_delivery(self, path):
        [number] = [number for number, file in enumerate(self._deliveries) if file.path == path]
        return number

    def _live(self, kind):
        return [line for line in self._lines if isinstance(line.row, kind) and line.delivery not in self._withdrawn]

    def _stretches(self):
        return rules.stretches(self._live(EventRow), self.settings)

    def _winners(self):
        return [rules.winner(stretch, self.settings) for own in self._stretches().values() for stretch in own]

    def _publish(self, now):
        facts, members = self.facts(), self.dim_carrier()
        if facts == self._published_facts and members == self._published_dim:
            return
        stretches = self._stretches()
        for sign, changed in ((-1, self._published_facts - facts), (1, facts - self._published_facts)):
            for fact in changed:
                cause = self._cause(fact, stretches[fact.key], members) if self.version else "new"
                period = max(f"{fact.event_date:%Y-%m}", self._first_open_month)
                self._changes.append(_Change(self.version + 1, sign, fact, cause, period))
                self._restated_at[fact] = None if cause == "new" else now
        self.version += 1
        self._published_facts, self._published_dim, self._published_at = facts, members, now

    def _stretch_of(self, fact, stretches):
        """The nearest in time, if that is within the gap."""

        def distance(stretch):
            return min(abs(line.row.event_timestamp - fact.event_timestamp) for line in stretch)

        near = [stretch for stretch in stretches if distance(stretch) <= rules.gap(fact.event_type, self.settings)]
        return min(near, key=distance, default=None)

    def _cause(self, fact, stretches, members):
        """All the facts that come or go in one stretch have one cause."""
        if not (stretch := self._stretch_of(fact, stretches)):
            return "withdrawal"
        winner = rules.winner(stretch, self.settings)
        old = [
            old for old in self._published_facts if old.key == fact.key and self._stretch_of(old, stretches) is stretch
        ]
        new = None if winner.row.is_void else rules.fact(winner.row, members, self.settings)
        if new and any(one != new == one._replace(carrier_start=new.carrier_start) for one in old):
            return "carrier_change"
        taken_out_or_put_back = self._withdrawn ^ self._withdrawn_when_settled
        is_disturbed = any(
            isinstance(line.row, EventRow) and line.key == fact.key
            for line in self._lines
            if line.delivery in taken_out_or_put_back and line.delivery < self._settled
        )
        earlier = [line for line in stretch if line.delivery < self._settled]
        if winner in earlier and (is_disturbed or earlier == stretch):
            return "withdrawal"
        if not new:
            return "void"
        if old or any(not line.row.is_void for line in earlier):
            return "correction"
        return "new" if new.event_date >= rules.business_date(self._published_at, self.settings) else "late"
