"""Disputes and accruals worked out parcel by parcel in plain Python, from all facts and cost files each time."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

PARCEL_TOLERANCE, TOLERANCE, LAG = Decimal("0.05"), 1, timedelta(45)


class Line(NamedTuple):
    carrier: str | None
    day: date
    amount: Decimal
    invoice: str | None = None
    shipment: str | None = None
    code: str | None = None


@dataclass
class Parcel:
    shipment: str
    carrier: str | None
    facts: list = field(default_factory=list)
    lines: list = field(default_factory=list)

    @property
    def costs(self):
        return [(at.date(), cost) for at, cost in self.facts if cost is not None]

    @property
    def day(self):
        return self.costs[-1][0] if self.costs else self.facts[-1][0].date()

    @property
    def expected(self):
        return sum(cost for _, cost in self.costs) if self.costs else None

    @property
    def accrued(self):
        expected, charges, credits = self.expected or 0, *charges_and_credits(self.lines)
        if expected < 0:
            return expected - credits if not charges and credits > expected / 2 else 0
        return expected - charges if charges < Decimal(expected) / 2 else 0

    @property
    def dispute(self):
        billed = sum(line.amount for line in self.lines)
        invoices = Counter(key[1:] for key in {(line.invoice, line.code, line.amount) for line in self.lines})
        twice = sum(amount * (count - 1) for (_, amount), count in invoices.items() if amount > 0)
        twice += charges_and_credits(self.lines)[1]
        excess = twice if self.expected is None else billed - self.expected
        if excess > PARCEL_TOLERANCE and not self.accrued:
            return "duplicate" if twice > PARCEL_TOLERANCE else "over_billed", self.expected, billed, excess
        return None


def charges_and_credits(lines):
    return sum(max(line.amount, 0) for line in lines), sum(min(line.amount, 0) for line in lines)


def lines_that_count(files):
    groups = {}
    for file in files:
        sent = defaultdict(list)
        for line in file:
            sent[line.invoice, line.carrier, line.day, line.shipment].append(line)
        groups |= sent
    return [line for group in groups.values() for line in group]


class Audit:
    """`facts` are (shipment, carrier, time, cost), and `files` the cost files that are not withdrawn, in order."""

    def __init__(self, facts, files, today, reuse_days, fee_codes):
        self.today, self.fee_codes, self.parcels = today, fee_codes, []
        latest = {}
        for shipment, carrier, at, cost in sorted(facts, key=lambda fact: fact[2]):
            parcel = latest.get((shipment, carrier))
            if not parcel or at - parcel.facts[-1][0] > timedelta(reuse_days):
                self.parcels.append(parcel := Parcel(shipment, carrier))
                latest[shipment, carrier] = parcel
            parcel.facts.append((at, cost))
        self.loose = defaultdict(list)
        for line in lines_that_count(files):
            fits = [each for each in self.parcels if each.shipment == line.shipment]
            fits = [each for each in fits if line.carrier in (None, each.carrier)]
            if len(fits) == 1 or (fits and line.carrier):
                min(fits, key=lambda each: (abs(each.day - line.day), each.day)).lines.append(line)
            else:
                self.loose[line.carrier, line.shipment].append(line)

    def disputes(self):
        """(carrier, shipment, date, kind, expected, billed, difference, invoices)"""
        found = {
            (each.carrier, each.shipment, each.day, *each.dispute, invoices_of(each.lines))
            for each in self.parcels
            if each.dispute
        }
        for (carrier, shipment), lines in self.loose.items():
            billed, first = sum(line.amount for line in lines), min(line.day for line in lines)
            counts = billed > PARCEL_TOLERANCE and (self.today - first).days >= 7
            if shipment and (counts if carrier else abs(billed) > PARCEL_TOLERANCE):
                is_ambiguous = not carrier and any(each.shipment == shipment for each in self.parcels)
                kind = "ambiguous" if is_ambiguous else "not_shipped"
                found.add((carrier, shipment, first, kind, None, billed, billed, invoices_of(lines)))
        return found

    def position(self, carrier, end):
        """All that has been invoiced for the carrier up to a day, and what is then accrued."""
        parcels = [each for each in self.parcels if each.carrier == carrier]
        loose = [line for (whose, _), lines in self.loose.items() if whose == carrier for line in lines]
        invoiced = sum(line.amount for each in parcels if each.day <= end for line in each.lines)
        invoiced += sum(line.amount for line in loose if line.day <= end)

        left, charged, accrued = Counter(), set(), 0
        for parcel in parcels:
            if parcel.accrued and parcel.accrued == parcel.expected:
                for day, cost in parcel.costs:
                    left[day] += cost
                continue
            left[parcel.day] += parcel.accrued
            if any(line.amount > 0 for line in parcel.lines):
                charged |= {parcel.day, *(day for day, _ in parcel.costs)}
            if parcel.day > end:
                accrued += sum(cost for day, cost in parcel.costs if day <= end)
        unnamed = [line for line in loose if not line.shipment and line.code not in self.fee_codes]
        for day in (day for day in left if day <= end):
            charges, credits = charges_and_credits([line for line in unnamed if line.day == day])
            rest = max(left[day] - charges, 0) if left[day] > 0 else min(left[day] - credits, 0)
            is_due = carrier and day in charged and day + LAG < self.today
            accrued += 0 if abs(rest) <= TOLERANCE and (charges or is_due) else rest
        return invoiced, accrued


def invoices_of(lines):
    return ", ".join(sorted({line.invoice for line in lines if line.invoice})) or None
