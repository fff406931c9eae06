"""SQL for finance's cost feed: one invoice for each carrier and UTC day."""

from collections.abc import Sequence

from waybill.core.sqltext import literal
from waybill.trials.synthetic.nights.traffic import DELIVERED, Traffic


def invoice_lines(
    traffic: Traffic, days: range, as_of_night: int, first_unbilled_day: int, excess: Sequence[tuple[int, str, int]]
) -> str:
    """The costs of those days as reported by that night.

    A day before `first_unbilled_day` is billed again, under the same invoice, only if that night changed it.
    `excess` has a day, a carrier and the cents by which to overbill it.
    """
    # One more day, since a correction can move a delivery back from it.
    scans = traffic.scans(range(days.start, days.stop + 1), stages=(DELIVERED,))
    overbilled = "".join(
        f" union all select {day}, {day}, {literal(carrier)}, {cents}" for day, carrier, cents in excess
    )
    return f"""
        with scans as materialized (
            select day, carrier_id, sent_night, cost_cents, corrected_night, correction, corrected_day,
                corrected_cost_cents
            from ({scans})
        ),

        entries (night, day, carrier_id, cents) as (
            select sent_night, day, carrier_id, cost_cents from scans
            union all
            select corrected_night, day, carrier_id, -cost_cents from scans
            union all
            select corrected_night, corrected_day, carrier_id, corrected_cost_cents from scans
            where correction != 'void'
            {overbilled}
        )

        select
            carrier_id,
            {literal(traffic.first_day)} + day::integer as event_date,
            sum(cents)::decimal(15, 0) * 0.01 as amount,
            carrier_id || strftime(event_date, '-%Y%m%d') as invoice_id,
            'USD' as currency
        from entries
        where night <= {as_of_night} and day >= {days.start} and day < {days.stop}
        group by day, carrier_id
        having day >= {first_unbilled_day} or sum(cents) filter (night = {as_of_night}) != 0
    """
