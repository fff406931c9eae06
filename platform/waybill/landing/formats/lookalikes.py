"""Warn of a column that nothing reads, where its name says that it would change what the others mean."""

import re
from collections.abc import Iterator
from datetime import time

from waybill.core.columns import MONEY
from waybill.landing.formats.amounts import currency_in
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.headers import header_key
from waybill.landing.formats.plain import time_format
from waybill.landing.formats.times import parse_time
from waybill.landing.formats.wording import remedy, shown

CURRENCY = re.compile(
    r"^(?!.*(date|rate|conversion|value)).*(currency|ccy|währung|waehrung|devise|moneda|valuta)|^curr?(code|cd)?$"
)
MONEY_WORDS = re.compile(r"revenue|cost|freight|charge|amount|price|total|^net")
ZONE = re.compile(r"timezone|^tz|tz(name|id|offset)?$|(utc|gmt|time|zone)offset|^offset$|zeitzone|fuseau")
CLOCK = re.compile(r"time(ofday|local|utc)?$|^hour|uhrzeit|heure|^hora|hhmm")
DELETION = re.compile(r"deleted|^(is)?(delete|void|removed)|voided|cancell?ed|(del|delete|cancel|void)(flag|ind)")


def leaf_key(name: str) -> str:
    """The key of a path's last step, or of the whole name if that is no path."""
    return header_key(name if " " in name else name.rstrip(".").rpartition(".")[2])


def lookalikes(grid: Grid, options: ReadOptions) -> Iterator[str]:
    header = grid.header
    given = header.positions.keys() | options.computed
    has_money = options.feed != "carriers"
    for column in options.columns:
        name = header.names[header.positions[column.name]] if column.name in header.positions else ""
        if column.sql_type == MONEY and (other := currency_in(name, options.currency)):
            yield (
                f"{column.name} is read from {shown(name)}, which looks like {other}, but as {options.currency}. "
                f"If it is not, withdraw the file and ask for it in {options.currency}."
            )
    for name in header.ignored:
        key, ignored = leaf_key(name), f"its column {shown(name)} is ignored, but looks like"
        if has_money and "currency" not in given and CURRENCY.search(key):
            yield f"{ignored} a currency. Money is read as {options.currency}. {remedy('columns.currency', options)}"
        elif has_money and MONEY_WORDS.search(key) and (other := currency_in(name, options.currency)):
            yield f"{ignored} money in another currency, {other}. Ask for it in {options.currency}."
        elif options.feed == "events" and "timezone" not in given and ZONE.search(key):
            yield f"{ignored} a time zone. {remedy('columns.timezone', options)}"
        elif CLOCK.search(key) and _has_dates_alone(grid, options):
            yield f"{ignored} a time of day. {remedy('expressions.event_timestamp', options)}"
        elif DELETION.search(key):
            setting = {"events": "columns.is_void", "carriers": "columns._fivetran_deleted", "costs": "where"}
            yield f"{ignored} a deletion flag. {remedy(setting[options.feed], options)}"


def _has_dates_alone(grid: Grid, options: ReadOptions) -> bool:
    texts = filter(None, (row.get("t_event_timestamp") for row in grid.sample))
    moments = [m for text in texts for m in parse_time(text, time_format("event_timestamp", options)) if m]
    return bool(moments) and all(moment.wall.time() == time() for moment in moments)
