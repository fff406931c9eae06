"""Change capture: where Fivetran, Airbyte or DMS gives several states of a row, only its last counts.

Fivetran without a primary key, or in history mode, keeps each *version* of a row, and marks those that have ended. So a
mark ends one version, and not the fact. Airbyte and DMS write a *log*, in which a later entry replaces an earlier one.
"""

from waybill.core.columns import FILTERED, X12_MARK
from waybill.core.expressions import input_alias, parse
from waybill.core.sqltext import identifier, literal
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.names import capture_roles
from waybill.landing.formats.written import Written

_DELETED_CREDIT = "DC"
"""A mark beside X12's own, which dbt's `cost_lines` reads."""
_NEGATIVE = "(?i)[^-:]*([-(\u2212]|cr)[^-:]*"
_CHARGE = (
    "lower(carrier_id), invoice_id, shipment_id, charge_code, "
    "case when invoice_id is null or shipment_id is null then event_date end"
)


def settle(grid: Grid, rows: Written) -> None:
    header, options = grid.header, rows.options
    aliases = {cell.position: cell.alias for cell in header.cells}
    cells = {role: aliases[position] for role, position in capture_roles(header.names, options.feed).items()}
    for alias in (aliases.get(position) for position, name in enumerate(header.names) if name == "Op"):
        others = (
            f"select 1 from ({grid.select}) where fault is null and trim({alias}) not in ('I', 'U', 'D', '') limit 1"
        )
        if alias and not alias.startswith("t_") and not rows.con.execute(others).fetchall():
            cells["op"] = alias
    if not cells.keys() - ({"row", "synced"} if options.feed == "costs" else {"deleted"}):
        return

    def text(role: str) -> str:
        return f"nullif(trim({cells[role]}), '')" if role in cells else "null::varchar"

    def time(role: str) -> str:
        return f"try_cast({text(role)} as timestamptz)::timestamp"

    def says(role: str, *words: str) -> str:
        return f"coalesce(lower({text(role)}) in ({', '.join(map(literal, words))}), false)"

    has_ended = (
        says("active", "false", "f", "0") if "active" in cells else f"coalesce(year({time('end')}) < 9999, false)"
    )
    stamp = (
        f"coalesce(case when {has_ended} then {time('end')} end, {time('start')}, {time('logged')}, {time('synced')})"
    )
    marks = f"""
        select line, {text("version")} as _version, {text("row")} as _row, {text("op")} as _op, {stamp} as _stamp,
            {has_ended} or {says("deleted", "true", "t", "1")} as _has_ended,
            {_looks_negative(grid, rows)} as _looks_negative
        from ({grid.select})
    """
    marked = f"select * from {rows.relation} left join ({marks}) using (line)"
    if options.feed == "costs":
        settled = _charges(marked, bool(cells.keys() & {"logged", "op"}))
    else:
        has_own_time = "updated_at" in header.positions.keys() | options.computed
        settled = _events(marked, "version" in cells, has_own_time, literal(options.landed_at))
    names = ", ".join(identifier(column.name) for column in options.columns)
    rows.rewrite(f"select line, {names}, reason from ({settled}) order by line")


def _looks_negative(grid: Grid, rows: Written) -> str:
    """An expression has read a deleted line's amount as 0, so only the text that it reads still shows the sign."""
    written = rows.options.source.expressions.get("amount")
    wanted = set(map(input_alias, parse(written).inputs if written else ()))
    inputs = [cell.alias for cell in grid.header.cells if cell.alias in wanted]
    tests = (f"regexp_full_match({alias}, '{_NEGATIVE}') and regexp_matches({alias}, '[1-9]')" for alias in inputs)
    return f"coalesce({' or '.join([*tests, 'false'])}, false)"


def _events(marked: str, has_versions: bool, has_own_time: bool, landed_at: str) -> str:
    """Every row gets an `updated_at`, so that the later state wins."""
    stamp = f"case when _stamp < {landed_at} + interval 1 day then _stamp end"
    times = f"updated_at, {stamp}" if has_own_time and not has_versions else f"{stamp}, updated_at"
    dated = f"""
        select * replace (coalesce({times}, {landed_at}) as updated_at, is_void or _has_ended as is_void)
        from ({marked})
    """
    if not has_versions:
        return dated
    # A version that still stands is no older than the end of another, though that end is often stamped a little later.
    of_fact = "partition by shipment_id, event_type, reason"
    return f"""
        select * replace (
            case when _stands then greatest(
                updated_at,
                max(updated_at) filter (is_void) over ({of_fact})
                + to_microseconds(dense_rank() over ({of_fact} order by updated_at))
            ) else updated_at end as updated_at
        )
        from (
            select *, not bool_or(is_void) over (
                {of_fact}, _version order by updated_at, line rows between current row and unbounded following
            ) as _stands
            from ({dated})
        )
    """


def _charges(marked: str, is_log: bool) -> str:
    """A state that has passed is left out where another line replaces its charge, and is otherwise a 0, which does."""
    if is_log:
        # Without an id, a row is known by its charge. Lines that were inserted, or written at one moment, add up.
        row = f"reason, coalesce(_row, row({_CHARGE})::varchar)"
        turn = "row(coalesce(_stamp, 'epoch'), if(coalesce(_op, _row) is null, 0, line))"
        last_change = f"max({turn}) filter (_op is distinct from 'I' or _row is not null) over (partition by {row})"
        has_passed = f"coalesce({turn} < {last_change}, false)"
    else:
        later = "order by _stamp, line rows between 1 following and unbounded following"
        has_passed = (
            f"_version is not null and count(*) over (partition by reason, {_CHARGE}, _version, amount {later}) > 0"
        )
    # A plain 0 takes back a parcel's charge with all its credits. A marked one stands only for the credit of its date.
    same_charge = f"partition by reason, {_CHARGE}, _is_credit, case when _is_credit then event_date end"
    is_dated = "_is_credit and not (_counts and amount < 0) and invoice_id is not null and shipment_id is not null"
    return f"""
        select * replace (
            case when _counts or reason is not null then amount else 0 end as amount,
            case when {is_dated} then '{_DELETED_CREDIT}' else {X12_MARK} end as {X12_MARK},
            coalesce(reason, case when not _counts and _is_replaced then '{FILTERED}' end) as reason
        )
        from (
            select *, bool_or(_counts) over ({same_charge}) as _is_replaced
            from (
                select *, not (_has_ended or ({has_passed})) as _counts,
                    amount < 0 or (amount = 0 and _looks_negative) as _is_credit
                from ({marked})
            )
        )
    """
