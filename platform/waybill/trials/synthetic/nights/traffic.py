"""SQL for the scans of made-up parcels, and for the feed rows that report them.

Days count from 0, and night N reports day N. A parcel is picked up on one day, is in transit on the next and is
delivered on the third. Every value follows from the seed, the pick-up day and the parcel's number, so any day can be
made alone.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from waybill.core.sqltext import literal
from waybill.trials.synthetic.histories import File
from waybill.trials.synthetic.nights.carriers import SLOTS, Carrier
from waybill.trials.synthetic.nights.chance import (
    GOLDEN_STEP,
    MIXING_MACROS,
    SILVER_STEP,
    WHOLE,
    draw,
    even_draw,
    mixed,
    share,
)
from waybill.trials.synthetic.nights.contracts import SETTINGS, Contracts

HUBS = 22
LATE_SHARE = 0.03
DELIVERED = 2
STAGES = (0, 1, DELIVERED)
MOST_PARCELS_PER_DAY = 50_000_000  # a parcel's number has 26 bits, and its pick-up day the other 14
MOST_DAYS = 16_000
SHIPMENT_ID = "'WB' || (4000000000000 + tracking)"


@dataclass(frozen=True)
class Schedule:
    """When scans are reported: SQL over day, stage, parcel, parcels, luck, carrier_id and late_bound.

    `luck` is an even draw. Its lowest values are for late scans and its highest for corrected ones.
    """

    sent_night: str
    """NULL for a scan that is never reported."""
    corrected_night: str
    """NULL for a scan that is never corrected."""
    may_move: str = "true"
    """Whether a correction may move the scan to the day before."""


@dataclass(frozen=True)
class Traffic:
    seed: int
    first_day: date
    fleet: tuple[Carrier, ...]
    parcels_on: Callable[[int], int]
    most_parcels: int
    """What `parcels_on` never exceeds."""
    schedule: Schedule
    has_promised_dates: bool = False
    contracts: Contracts | None = None
    """With them, a delivery states its weight and postcode in place of its cost."""

    def preparation(self) -> list[str]:
        """Statements to run before any query from here. Several threads can read a table, but only one a range()."""
        numbers = f"create temporary table numbers as select range as parcel from range({self.most_parcels})"
        return [*MIXING_MACROS, numbers]

    @property
    def settings_toml(self) -> str:
        """What a home needs in order to price the parcels."""
        return SETTINGS if self.contracts else ""

    def reference_files(self, days: range) -> list[File]:
        return self.contracts.files(days) if self.contracts else []

    def date_of(self, day: int) -> date:
        if not 0 <= day < MOST_DAYS:
            raise ValueError(f"Nights count from 0 to {MOST_DAYS - 1}, so there is no night {day}.")
        return self.first_day + timedelta(day)

    def clock(self, night: int) -> datetime:
        return datetime.combine(self.date_of(night) + timedelta(1), time(1))

    def scans(self, days: Iterable[int], wanted: str = "true", stages: tuple[int, ...] = STAGES) -> str:
        """Each scan of those days, as first reported and as corrected.

        `wanted`, over day and luck, discards scans before any work is spent on them.
        """
        batches = [(day, stage, self.parcels_on(day - stage)) for day in days for stage in stages]
        batch_rows = ", ".join(
            f"({day}, {stage}, {parcels}, {draw(self.seed, f'luck {day} {stage}', WHOLE)},"
            f" {draw(self.seed, f'carrier {day - stage}', WHOLE)})"
            for day, stage, parcels in batches
        )
        fleet_rows = ", ".join(
            f"({literal(carrier.carrier_id)}, {carrier.slots.start}, {carrier.slots.stop}, {carrier.base_cost_cents},"
            f" {carrier.markup_percent}, {share(LATE_SHARE * carrier.lateness)}::bigint)"
            for carrier in self.fleet
        )
        parcel_code = f"xor(((day - stage + 2)::bigint << 26) + parcel, {draw(self.seed, 'tracking', 2**40)})"
        if self.contracts:
            cost = self.contracts.cost_cents("grams", "day")
            corrected_cost = self.contracts.cost_cents("corrected_grams", "corrected_day")
        else:
            # Most parcels are light, and the heaviest cost twice the base rate.
            cost = "base_cost_cents + base_cost_cents * (tracking % 101) * (tracking % 103) // 10200"
            corrected_cost = """case
                when correction != 'amount' then cost_cents
                when (noise >> 32) % 4 = 0 then cost_cents - 25 - noise % 100
                else cost_cents + 25 + noise % 250
            end"""
        return f"""
            with batches (day, stage, parcels, luck_offset, carrier_offset) as (values {batch_rows}),

            fleet (carrier_id, first_slot, end_slot, base_cost_cents, markup_percent, late_bound) as (
                values {fleet_rows}
            ),

            slots as (select *, unnest(range(first_slot, end_slot)) as slot from fleet),

            drawn as (
                select day, stage, parcel, parcels, carrier_offset,
                    {even_draw("parcel", GOLDEN_STEP, "luck_offset")} as luck
                from numbers cross join batches
                where parcel < parcels
            ),

            scheduled as (
                select day, stage, carrier_id, base_cost_cents, markup_percent,
                    {mixed(parcel_code)} as tracking,
                    {self.schedule.sent_night} as sent_night,
                    {self.schedule.corrected_night} as corrected_night,
                    day > 0 and ({self.schedule.may_move}) as may_move
                from drawn
                join slots on slot = {even_draw("parcel", SILVER_STEP, "carrier_offset")} // {WHOLE // SLOTS}
                where {wanted}
            ),

            priced as (
                select *,
                    {mixed("xor(tracking, stage + 1)")} as noise,
                    100 + (tracking % 101) * (tracking % 103) * (tracking % 107) // 800 * 10 as grams,
                    tracking // 1000 % 100000 as postcode,
                    case when stage = {DELIVERED} then {cost} end as cost_cents
                from scheduled
                where sent_night is not null
            ),

            described as (
                select day, stage, carrier_id, markup_percent, tracking, sent_night, corrected_night, noise, cost_cents,
                    base_cost_cents, grams, postcode,
                    -- Sorting runs from midnight to noon, and vans are out from 08:00 to 22:00.
                    case when stage = 1 then noise % 43200 else 28800 + noise % 50400 end as second,
                    (noise >> 17) % {HUBS} as hub,
                    case
                        when (noise >> 28) % 16 = 0 then 'void'
                        when (noise >> 28) % 16 = 1 and stage = {DELIVERED} and may_move then 'date'
                        when stage = {DELIVERED} then 'amount'
                        else 'hub'
                    end as correction
                from priced
            )

            select *,
                case when correction = 'date' then day - 1 else day end as corrected_day,
                case when correction = 'date' then 75600 + noise % 3600 else second end as corrected_second,
                case when correction = 'hub' then (hub + 1) % {HUBS} else hub end as corrected_hub,
                case when correction = 'amount' then grams + 1500 else grams end as corrected_grams,
                case when stage = {DELIVERED} then {corrected_cost} end as corrected_cost_cents
            from described
        """

    def feed_rows(self, scans: str, sent: str, corrected: str = "false", scale: str = "1") -> str:
        """Rows of the events feed: scans as first reported where `sent` holds, and as corrected where `corrected` does.

        No scan may meet both. `scale`, over carrier_id, multiplies the amounts.
        """
        midnight = literal(datetime.combine(self.first_day, time()))
        # The dearer a carrier's mark-up, the fewer parcels it delivers a day after its promise.
        days_promised = "if(tracking % 100 < (152 - markup_percent) // 2, 1, 2)"
        promised = f", {literal(self.first_day)} + (day - stage + {days_promised})::integer as promised_date"
        cost = f"(cost_cents * ({scale}))::decimal(12, 0) * 0.01 as carrier_cost"
        if self.contracts:
            cost = f"""
                if(stage = {DELIVERED}, grams::decimal(9, 0) * 0.001, null) as weight_kg,
                if(stage = {DELIVERED}, lpad(postcode::varchar, 5, '0'), null) as to_postcode
            """
        return f"""
            with reports as (
                select *, coalesce({corrected}, false) as is_fix from ({scans}) where ({sent}) or ({corrected})
            ),

            reported as (
                select tracking, day, stage, carrier_id, markup_percent, postcode,
                    if(is_fix, corrected_grams, grams) as grams,
                    if(is_fix, corrected_day * 86400::bigint + corrected_second, day * 86400::bigint + second) as at_s,
                    if(is_fix, corrected_hub, hub) as hub,
                    if(is_fix, corrected_cost_cents, cost_cents) as cost_cents,
                    -- In office hours, and so after the night that landed the first report.
                    if(is_fix, corrected_night * 86400::bigint + 32400 + noise % 28800, null) as updated_s,
                    if(is_fix and correction = 'void', true, null) as is_void
                from reports
            )

            select
                {SHIPMENT_ID} as shipment_id,
                case stage when 0 then 'picked_up' when 1 then 'in_transit' else 'delivered' end as event_type,
                {midnight} + to_seconds(at_s) as event_timestamp,
                carrier_id,
                if(hub < 9, 'H0', 'H') || (hub + 1) as hub_id,
                (cost_cents * markup_percent // 100 * ({scale}))::decimal(12, 0) * 0.01 as revenue,
                {cost},
                {midnight} + to_seconds(updated_s) as updated_at,
                is_void{promised if self.has_promised_dates else ""}
            from reported
        """


def check_size(parcels_per_day: int) -> None:
    if not 1 <= parcels_per_day <= MOST_PARCELS_PER_DAY:
        raise ValueError(f"parcels_per_day must be from 1 to {MOST_PARCELS_PER_DAY:,}, not {parcels_per_day:,}.")
