"""Keeps the present fact quick to read, however many versions the log has.

A settled day with many rows gets a file of its own, in order of carrier. All other rows of settled days, and the
removals from those files, are in one more: the rest. Only the last few days are read from the log. Earlier versions
are read from the log alone, and all of this can be made again from it.
"""

from datetime import date, timedelta

from waybill.core.home import Home
from waybill.core.progress import counting
from waybill.core.sqltext import identifier, literal
from waybill.warehouse import files, log, parquet
from waybill.warehouse.connection import Warehouse

DAYS_TO_SETTLE = 4
"""Nearly all stragglers come within three days of the night that reports their day."""
LEAST_ROWS_OF_A_DAY = 100_000
MOST_ROWS_OF_THE_REST = 1_000_000

_BY_DATE = {"event_date": "date"}


def _state(records: Warehouse) -> tuple[int, date]:
    [(version, settled_before)] = records.rows("from published.compaction") or [(0, date.min)]
    return version, settled_before


def _rest(records: Warehouse, home: Home) -> str:
    return parquet.scan(files.listed(records, home, "kind = 'rest'"), log.fact_columns(records) | {"sign": "integer"})


def present(records: Warehouse, home: Home, kind: str) -> str:
    """A query for rows added, or removed. The fact is the first less the second."""
    version, settled_before = _state(records)
    columns, recent = log.fact_columns(records), literal(settled_before)
    unsettled = log.side(records, home, kind, f"version <= {version} and last_date >= {recent}")
    parts = [
        parquet.scan(files.listed(records, home, "kind = 'day'") if kind == "added" else [], columns, _BY_DATE),
        f"{_rest(records, home)} where sign = {log.KINDS[kind]}",
        f"{unsettled} where event_date >= {recent}",
        log.side(records, home, kind, f"version > {version}"),
    ]
    return " union all ".join(f"select {', '.join(map(identifier, columns))} from {part}" for part in parts)


def forget(warehouse: Warehouse) -> None:
    """Readers go back to the log, until the next `compact`."""
    files.retire(warehouse, "kind in ('day', 'rest')")
    warehouse.execute("delete from published.compaction")


def compact(warehouse: Warehouse, home: Home, version: int, today: date) -> None:
    """It changes no row that readers see, and takes effect in one transaction."""
    compacted, was_before = _state(warehouse)
    before = max(was_before, today - timedelta(DAYS_TO_SETTLE))
    is_new = f"event_date < {literal(before)} and (version > {compacted} or event_date >= {literal(was_before)})"
    if version == compacted or not warehouse.value(f"select exists (from published.changes where {is_new})"):
        return
    columns = log.fact_columns(warehouse)
    names, rest = ", ".join(map(identifier, columns)), _rest(warehouse, home)

    def loose(kind: str, dates: list[date]) -> str:
        """The settled rows of these dates that no day's file has."""
        parts = [f"{rest} where sign = {log.KINDS[kind]} and {_on(dates)}"]
        for versions, unread in ((">", dates), ("<=", [day for day in dates if day >= was_before])):
            if unread:
                may_have = f"first_date <= {literal(unread[-1])} and last_date >= {literal(unread[0])}"
                rows = log.side(warehouse, home, kind, f"version {versions} {compacted} and {may_have}")
                parts.append(f"{rows} where {_on(unread)}")
        return f"({' union all '.join(f'select {names} from {part}' for part in parts)})"

    (days, others), draft, entries = _loose_days(warehouse, is_new, rest), home.scratch / "compacted.parquet", []
    for day in counting(days, "Compacting day"):
        written = files.listed(warehouse, home, f"kind = 'day' and first_date = {literal(day)}")
        rows = f"(from {parquet.scan(written, columns)} union all from {loose('added', [day])})"
        kept = f"from {rows} anti join {loose('removed', [day])} using ({log.ORIGIN})"
        if parquet.write(warehouse, f"{kept} order by carrier_id", draft):
            entries.append(files.store(warehouse, home, draft, f"days/event_date={day}/{version:06}", "day", version))

    added, removed = (loose(kind, others) for kind in log.KINDS)
    netted = f"""
        select *, 1 as sign from {added} anti join {removed} using ({log.ORIGIN}) union all
        select *, -1 as sign from {removed} anti join {added} using ({log.ORIGIN})
    """
    if parquet.write(warehouse, f"from ({netted}) order by event_date, carrier_id", draft):
        entries.append(files.store(warehouse, home, draft, f"days/rest.{version:06}", "rest", version))

    with warehouse.transaction():
        files.retire(warehouse, f"(kind = 'rest' or kind = 'day' and {_on(days, 'first_date')})")
        for entry in entries:
            files.record(warehouse, entry)
        warehouse.execute("delete from published.compaction")
        warehouse.execute("insert into published.compaction values (?, ?)", version, before)


def _on(dates: list[date], column: str = "event_date") -> str:
    return f"{column} in ({', '.join(map(literal, dates))})" if dates else "false"


def _loose_days(warehouse: Warehouse, is_new: str, in_rest: str) -> tuple[list[date], list[date]]:
    """Those to write, and the others. To write are those with many loose rows for their size, and then as many more
    as keep the rest within its limit."""
    days = warehouse.rows(
        f"""
        with loose as (
            select event_date, count(*) as row_count from {in_rest} group by event_date
            union all
            select event_date, rows_changed from published.changes where {is_new}
        ),
        days as (
            select event_date, sum(loose.row_count) as loose_rows,
                loose_rows / coalesce(any_value(files.row_count), 1) as share
            from loose
            left join published.files as files on kind = 'day' and retired_at is null and first_date = event_date
            group by event_date
        )
        select event_date, (loose_rows >= {LEAST_ROWS_OF_A_DAY} and share >= 0.1)
            or sum(loose_rows) over (order by share, event_date desc) > {MOST_ROWS_OF_THE_REST}
        from days order by event_date
        """
    )
    return [day for day, is_due in days if is_due], [day for day, is_due in days if not is_due]
