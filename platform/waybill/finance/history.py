"""The log of what has happened to each break. Readers see it as the table `break_events`."""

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
