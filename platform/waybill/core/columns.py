"""The three dated feeds, and the columns that each one carries."""

from dataclasses import dataclass
from typing import Literal

FeedName = Literal["events", "carriers", "costs"]

TEXT = "varchar"
TIME = "timestamp"
DAY = "date"
MONEY = "decimal(18, 4)"
FLAG = "boolean"


@dataclass(frozen=True)
class Column:
    name: str
    sql_type: str
    required: bool = False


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
    ),
    "costs": (
        Column("carrier_id", TEXT, required=True),
        Column("event_date", DAY, required=True),
        Column("amount", MONEY, required=True),
        Column("shipment_id", TEXT),
        Column("invoice_id", TEXT),
        Column("currency", TEXT),
    ),
}
