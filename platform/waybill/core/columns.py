"""The three dated feeds and their columns, Waybill's own and those that a home declares. Nothing else lists them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

FeedName = Literal["events", "carriers", "costs"]
Kind = Literal["text", "integer", "number", "money", "boolean", "date", "timestamp"]

TEXT = "varchar"
TIME = "timestamp"
DAY = "date"
MONEY = "decimal(18, 4)"
FLAG = "boolean"
INTEGER = "bigint"
NUMBER = "decimal(38, 9)"
"""Exact, so that a value compares equal to itself on every engine. BigQuery's NUMERIC has these digits."""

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
"""The `reason` of a row that its source's `where` left out. Any other reason means that the row is quarantined."""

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


FEEDS: dict[FeedName, tuple[Column, ...]] = {
    "events": (
        Column("shipment_id", TEXT, required=True),
        Column("event_type", TEXT, required=True),
        Column("event_timestamp", TIME, required=True),
        Column("carrier_id", TEXT, required=True),
        Column("hub_id", TEXT),
        Column("revenue", MONEY),
        Column("carrier_cost", MONEY),
        Column("currency", TEXT),
        Column("updated_at", TIME),
        Column("is_void", FLAG),
    ),
    "carriers": (
        Column("carrier_id", TEXT, required=True),
        Column("carrier_name", TEXT, required=True),
        Column("service_level", TEXT),
        Column("effective_start", TIME),
        Column("_fivetran_synced", TIME),
        Column("_fivetran_deleted", FLAG),
        Column("_fivetran_end", TIME),
        Column("_fivetran_id", TEXT),
    ),
    "costs": (
        Column("carrier_id", TEXT, required=True),
        Column("event_date", DAY, required=True),
        Column("amount", MONEY, required=True),
        Column("shipment_id", TEXT),
        Column("invoice_id", TEXT),
        Column("charge_code", TEXT),
        Column("currency", TEXT),
        Column(X12_MARK, TEXT),
        Column(X12_OFFSET, INTEGER),
    ),
}


def columns_of(feed: FeedName, declared: Mapping[str, Kind]) -> tuple[Column, ...]:
    return (*FEEDS[feed], *(Column(name, SQL_TYPES[kind], is_declared=True) for name, kind in declared.items()))


def source_of(path: str) -> str:
    """The source of a path under inbox/: `acme` for events/acme/0314.csv, and `costs/ups` for costs/ups/0314.csv."""
    feed, *rest = path.split("/")
    return {"events": rest[0], "costs": f"costs/{rest[0]}"}.get(feed, feed) if len(rest) > 1 else feed


def feed_of(source: str) -> FeedName:
    return "carriers" if source == "carriers" else "costs" if source.partition("/")[0] == "costs" else "events"


def folder_of(source: str) -> str:
    """Under inbox/."""
    return source if source.partition("/")[0] == feed_of(source) else f"events/{source}"
