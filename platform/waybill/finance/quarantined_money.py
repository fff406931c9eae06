"""Finds the quarantined rows that may hold money of a period, and have not been sent again.

A reason starts with the column that could not be used. Any other row is broken, and its cells may have slid along.
"""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from waybill.core import clock
from waybill.core.columns import FEEDS, FILTERED, MONEY, FeedName
from waybill.core.settings import EARLIEST_DATE
from waybill.core.sqltext import literal
from waybill.finance.calendar import Period
from waybill.warehouse import Warehouse

MOST_DAYS_AHEAD = 180
"""A date that is further from its file's landing is mistyped, and says nothing of the row's period."""


@dataclass(frozen=True)
class Lost:
    """Those rows of one file."""

    reading_id: int
    path: str
    row_count: int
    line: int
    reason: str
    """Of the first."""
    amount: Decimal | None


@dataclass(frozen=True)
class _Feed:
    """In its SQL, `bad` is a quarantined row, and `good` a usable one that may stand for it."""

    name: FeedName
    time: str
    key: tuple[str, ...]
    """What the two agree on besides the shipment, wherever it could be read."""
    also_without_an_id: tuple[str, ...]
    follows: str
    is_void: str = "false"

    @property
    def amounts(self) -> list[str]:
        return [column.name for column in FEEDS[self.name].columns if column.sql_type == MONEY]

    def rows(self, of_states: str) -> str:
        return f"""(
            select {", ".join(column.name for column in FEEDS[self.name].columns)}, reading_id, line, reason,
                path, source, delivery_order, landed_at, {self.is_void} as voids
            from raw.{self.name} inner join raw.reading_states using (reading_id)
            where is_live and {of_states}
        )"""


_EVENTS = _Feed(
    "events",
    "event_timestamp",
    key=("event_type",),
    also_without_an_id=("carrier_id", "revenue", "carrier_cost"),
    follows="(good.delivery_order, good.line) > (bad.delivery_order, bad.line)",
    is_void="is_void",
)
_COSTS = _Feed(
    "costs",
    "event_date",
    key=("invoice_id", "charge_code"),
    also_without_an_id=("carrier_id",),
    follows="good.delivery_order > bad.delivery_order and coalesce(sign(good.amount) != -sign(bad.amount), true)",
)


def of_period(reader: Warehouse, period: Period, since: date, zone: str) -> list[Lost]:
    found = []
    for feed in (_EVENTS, _COSTS):
        with_some = "select reading_id from raw.reading_states where feed = ? and is_live and rows_quarantined > 0"
        if reading_ids := reader.column(with_some, feed.name):
            rows = _with_money(feed, _of_the_period(feed, reading_ids, period, since, zone))
            found += [lost for lost in _not_sent_again(reader, feed, rows) if not _came_mended(reader, feed, lost)]
    return found


def _of_the_period(feed: _Feed, reading_ids: list[int], period: Period, since: date, zone: str) -> str:
    """A row without a date may be of any period up to its file's landing."""
    day = f"cast(timezone({literal(zone)}, timezone('UTC', {feed.time})) as date)" if feed is _EVENTS else feed.time
    first = f"greatest({literal(since)}, (select max(starts_on) from finance.books))"
    within = f"between {first} and {literal(period.last_day)}"
    # A cost line counts on its parcel's day, whatever date it carries.
    of_its_parcel = f"shipment_id in (select shipment_id from fct_shipments where event_date {within})"
    columns = "|".join(each.name for each in FEEDS[feed.name].columns)
    return f"""
        from (
            select *, not regexp_matches(reason, '^({columns}) ') as is_broken
            from {feed.rows(f"reading_id in ({', '.join(map(str, reading_ids))})")} where reason != '{FILTERED}'
        )
        where case
            when not is_broken and {day} between {literal(EARLIEST_DATE)} and landed_at + to_days({MOST_DAYS_AHEAD})
                then {day} {within} and not contains(reason, 'is before start_date')
                    {f"or {of_its_parcel}" if feed is _COSTS else ""}
            else landed_at >= {literal(clock.start_of_day(since, zone))}
        end
    """


def _holds(amount: str) -> str:
    unread = f"starts_with(bad.reason, '{amount} ') and not starts_with(bad.reason, '{amount} is blank')"
    return f"coalesce(bad.{amount} != 0 or {unread}, false)"


def _with_money(feed: _Feed, rows: str) -> str:
    """A void would take some away. A broken row may have any, unless its source has never sent an amount."""
    of_those_sources = feed.rows("source in (select source from quarantined where is_broken)")
    priced = f"select source from {of_those_sources} where coalesce({', '.join(feed.amounts)}) is not null"
    return f"""
        with quarantined as ({rows})
        from quarantined as bad
        where {" or ".join(map(_holds, feed.amounts))} or voids or is_broken and source in ({priced})
    """


def _not_sent_again(reader: Warehouse, feed: _Feed, rows: str) -> list[Lost]:
    def agree(*columns: str) -> str:
        return " and ".join(
            f"(good.{name} is not distinct from bad.{name} or is_broken or starts_with(bad.reason, '{name} '))"
            for name in columns
        )

    states_its_money = " and ".join(f"(good.{name} is not null or not {_holds(name)})" for name in feed.amounts)
    good_amount, bad_amount = (f"coalesce({', '.join(f'{row}.{a}' for a in feed.amounts)})" for row in ("good", "bad"))
    stands_for_it = (
        f"{feed.follows} and {agree(*feed.key)} "
        f"and (good.voids or not bad.voids and {good_amount} is not null and {states_its_money})"
    )
    nameless = (
        "bad.shipment_id is null and not is_broken and good.source = bad.source and good.reading_id != bad.reading_id "
        f"and {agree(feed.time, *feed.also_without_an_id)}"
    )
    # Each way to know a row again has its own join, which can then be hashed.
    ways = (
        "good.shipment_id = bad.shipment_id",
        f"good.{feed.time} = bad.{feed.time} and {nameless}",
        f"{good_amount} = {bad_amount} and bad.{feed.time} is null and {nameless}",
    )
    later = feed.rows("delivery_order >= (select min(delivery_order) from suspects) and reason is null")
    found = reader.rows(
        f"""
        with suspects as ({rows})
        select reading_id, path, count(*), min(line), arg_min(reason, line),
            sum({" + ".join(f"coalesce(abs({name}), 0)" for name in feed.amounts)}) filter (not is_broken)
        from suspects as bad
        {" ".join(f"anti join {later} as good on {way} and {stands_for_it}" for way in ways)}
        group by all order by reading_id
        """
    )
    return [Lost(*row) for row in found]


def _came_mended(reader: Warehouse, feed: _Feed, lost: Lost) -> bool:
    """Whether the whole file has come again: one of its name or length, with all of its usable rows and more."""
    candidates = reader.column(
        """
        select later.reading_id from raw.reading_states as own
        inner join raw.reading_states as later on own.source = later.source and own.feed = later.feed
        where own.reading_id = ? and own.rows_usable > 0 and later.is_live and later.delivery_order > own.delivery_order
            and (later.path = own.path or later.rows_read = own.rows_read)
            and later.rows_usable >= own.rows_usable + ?
        order by later.delivery_order
        """,
        *(lost.reading_id, lost.row_count),
    )
    keys = f"select shipment_id, {feed.time}, {', '.join(feed.key)} from raw.{feed.name} where reason is null"
    return any(
        not reader.rows(f"{keys} and reading_id = {lost.reading_id} except {keys} and reading_id = {later} limit 1")
        for later in candidates
    )
