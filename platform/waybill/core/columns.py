"""The feeds and their columns, Waybill's own and those that a home declares. Nothing else lists them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

FeedName = Literal["events", "carriers", "costs", "prices", "zones", "charges", "exchange_rates", "calendar"]
Kind = Literal["text", "integer", "number", "money", "boolean", "date", "timestamp"]

TEXT = "varchar"
TIME = "timestamp"
DAY = "date"
MONEY = "decimal(18, 4)"
FLAG = "boolean"
INTEGER = "bigint"
NUMBER = "decimal(38, 9)"
"""Exact, so that a value compares equal to itself on every engine. BigQuery's NUMERIC has these digits."""
RATE = "decimal(38, 18)"
"""How a rate of exchange is read. It is stored as two NUMBERs, `rate` and `per`, both scaled until nothing is lost."""

SQL_TYPES: dict[Kind, str] = {
    "text": TEXT,
    "integer": INTEGER,
    "number": NUMBER,
    "money": MONEY,
    "boolean": FLAG,
    "date": DAY,
    "timestamp": TIME,
}

FILTERED = "filtered"
"""The `reason` of a row that is left out on purpose, as by `where`. Any other means that the row is quarantined."""

LEAD = "lead_shipment_id"
"""A column of events that is declared, as text, as soon as a source reads it. Other homes carry no such column."""

AS_STATED = ("currency", "original_revenue", "cost_currency", "original_carrier_cost")
"""The columns of a fact that have its amounts as they were before their conversion."""

X12_MARK, X12_OFFSET = "_x12_b308", "_x12_offset"
"""Of a cost line whose X12 invoice is a correction: its code, and how many segments after that invoice's first it is.

A declared column starts with a letter, so it can't have these names.
"""


@dataclass(frozen=True)
class Column:
    name: str
    sql_type: str
    required: bool = False
    is_declared: bool = False
    may_be_blank: bool = False
    """Of a required column: a file must have it, but a row need not."""


@dataclass(frozen=True)
class Feed:
    folder: str
    """Under inbox/."""
    columns: tuple[Column, ...]
    is_reference: bool = False
    """Its files say how things stand, where others say what happened. So they can return to earlier content."""
    is_all_or_nothing: bool = False
    """A bad row refuses its file, since the other rows would mean something else without it."""
    has_sources: bool = True
    """Whether each subfolder is a source of its own."""
    unstored: tuple[Column, ...] = ()
    """Columns that say how to read the others."""


def _rules(folder: str, *columns: Column, unstored: tuple[Column, ...] = ()) -> Feed:
    return Feed(folder, columns, is_reference=True, is_all_or_nothing=True, unstored=unstored)


_EDITION = (Column("carrier_id", TEXT, required=True), Column("valid_from", DAY))

FEEDS: dict[FeedName, Feed] = {
    "events": Feed(
        "events",
        (
            Column("shipment_id", TEXT, required=True),
            Column("event_type", TEXT, required=True),
            Column("event_timestamp", TIME, required=True),
            Column("carrier_id", TEXT, required=True, may_be_blank=True),
            Column("hub_id", TEXT),
            Column("revenue", MONEY),
            Column("carrier_cost", MONEY),
            Column("currency", TEXT),
            Column("updated_at", TIME),
            Column("is_void", FLAG),
        ),
        unstored=(Column("timezone", TEXT), Column("_fivetran_deleted", FLAG)),
    ),
    "carriers": Feed(
        "carriers",
        (
            Column("carrier_id", TEXT, required=True),
            Column("carrier_name", TEXT, required=True, may_be_blank=True),
            Column("service_level", TEXT),
            Column("effective_start", TIME),
            Column("_fivetran_synced", TIME),
            Column("_fivetran_deleted", FLAG),
            Column("_fivetran_end", TIME),
            Column("_fivetran_id", TEXT),
        ),
        is_reference=True,
        has_sources=False,
    ),
    "costs": Feed(
        "costs",
        (
            Column("carrier_id", TEXT, required=True, may_be_blank=True),
            Column("event_date", DAY, required=True),
            Column("amount", MONEY, required=True),
            Column("shipment_id", TEXT),
            Column("invoice_id", TEXT),
            Column("charge_code", TEXT),
            Column("currency", TEXT),
            Column(X12_MARK, TEXT),
            Column(X12_OFFSET, INTEGER),
        ),
    ),
    "prices": _rules(
        "tariffs/prices",
        *_EDITION,
        Column("service", TEXT),
        Column("zone", TEXT),
        Column("up_to_weight", NUMBER, required=True),
        Column("price", MONEY, required=True),
        Column("step_weight", NUMBER),
        Column("step_price", MONEY),
        Column("volume_divisor", NUMBER),
        Column("currency", TEXT),
    ),
    "zones": _rules(
        "tariffs/zones",
        *_EDITION,
        Column("origin_from", TEXT),
        Column("origin_to", TEXT),
        Column("destination_from", TEXT),
        Column("destination_to", TEXT),
        Column("zone", TEXT, required=True),
    ),
    "charges": _rules(
        "tariffs/charges",
        *_EDITION,
        Column("service", TEXT),
        Column("position", INTEGER, required=True),
        Column("charge_code", TEXT, required=True),
        Column("kind", TEXT, required=True),
        Column("value", NUMBER, required=True),
        Column("only_if", TEXT),
    ),
    "exchange_rates": _rules(
        "exchange_rates",
        Column("date", DAY, required=True),
        Column("currency", TEXT, required=True),
        Column("rate", NUMBER, required=True),
        Column("per", NUMBER),
        unstored=(Column("to_currency", TEXT),),
    ),
    "calendar": _rules(
        "calendar",
        Column("period", TEXT, required=True),
        Column("start_date", DAY, required=True),
        Column("end_date", DAY, required=True),
    ),
}
REFERENCE_FEEDS = tuple(name for name, feed in FEEDS.items() if feed.is_reference)


def columns_of(feed: FeedName, declared: Mapping[str, Kind]) -> tuple[Column, ...]:
    return (*FEEDS[feed].columns, *(Column(name, SQL_TYPES[kind], is_declared=True) for name, kind in declared.items()))


def feed_in(path: str) -> FeedName | None:
    """The feed whose folder a path under inbox/ is, or is in."""
    return next((name for name, feed in FEEDS.items() if f"{path}/".startswith(f"{feed.folder}/")), None)


def source_of(path: str) -> str:
    """The source of a path under inbox/: `acme` for events/acme/0314.csv, and `costs/ups` for costs/ups/0314.csv."""
    if (name := feed_in(path)) is None:
        return path.partition("/")[0]
    feed = FEEDS[name]
    subfolder, *below = path[len(feed.folder) + 1 :].split("/")
    if not below or not feed.has_sources:
        return feed.folder
    return subfolder if name == "events" else f"{feed.folder}/{subfolder}"


def feed_of(source: str) -> FeedName:
    name = feed_in(source)
    return name if name and (FEEDS[name].has_sources or source == FEEDS[name].folder) else "events"


def folder_of(source: str) -> str:
    """Under inbox/."""
    return source if feed_in(source) == feed_of(source) else f"events/{source}"
