"""Parcels with their bills in any currency: `parcels`, `parcel_audit` and the accrual, in plain Python."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from fractions import Fraction
from typing import NamedTuple

from support import books_oracle
from support.oracle_contracts import HOME, rounded

_STAGES = ("picked_up", "in_transit", "delivered")


class Position(NamedTuple):
    """A carrier's sums from the beginning to the end of a period."""

    incurred: Fraction = 0
    invoiced: Fraction = 0
    variance: Fraction = 0
    closing: Fraction = 0


def _total(amounts):
    stated = [amount for amount in amounts if amount is not None]
    return sum(stated) if stated else None


@dataclass
class Parcel:
    carrier_id: str | None
    shipment_id: str
    facts: list = field(default_factory=list)
    """In order of time. Lines whose parcel is unknown have none."""
    lines: list = field(default_factory=list)
    """Each is its row and its money."""
    unconverted: list = field(default_factory=list)
    """The lines that lack a rate. They are in no sum, and nor is such a cost."""

    fees: list = field(default_factory=list)
    was_voided: bool = False

    @property
    def costed(self):
        return [fact for fact in self.facts if fact.carrier_cost is not None]

    @property
    def day(self):
        return ([fact for fact in self.facts if fact.cost.amount is not None] or self.facts)[-1].event_date

    @property
    def lacks_a_rate(self):
        return bool(self.unconverted) or any(fact.cost.amount and fact.carrier_cost is None for fact in self.facts)

    @property
    def currency(self):
        """The one that it is audited in."""
        used = {fact.cost.currency for fact in self.costed if fact.cost.amount} | {
            money.currency for _, money in self.lines
        }
        return used.pop() if len(used) == 1 else HOME

    @property
    def invoiced(self):
        return _total(money.booked for _, money in self.lines)

    @property
    def billed(self):
        return None if self.unconverted else self.invoiced

    def as_audited(self, money):
        return money.booked if self.currency == HOME else money.amount

    @property
    def in_one_currency(self):
        costs = [(datetime.combine(fact.event_date, time()), self.as_audited(fact.cost)) for fact in self.costed]
        lines = [
            books_oracle.Line(None, row.event_date, self.as_audited(money), code=(row.charge_code, *money[:2]))
            for row, money in self.lines
        ]
        return books_oracle.Parcel(
            self.shipment_id, self.carrier_id, costs, lines, self.was_voided, lambda line: line.code
        )

    @property
    def bills_rate(self):
        """Of its charges together, or else of its credits."""
        lines = [money for _, money in self.lines if money.amount > 0] or [money for _, money in self.lines]
        return Fraction(sum(money.booked for money in lines)) / Fraction(sum(map(self.as_audited, lines)))


class Parcels:
    def __init__(self, facts, lines, voided, contracts, settings):
        """`voided` has the carrier and id of each parcel whose cost was."""
        self._contracts, self._settings, own = contracts, settings, defaultdict(list)
        for fact in sorted(facts, key=lambda fact: (fact.event_timestamp, _STAGES.index(fact.event_type))):
            parcels = own[fact.carrier_id, fact.shipment_id]
            if not parcels or fact.event_timestamp - parcels[-1].facts[-1].event_timestamp > settings.parcel_life:
                parcels.append(Parcel(fact.carrier_id, fact.shipment_id))
            parcels[-1].facts.append(fact)
        ids = {(carrier_id, books_oracle.loosely(shipment_id)): shipment_id for carrier_id, shipment_id in own}
        for row in (row for row in lines if row.charge_code != "VAT"):
            key = row.carrier_id, ids.get((row.carrier_id, books_oracle.loosely(row.shipment_id)), row.shipment_id)
            parcels = own.setdefault(key, [Parcel(*key)])
            nearest = min(parcels, key=lambda each: each.facts and (abs(each.day - row.event_date), each.day))
            money = contracts.money(row.amount, row.currency, row.event_date)
            nearest.was_voided = (row.carrier_id, books_oracle.loosely(row.shipment_id)) in voided
            if row.charge_code in settings.reconciliation.get("fee_codes", ()):
                nearest.fees.append((row, money))
            else:
                (nearest.unconverted if money.booked is None else nearest.lines).append((row, money))
        self.all = [parcel for parcels in own.values() for parcel in parcels]

    def table(self):
        """The rows of `parcels`, from carrier_id to margin."""
        for parcel in (each for each in self.all if each.facts):
            first = parcel.facts[0].event_timestamp
            arrived = max(
                (fact.event_timestamp for fact in parcel.facts if fact.event_type == "delivered"), default=None
            )
            hours = arrived and (arrived - first) / timedelta(hours=1)
            revenue = _total(fact.revenue for fact in parcel.facts)
            cost, billed = _total(fact.carrier_cost for fact in parcel.facts), parcel.billed
            spent = cost if billed is None else billed
            margin = None if None in (revenue, spent) else revenue - spent
            status = parcel.facts[-1].event_type
            yield parcel.carrier_id, parcel.shipment_id, status, first, arrived, hours, revenue, cost, billed, margin

    def positions(self, end):
        """By carrier. What is still accrued in another currency is valued at the last rate up to the end."""
        sums, accrued = defaultdict(Counter), Counter()
        for parcel in self.all:
            own, costed = sums[parcel.carrier_id], [fact for fact in parcel.costed if fact.event_date <= end]
            own["incurred"] += sum(Fraction(fact.carrier_cost) for fact in costed)
            fees = (money for row, money in parcel.fees if (parcel.day if parcel.facts else row.event_date) <= end)
            own.update(dict.fromkeys(("invoiced", "variance"), sum(Fraction(money.booked or 0) for money in fees)))
            unsettled = 1
            if not parcel.facts:
                billed = sum(Fraction(money.booked) for row, money in parcel.lines if row.event_date <= end)
                own.update(invoiced=billed, variance=billed)
            elif parcel.lines and parcel.day <= end:
                audited = parcel.in_one_currency
                settled = Fraction((audited.expected or 0) - audited.accrued)
                unsettled = audited.expected and Fraction(audited.accrued) / Fraction(audited.expected)
                billed = Fraction(parcel.invoiced)
                excess = (Fraction(sum(line.amount for line in audited.lines)) - settled) * parcel.bills_rate
                own.update(invoiced=billed, variance=billed if audited.expected is None else excess)
            for fact in costed:
                accrued[parcel.carrier_id, fact.cost.currency] += unsettled * Fraction(fact.cost.amount)
        for (carrier_id, currency), amount in accrued.items():
            sums[carrier_id]["closing"] += amount * self._contracts.rate(currency, end, oldest=timedelta.max)
        return {carrier_id: Position(**own) for carrier_id, own in sums.items()}

    def disputes(self, today):
        """Those that can be claimed, by carrier and id: the parcel, and the difference in its own currency."""
        parcels = {(each.carrier_id, each.shipment_id): each for each in self.all if each.lines}
        found = {}
        for (*key, status), _ in self.audit(today):
            if status in ("over_billed", "duplicate", "voided", "not_shipped"):
                audited = (parcel := parcels[tuple(key)]).in_one_currency
                found[tuple(key)] = (
                    parcel,
                    audited.dispute[3] if audited.dispute else sum(line.amount for line in audited.lines),
                )
        return found

    def claims(self, claimed, known_invoices, today):
        """(carrier_id, shipment_id, status), then claimed and credited. `claimed` is as `Oracle.to_claim` gave it."""
        disputes = self.disputes(today)
        for key, (amount, currency, is_written_off) in claimed.items():
            parcels = [
                each
                for each in self.all
                if (each.carrier_id, books_oracle.loosely(each.shipment_id)) == (key[0], books_oracle.loosely(key[1]))
            ]
            later = [
                money
                for each in parcels
                for row, money in each.lines + each.unconverted
                if row.invoice_id not in known_invoices
            ]
            credits = [-money.amount for money in later if money.amount < 0 and money.currency == currency]
            spelled = [key, *((each.carrier_id, each.shipment_id) for each in parcels)]
            disputed = next((disputes[each][1] for each in spelled if each in disputes), None)
            is_over = disputed is None and not any(each.lacks_a_rate for each in parcels)
            left = disputed or (0 if is_over else amount - sum(credits))
            credited = min(amount, max(sum(credits), amount - left if len(later) > len(credits) else 0))
            is_credited = amount - credited <= books_oracle.PARCEL_TOLERANCE or (later and is_over)
            status = "credited" if is_credited else "written_off" if is_written_off or is_over else "claimed"
            yield (*key, status), (amount, credited)

    def audit(self, today):
        """(carrier_id, shipment_id, status), then what is billed, and if audited expected, difference and its parts."""
        for parcel in (each for each in self.all if each.lines or each.unconverted):
            audited, key = parcel.in_one_currency, (parcel.carrier_id, parcel.shipment_id)
            if audited.expected is None or parcel.lacks_a_rate:
                yield (*key, self._status_without_a_cost(parcel, today)), (parcel.billed,)
                continue
            difference = rounded(
                Fraction(sum(line.amount for line in audited.lines) - audited.expected) * parcel.bills_rate
            )
            is_short = difference < -books_oracle.PARCEL_TOLERANCE
            status = audited.dispute[0] if audited.dispute else "under_billed" if is_short else "correct"
            by_weight, by_both = self._steps(parcel)
            parts = difference - by_both, by_both - by_weight, by_weight
            yield (*key, status), (parcel.billed, parcel.billed - difference, difference, *parts)

    @staticmethod
    def _status_without_a_cost(parcel, today):
        audited = parcel.in_one_currency
        if parcel.lacks_a_rate or parcel.billed <= books_oracle.PARCEL_TOLERANCE:
            return "unaudited"
        if parcel.facts or parcel.was_voided:
            return audited.dispute[0] if audited.dispute else "unaudited"
        return books_oracle.without_a_parcel(audited.lines, today)

    def _steps(self, parcel):
        """What the tariff asks beyond our own price at the billed weight, and at the billed zone too."""
        fact, charges = parcel.costed[-1], [row for row, _ in parcel.lines if row.amount > 0]
        weight = max((row.billed_kg for row in charges if row.billed_kg is not None), default=None)
        zone = max((row.billed_zone for row in charges if row.billed_zone), default=fact.zone)
        weighed = fact._replace(weight_kg=weight, volume_cm3=None) if (weight or 0) > 0 else fact
        ours, *steps = (
            self._contracts.price(row, fact.event_date) for row in (fact, weighed, weighed._replace(zone=zone))
        )
        if not ours.amount:
            return 0, 0
        rate = (
            parcel.bills_rate
            if ours.currency == parcel.currency
            else self._contracts.rate(ours.currency, fact.event_date)
        )
        by_weight, by_both = (
            step.amount and rounded(Fraction(step.amount - ours.amount) * (rate or 0)) for step in steps
        )
        return by_weight or 0, (by_weight or 0) if by_both is None else by_both
