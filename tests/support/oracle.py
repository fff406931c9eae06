"""A plain-Python model of a home: what its tables must hold after each step of a history.

It shares no logic with the product, and computes everything again from all delivered rows.
A key is (shipment_id, event_type).
"""

from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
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


class PublishedFact(NamedTuple):
    event_timestamp: datetime
    event_date: date
    carrier_id: str | None
    carrier_start: datetime
    hub_id: str | None
    revenue: Decimal | None
    carrier_cost: Decimal | None
    restated_at: datetime | None


class _Change(NamedTuple):
    version: int
    sign: int
    key: tuple[str, str]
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
        self._published_at = None
        self._published_facts = {}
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
            self._settled = len(self._deliveries)

    # Fresh computations, which take no notice of a pause.

    def facts(self):
        members = self.dim_carrier()
        return {
            key: rules.fact(line.row, members, self.settings)
            for key, line in self._winners().items()
            if not line.row.is_void
        }

    def dim_carrier(self):
        recorded = rules.recorded_members(self._live(CarrierRow), self._latest_run, self.settings)
        return rules.dimension(recorded, self._winners().values())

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
        winners = set(self._winners().values())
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
        return {key: PublishedFact(*fact, self._restated_at[key]) for key, fact in self._published_facts.items()}

    def published_dim(self):
        return set(self._published_dim)

    def changes(self, version):
        """A multiset of (sign, key, event_date, carrier_id, cause)."""
        return Counter(
            (change.sign, change.key, change.fact.event_date, change.fact.carrier_id, change.cause)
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
        for number, row in enumerate(file.rows, start=2):
            line = Line(len(self._deliveries), number, file.path, file.source, now, rules.cleaned(row))
            (self._unusable if rules.is_unusable(line, self.settings) else self._lines).append(line)
        self._deliveries.append(file)

    def _only_delivery(self, path):
        [number] = [number for number, file in enumerate(self._deliveries) if file.path == path]
        return number

    def _live(self, kind):
        return [line for line in self._lines if isinstance(line.row, kind) and line.delivery not in self._withdrawn]

    def _winners(self):
        return rules.winners(self._live(EventRow), self.settings)

    def _publish(self, now):
        facts, members = self.facts(), self.dim_carrier()
        if facts == self._published_facts and members == self._published_dim:
            return
        winners = self._winners()
        known = {line.key for line in self._live(EventRow) if line.delivery < self._settled and not line.row.is_void}
        for key in facts.keys() | self._published_facts.keys():
            old, new = self._published_facts.get(key), facts.get(key)
            if old == new:
                continue
            cause = self._cause(old, new, winners.get(key), key in known)
            self._restated_at[key] = None if cause == "new" else now
            for sign, fact in ((-1, old), (1, new)):
                if fact:
                    period = max(f"{fact.event_date:%Y-%m}", self._first_open_month)
                    self._changes.append(_Change(self.version + 1, sign, key, fact, cause, period))
        self.version += 1
        self._published_facts, self._published_dim, self._published_at = facts, members, now

    def _cause(self, old, new, winner, known_before):
        if self.version == 0:
            return "new"
        if old and new and old._replace(carrier_start=new.carrier_start) == new:
            return "carrier_change"
        if winner is None or winner.delivery < self._settled:
            return "withdrawal"
        if winner.row.is_void:
            return "void"
        if old or known_before:
            return "correction"
        return "new" if new.event_date >= rules.business_date(self._published_at, self.settings) else "late"
