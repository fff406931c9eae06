"""Judge a reference file's typed rows as a whole. One that is wrong, or two that disagree, refuse the file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from waybill.core.columns import FILTERED, TEXT
from waybill.core.decimals import number
from waybill.core.errors import FileRefusedError
from waybill.core.periods import Period, first_fault
from waybill.core.sqltext import identifier
from waybill.landing.formats.reference.rules import EDITION, RULES, SIDES, Agreement
from waybill.landing.formats.wording import shown
from waybill.landing.formats.written import Written

TABLE = "waybill_reading_rules"
_USABLE = f"(from {TABLE} where reason is null)"

Place = Callable[[int], str]
"""Says where a line is."""


def settle(rows: Written, unit: str) -> None:
    """Give one file's values their one spelling, and judge them."""
    rules, select = RULES[rows.options.feed](rows.options), f"from {rows.sink.relation}"
    for step in rules.steps:
        select = _with(step, select)
    cases = " ".join(f"when {condition} then {index}" for index, condition in enumerate(rules.faults))
    with _holding(rows, f"select *, case when reason is not null then null {cases} end as fault from ({select})"):
        if row := _first(rows, f"from {TABLE} where reason != '{FILTERED}' or fault is not null"):
            said = {name: _said(value) for name, value in row.items()}
            cause = row["reason"] or list(rules.faults.values())[row["fault"]].format_map(said)
            raise FileRefusedError(f"on {unit} {row['line']}, {cause}.{_mend(row['reason'])}")
        _judge(rows, lambda line: f"{unit} {line}", rules.stored)


def judge(rows: Written, files: Sequence[tuple[str, int]]) -> None:
    """The files of a zip together, each of which has been settled, and has its lines after a given one."""

    def place(line: int) -> str:
        name, before = [file for file in files if file[1] < line][-1]
        return f"line {line - before} of {shown(name)}"

    with _holding(rows, f"from {rows.relation}"):
        _judge(rows, place, {})


def _mend(reason: str | None) -> str:
    has_its_own = not reason or ". " in reason.rpartition('"')[2]
    return "" if has_its_own else " Correct that row, or delete it. A file of this kind loads whole or not at all."


def _judge(rows: Written, place: Place, stored: dict[str, str]) -> None:
    feed = rows.options.feed
    agreements = RULES[feed](rows.options).agreements
    for agreement in agreements:
        _check_agreement(rows, agreement, place)
    if feed == "zones":
        _check_ranges(rows, place)
    if feed == "calendar":
        found = rows.con.execute(f"select period, start_date, end_date, line from {_USABLE}").fetchall()
        periods = {name.casefold(): Period(name, start, end, place(line)) for name, start, end, line in found}
        if fault := first_fault(periods.values(), allows_gaps=True):  # An earlier file may fill those.
            raise FileRefusedError(fault)
    turn = f"row_number() over (partition by reason, {_key_of(agreements[0], rows)} order by line)"
    names = ", ".join(f"{stored.get(c.name, identifier(c.name))} as {identifier(c.name)}" for c in rows.options.columns)
    rows.sink.write(f"select line, {names}, if({turn} > 1, '{FILTERED}', reason) as reason from {TABLE} order by all")


def _check_agreement(rows: Written, agreement: Agreement, place: Place) -> None:
    earlier = f"first(rows) over (partition by {_key_of(agreement, rows)} order by line)"
    differ = " or ".join(f'"{name}" is distinct from earlier."{name}"' for name in agreement.columns)
    pairs = f"select *, {earlier} as earlier from {_USABLE} as rows where {agreement.among}"
    if row := _first(rows, f"from ({pairs}) where {differ}"):
        other = row["earlier"]
        name = next(name for name in agreement.columns if row[name] != other[name])
        subject = ", ".join(f"{each} {_said(row[each])}" for each in agreement.key if row[each] is not None)
        raise FileRefusedError(
            f"for {subject}, {name} is {_said(other[name])} on {place(other['line'])}, but {_said(row[name])} on "
            f"{place(row['line'])}. {agreement.remedy}."
        )


def _check_ranges(rows: Written, place: Place) -> None:
    """A longer prefix is an exception to a shorter one. Ranges of the same length must not give a parcel two zones.

    In order of their starts, the first range that clashes with any earlier one clashes with the one that reaches
    furthest. So no two rows are ever joined, only two origins.
    """
    sides = "".join(
        f", coalesce({side}_from, '') as {side}_low, coalesce({side}_to, '') || chr(1114111) as {side}_high"
        f", coalesce(greatest(length({side}_from), length({side}_to)), 0) as {side}_width"
        for side in SIDES
    )
    edition = f"(lower({EDITION[0]}), coalesce({EDITION[1]}::varchar, ''), origin_width, destination_width)"
    row = _first(
        rows,
        f"""
        with ranges as (select *, {edition} as edition from (select *{sides} from {_USABLE})),
        origins as (select distinct edition, origin_low as low, origin_high as high from ranges),
        pairs as (
            select one as pair_start, other as pair_end, unnest(list_distinct([one, other]), max_depth := 1) as origin
            from origins as one inner join origins as other
                on one.edition = other.edition and other.low between one.low and one.high
        )
        select * from (
            select ranges.*, arg_max(ranges, destination_high) over (
                partition by pair_start, pair_end order by destination_low, line
                rows between unbounded preceding and 1 preceding
            ) as earlier
            from pairs inner join ranges
                on origin.edition = edition and origin.low = origin_low and origin.high = origin_high
        )
        where destination_low <= earlier.destination_high and zone != earlier.zone
        """,
    )
    if row:
        first, second = (
            f"{place(each['line'])} puts {_range(each)} in zone {_said(each['zone'])}"
            for each in sorted((row, row["earlier"]), key=lambda each: each["line"])
        )
        raise FileRefusedError(f"its ranges overlap: {first}, and {second}. Split them, so that they don't.")


def _range(row: dict[str, Any]) -> str:
    ends = ((side, row[f"{side}_from"], row[f"{side}_to"]) for side in SIDES)
    return " with ".join(f"{side} {shown(low)} to {shown(high)}" for side, low, high in ends if low) or "every parcel"


def _key_of(agreement: Agreement, rows: Written) -> str:
    texts = {column.name for column in rows.options.columns if column.sql_type == TEXT}
    return ", ".join(f"upper({name})" if name in texts else identifier(name) for name in agreement.key)


def _with(values: dict[str, str], select: str) -> str:
    others = f"columns(lambda name: name not in {list(values)})"
    return f"select {others}, {', '.join(f'{sql} as {name}' for name, sql in values.items())} from ({select})"


def _first(rows: Written, select: str) -> dict[str, Any] | None:
    found = rows.con.execute(f"select found from ({select}) as found order by line limit 1").fetchall()
    return found[0][0] if found else None


def _said(value: object) -> str:
    if isinstance(value, Decimal):
        return number(value)
    return shown(value) if isinstance(value, str) else "blank" if value is None else str(value)


@contextmanager
def _holding(rows: Written, select: str) -> Iterator[None]:
    rows.con.execute(f"create or replace temp table {TABLE} as {select}")
    try:
        yield
    finally:
        rows.con.execute(f"drop table if exists temp.{TABLE}")
