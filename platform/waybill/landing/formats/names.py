"""What a column's name says about it."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from waybill.core.columns import LEAD, REFERENCE_FEEDS
from waybill.landing.formats.containers.text import BLANKS

Meaning = Literal["currency", "zone", "clock", "deletion", "lead"]

FILLER = re.compile(f"[\\s{BLANKS}_.\\-\u2010-\u2015]+|[*:]$")
CURRENCY = re.compile(
    r"^(?!.*(date|rate(?!d)|conversion|value)).*(currency|ccy|währung|waehrung|devise|moneda|valuta)|^curr?(code|cd)?$"
)
DATE = re.compile(r"dat|fecha|tag$|day|time|when|period|posted|(ship+|bill|invoic|deliver|creat)ed(on|at)?$|dt$")
ZONE = re.compile(r"timezone|^tz|tz(name|id|offset)?$|(utc|gmt|time|zone)offset|^offset$|zeitzone|fuseau")
CLOCK = re.compile(r"time(ofday|local|utc)?$|^hour(?!s)|uhrzeit|^zeit$|heure|^hora|hhmm")
OTHER_CLOCK = re.compile(
    r"transit|lead|elapsed|duration|dwell|cutoff|window|^ontime|expect|estimat|promis|commit|"
    r"updat|creat|load|sync|modif|export"
)
DELETION = re.compile(
    r"^(?!(is)?(not|un)|.*(reason|by$|count|fee|amount))"
    r"(.*(deleted|deletion|voided|cancell?ed|gelöscht|storn|(del|delete|cancel|void)(flag|ind))|"
    r"(is)?(delete|void|removed)|(cdc)?op$)"
)
MONEY_WORDS = re.compile(r"revenue|cost|freight|charge|amount|amt|price|total|^net|fee$|postage|betrag|preis|montant")
NOT_MONEY = re.compile(
    f"{CURRENCY.pattern}|currency|date|code|type|desc|name|cent(er|re)|weight|percent|count$|class|terms|network|"
    "pieces|packages|parcels|items|qty|quantity|volume|miles|days|hours"
)
_ROLES = {
    "version": ("_fivetran_start", "_fivetran_id"),
    "start": ("_fivetran_start",),
    "end": ("_fivetran_end",),
    "active": ("_fivetran_active",),
    "deleted": ("_fivetran_deleted",),
    "synced": ("_fivetran_synced",),
    "logged": ("_ab_cdc_updated_at",),
}
_ROW_IDS = ("id", "line_id", "row_id", "invoice_line_id")


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """What is left of a name without its case, spaces, hyphens, underscores and dots."""
    return FILLER.sub("", unicodedata.normalize("NFKC", name[:200]).casefold().replace("\u0307", ""))


def leaf_key(name: str) -> str:
    """The key of a path's last step, or of the whole name if that is no path."""
    return header_key(name if " " in name else name.rstrip(".").rpartition(".")[2])


def looks_like_money(name: str) -> bool:
    return bool(MONEY_WORDS.search(leaf_key(name)) and not NOT_MONEY.search(leaf_key(name)))


def meaning_of(name: str) -> Meaning | None:
    """How a column of this name might change what the others mean."""
    key = leaf_key(name)
    if key == header_key(LEAD):
        return "lead"
    if CURRENCY.search(key):
        return "currency"
    if ZONE.search(key):
        return "zone"
    if DELETION.search(key):
        return "deletion"
    return "clock" if CLOCK.search(key) and not OTHER_CLOCK.search(key) else None


def capture_roles(names: Sequence[str], feed: str) -> dict[str, int]:
    """The positions of the columns that say which state of which row a line is. Reference data has no states."""
    places = {header_key(name): position for position, name in enumerate(names)}

    def first_of(wanted: Sequence[str]) -> list[int]:
        return [places[key] for key in map(header_key, wanted) if key in places][:1]

    found = {role: position for role, wanted in _ROLES.items() for position in first_of(wanted)}
    if feed == "costs" and ("logged" in found or "Op" in names):
        found.update(zip(["row"], first_of(_ROW_IDS), strict=False))
    return {} if feed in REFERENCE_FEEDS else found
