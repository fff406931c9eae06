"""A parcel network's nights: what it reports when, and the files that each night brings."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from waybill.core.sqltext import literal
from waybill.trials.synthetic.histories import CarrierRow, File
from waybill.trials.synthetic.nights.carriers import Carrier, make_fleet
from waybill.trials.synthetic.nights.chance import WHOLE, draw, share
from waybill.trials.synthetic.nights.contracts import Contracts
from waybill.trials.synthetic.nights.faults import (
    AmountsInCents,
    BillingFault,
    CarrierFault,
    Fault,
    HalfDay,
    LateBatch,
    OldFileResent,
    OverweighedParcel,
    SilentCarrier,
)
from waybill.trials.synthetic.nights.invoices import invoice_lines
from waybill.trials.synthetic.nights.traffic import LATE_SHARE, Schedule, Traffic, check_size
from waybill.trials.synthetic.nights.writing import NightSummary, Writer, writer_for

SETTLED_AFTER_NIGHTS = 14
"""No scan is first reported or corrected later than this."""
UNKNOWN_CARRIER_NIGHT = 2
RENAME_NIGHT = 3

_PICKUP_PERCENT_BY_WEEKDAY = (108, 107, 104, 102, 100, 92, 87)
_JITTER_PER_MILLE = 20
_TAIL = share(0.001)
_CORRECTED_NEXT_NIGHT = share(0.004)
_CORRECTED_LATER = share(0.001)

_AnyFault = TypeVar("_AnyFault", bound=Fault)


@dataclass(frozen=True)
class Network:
    """Night 0 reports `first_day`. Load each night with its own `clock`, or first reports would outrank corrections."""

    seed: int = 1
    parcels_per_day: int = 3_000
    first_day: date = date(2026, 3, 1)
    carriers: int = 40
    file_per_carrier: bool = False
    rename_carrier: bool = True
    """On night 3 the second largest carrier gets a new name, back-dated to noon of the day before."""
    unknown_carrier: bool = True
    """The smallest carrier has no record until night 2."""
    resend_every: int = 5
    """Every so many nights, the file of the night before comes again under a new name. 0 is never."""
    billing_days_behind: int = 30
    promised_dates: bool = False
    """Events have the column promised_date, for a home that declares it."""
    priced: bool = False
    """Costs come from tariffs, under `settings_toml`, and the second largest carrier's are in euros."""
    faults: tuple[Fault, ...] = ()

    def __post_init__(self) -> None:
        check_size(self.parcels_per_day)
        if self.billing_days_behind < 0 or self.resend_every < 0:
            raise ValueError("billing_days_behind and resend_every can't be negative.")
        for fault in self.faults:
            self._check(fault)

    @cached_property
    def fleet(self) -> tuple[Carrier, ...]:
        """Largest first."""
        return make_fleet(self.seed, self.carriers, in_euros=[1] if self.priced else [])

    @property
    def settings_toml(self) -> str:
        return self._traffic.settings_toml

    def day(self, night: int) -> date:
        return self._traffic.date_of(night)

    def clock(self, night: int) -> datetime:
        """01:00 UTC on the day after the night's day."""
        return self._traffic.clock(night)

    def write_night(self, inbox: Path, night: int) -> NightSummary:
        clock = self.clock(night)
        with writer_for(inbox, self._traffic) as writer:
            if records := self._carrier_records(night):
                writer.file(File(f"carriers/{self.day(night)}.csv", records))
            writer.file(*self._traffic.reference_files(range(night, night + 1)))
            self._write_events(writer, night)
            self._write_repeats(writer, night)
            due = night - self.billing_days_behind
            if due >= 0:
                # Billed soon enough, a day still has late and corrected parcels to come.
                days = range(max(0, min(due, night - SETTLED_AFTER_NIGHTS)), due + 1)
                faults = [(each, self._carrier(each).carrier_id) for each in self._planted(BillingFault)]
                tonight = [(fault, carrier) for fault, carrier in faults if fault.night == night]
                billed_night = f"greatest(day + {self.billing_days_behind}, sent_night)"
                lines = invoice_lines(self._traffic, days, night, billed_night, faults=tonight)
                writer.costs(f"costs/{self.day(night)}.csv", lines)
        return NightSummary(clock, writer.rows_by_path)

    def _carrier_records(self, night: int) -> tuple[CarrierRow, ...]:
        noon = datetime.combine(self.day(night), time(12))
        if night == 0:
            return tuple(carrier.record(noon) for carrier in (self.fleet[:-1] if self.unknown_carrier else self.fleet))
        if night == UNKNOWN_CARRIER_NIGHT and self.unknown_carrier:
            return (self.fleet[-1].record(noon),)
        if night == RENAME_NIGHT and self.rename_carrier:
            renamed = replace(self.fleet[1], name=f"{self.fleet[1].name} Worldwide")
            return (replace(renamed.record(noon), effective_start=noon - timedelta(1)),)
        return ()

    def _write_events(self, writer: Writer, night: int) -> None:
        rows = self._event_rows(night)
        if self.file_per_carrier:
            rows = writer.hold(rows)
        for carrier in self.fleet if self.file_per_carrier else self.fleet[:1]:
            writer.events(self._path(carrier, night), self._in_file(carrier, rows))

    def _write_repeats(self, writer: Writer, night: int) -> None:
        if night and self.resend_every and (night + 1) % self.resend_every == 0:
            carrier = self.fleet[draw(self.seed, f"resend {night}", self.carriers)]
            writer.events(
                self._path(carrier, night - 1, "_resent"), self._in_file(carrier, self._event_rows(night - 1))
            )
        for fault in self._planted(OldFileResent):
            if fault.night == night:
                carrier, old_night = self._carrier(fault), night - fault.nights_old
                one_more = f"""
                    select 'WB{9 * 10**12 + night}' as shipment_id, 'picked_up' as event_type,
                        {literal(datetime.combine(self.day(old_night), time(21)))} as event_timestamp,
                        {literal(carrier.carrier_id)} as carrier_id, 'H01' as hub_id
                """
                rows = f"({self._in_file(carrier, self._event_rows(old_night))}) union all by name ({one_more})"
                writer.events(self._path(carrier, old_night, f"_amended_{self.day(night)}"), rows)

    def _path(self, carrier: Carrier, night: int, suffix: str = "") -> str:
        folder = f"events/{carrier.carrier_id.lower()}" if self.file_per_carrier else "events"
        return f"{folder}/{self.day(night)}{suffix}.csv"

    def _in_file(self, carrier: Carrier, rows: str) -> str:
        """The rows of the file that has this carrier's."""
        return f"from ({rows}) where carrier_id = {literal(carrier.carrier_id)}" if self.file_per_carrier else rows

    def _event_rows(self, night: int) -> str:
        batch_days = {night - fault.nights_late for fault in self._planted(LateBatch) if fault.night == night}
        whole_days = sorted({night, *batch_days})
        late_bound = share(LATE_SHARE * max(carrier.lateness for carrier in self.fleet)) + _TAIL
        wanted = " or ".join(
            [
                *(f"day = {day}" for day in whole_days),
                f"luck < {late_bound}",
                f"luck >= {WHOLE - _CORRECTED_NEXT_NIGHT - _CORRECTED_LATER}",
            ]
        )
        days = sorted({*range(max(0, night - SETTLED_AFTER_NIGHTS), night), *whole_days})
        in_cents = [self._is_its(fault) for fault in self._planted(AmountsInCents) if fault.night == night]
        return self._traffic.feed_rows(
            self._traffic.scans(days, wanted),
            sent=f"sent_night = {night}",
            corrected=f"corrected_night = {night}",
            scale=f"if({_any_of(in_cents)}, 100, 1)",
        )

    @cached_property
    def _traffic(self) -> Traffic:
        most_parcels = self._parcels(max(_PICKUP_PERCENT_BY_WEEKDAY), _JITTER_PER_MILLE)
        contracts = Contracts(self.seed, self.first_day, self.fleet) if self.priced else None
        return Traffic(
            self.seed,
            self.first_day,
            self.fleet,
            self._parcels_on,
            most_parcels,
            self._schedule(),
            self.promised_dates,
            contracts,
        )

    def _parcels_on(self, day: int) -> int:
        percent = _PICKUP_PERCENT_BY_WEEKDAY[(self.first_day.weekday() + day) % 7]
        return self._parcels(percent, draw(self.seed, f"volume {day}", 2 * _JITTER_PER_MILLE + 1) - _JITTER_PER_MILLE)

    def _parcels(self, percent: int, jitter_per_mille: int) -> int:
        return max(1, self.parcels_per_day * percent * (1000 + jitter_per_mille) // 100_000)

    def _schedule(self) -> Schedule:
        batches = "".join(
            f" when day = {fault.night - fault.nights_late} and {self._is_its(fault)}"
            f" and luck between {share(0.3)} and {share(0.7)} then {fault.nights_late}"
            for fault in self._planted(LateBatch)
        )
        sent = f"""day + case
            when luck < late_bound then 1 + luck * 3 // late_bound
            when luck < late_bound + {_TAIL} then 4 + (luck - late_bound) * {SETTLED_AFTER_NIGHTS - 3} // {_TAIL}
            {batches}
            else 0
        end"""
        next_night_from = WHOLE - _CORRECTED_NEXT_NIGHT
        later_from = next_night_from - _CORRECTED_LATER
        corrected = f"""day + case
            when luck >= {next_night_from} then 1
            when luck >= {later_from} then 2 + (luck - {later_from}) * {SETTLED_AFTER_NIGHTS - 1} // {_CORRECTED_LATER}
        end"""
        # A delivery moved into a day on which its carrier was silent would restate that day by all that it has.
        after_silence = [f"day = {fault.night + 1} and {self._is_its(fault)}" for fault in self._planted(SilentCarrier)]
        return Schedule(self._unless_lost(sent), self._unless_lost(corrected), f"not ({_any_of(after_silence)})")

    def _unless_lost(self, due_night: str) -> str:
        losses = [
            *((fault.night, self._is_its(fault)) for fault in self._planted(SilentCarrier)),
            *((fault.night, "parcel * 5 >= parcels * 2") for fault in self._planted(HalfDay)),
        ]
        lost = [f"(day = {night} or {due_night} = {night}) and {rows}" for night, rows in losses]
        return f"if({_any_of(lost)}, null, {due_night})"

    def _planted(self, kind: type[_AnyFault]) -> list[_AnyFault]:
        return [fault for fault in self.faults if isinstance(fault, kind)]

    def _carrier(self, fault: CarrierFault) -> Carrier:
        for carrier in self.fleet:
            if fault.carrier_id in (None, carrier.carrier_id):
                return carrier
        known = ", ".join(carrier.carrier_id for carrier in self.fleet)
        raise ValueError(f"{fault} names no carrier of this network. They are {known}.")

    def _is_its(self, fault: CarrierFault) -> str:
        return f"carrier_id = {literal(self._carrier(fault).carrier_id)}"

    def _check(self, fault: Fault) -> None:
        if not isinstance(fault, HalfDay):
            self._carrier(fault)
        if isinstance(fault, OverweighedParcel) and not self.priced:
            raise ValueError(f"{fault} needs a network that is priced.")
        match fault:
            case LateBatch(nights_late=earliest) | OldFileResent(nights_old=earliest):
                if earliest < 1:
                    raise ValueError(f"{fault} must reach back 1 night or more.")
            case BillingFault():
                earliest = self.billing_days_behind
            case _:
                earliest = 0
        if fault.night < earliest:
            raise ValueError(f"{fault} has nothing to act on before night {earliest}. Plant it later.")


def _any_of(conditions: list[str]) -> str:
    return " or ".join(f"({condition})" for condition in conditions) or "false"
