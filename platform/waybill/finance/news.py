"""What a run did to the books, for the lines that end it."""

from waybill.core.wording import counted, date_ranges, listed, money
from waybill.finance import breaks
from waybill.warehouse.writer import Writer


def summary_lines(writer: Writer) -> list[str]:
    return _new_breaks(writer) + _adjustments(writer)


def _new_breaks(writer: Writer) -> list[str]:
    opened = breaks.find(writer, "status = 'open' and opened_run_id = ?", writer.run_id)
    if len(opened) <= 1:
        return [f"{each}." for each in opened]
    kinds = " and ".join(sorted({each.kind for each in opened}))
    return [
        f"Opened {counted(len(opened), f'{kinds} break')} for {listed(sorted({each.carrier_id for each in opened}))} "
        f"on {date_ranges(each.event_date for each in opened)}. The table `breaks` lists them."
    ]


def _adjustments(writer: Writer) -> list[str]:
    if not writer.warehouse.rows("from finance.signoffs, published.versions where run_id = ?", writer.run_id):
        return []
    booked = writer.warehouse.rows(
        """
        select bookings.period, list(distinct (start_date, own.period)), sum(revenue_delta), sum(cost_delta)
        from main.bookings inner join finance.calendar as own on event_date between start_date and end_date
        where version in (select version from published.versions where run_id = ?)
            and is_adjustment and (revenue_delta != 0 or cost_delta != 0)
        group by bookings.period
        """,
        writer.run_id,
    )
    return [
        f"{f'Booked to {period}' if period else 'Waiting for the calendar to be extended,'} as adjustments to "
        f"{listed(name for _, name in sorted(adjusted))}: "
        f"revenue {money(revenue, signed=True)}, carrier cost {money(cost, signed=True)}."
        for period, adjusted, revenue, cost in booked
    ]
