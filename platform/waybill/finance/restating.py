"""For the upgrade: what today's rules make of the invoices that an earlier release counted."""

from datetime import date
from decimal import Decimal

from waybill.transform import definitions
from waybill.transform.invoices import replacements
from waybill.warehouse.writer import Writer

_COUNTED = """
    select reading_id, delivery_id, priority, delivery_order from raw.reading_states
    where not is_withdrawn and reading_id in (select reading_id from finance.readings where is_live)
"""
"""Withdrawing a file is a person's doing and not the rules', so it is left out on both sides."""

_AS_IT_WAS = f"""
    select event_date, carrier_id, amount from raw.costs inner join ({_COUNTED}) using (reading_id)
    where reason is null
    qualify rank() over (
        partition by shipment_id, invoice_id, carrier_id, event_date order by priority desc, delivery_order desc
    ) = 1
"""


def restated_invoices(writer: Writer) -> list[tuple[date, str | None, Decimal]]:
    """By how much the lines of each date and carrier now come to more than they did. Nothing is settled."""
    warehouse = writer.warehouse
    counted = f"delivery_id in (select delivery_id from ({_COUNTED}))"
    if not (readings := set(warehouse.column(f"select reading_id from finance.cost_files where {counted}"))):
        return []
    definitions.refresh(writer)
    found = replacements(writer, since=0, among=readings)
    # The rules are in the view, which is shown only those files for a moment.
    warehouse.execute("begin")
    try:
        warehouse.execute(
            f"""
            create or replace temporary table next_replacements as {found};
            delete from finance.replacements;
            insert into finance.replacements from next_replacements;
            update raw.deliveries set is_withdrawn = true where not {counted}
            """
        )
        return warehouse.rows(
            f"""
            select event_date, carrier_id, sum(amount)
            from (
                select event_date, carrier_id, amount from main.invoice_lines
                union all select event_date, carrier_id, -amount from ({_AS_IT_WAS})
            )
            group by all having sum(amount) != 0 order by all
            """
        )
    finally:
        warehouse.execute("rollback")
