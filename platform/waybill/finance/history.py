"""The log of what has happened to each break. Readers see it as the table `break_events`."""

from collections.abc import Collection

from waybill.warehouse.writer import Writer

_LAST_EVENTS = """
    (select break_id, arg_max(event, event_id) as last_event
    from finance.break_events where event != 'released' group by 1)
"""


def log_changes(writer: Writer) -> None:
    """Add whatever the breaks say and the log does not yet. Call it in the transaction that changes them."""
    log(
        writer,
        f"""
        select break_id, if(last_event is null, 'opened', 'reopened'), opened_at, difference, null, null
        from finance.breaks left join {_LAST_EVENTS} using (break_id)
        where last_event is null or status = 'open' and last_event in ('resolved', 'cleared')
        """,
    )
    log(
        writer,
        f"""
        select break_id, status, settled_at, difference, resolved_by, reason
        from finance.breaks inner join {_LAST_EVENTS} using (break_id)
        where status not in ('open', last_event)
        """,
    )


def log(writer: Writer, events: str, *parameters: object) -> None:
    """The query gives the columns of finance.break_events, apart from the first."""
    writer.warehouse.execute(
        "insert into finance.break_events "
        "select (select count(*) from finance.break_events) + row_number() over (order by break_id), * "
        f"from ({events})",
        *parameters,
    )


def note_seen_disputes(writer: Writer, break_ids: Collection[int] = ()) -> None:
    """The disputes of a resolved break have been seen: at today's amounts for these breaks, and else at their first."""
    writer.warehouse.execute(
        """
        create or replace temporary table next_seen as
        select disputes.event_date, disputes.carrier_id, disputes.shipment_id,
            coalesce(if(list_contains(?::bigint[], break_id), null, seen.difference), disputes.difference)
        from finance.disputes as disputes
        inner join finance.breaks as breaks
            on disputes.event_date = breaks.event_date and disputes.carrier_id is not distinct from breaks.carrier_id
        left join finance.seen_disputes as seen
            on disputes.event_date = seen.event_date and disputes.carrier_id is not distinct from seen.carrier_id
            and disputes.shipment_id = seen.shipment_id
        where breaks.kind = 'cost' and breaks.status = 'resolved' and disputes.kind != 'awaiting_events'
        """,
        list(break_ids),
    )
    writer.warehouse.execute("delete from finance.seen_disputes; insert into finance.seen_disputes from next_seen")
