"""The statements and claims in an export's folder, so that a controller needs no shell."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from waybill.core import clock
from waybill.exporting.edition import Edition
from waybill.exporting.tables import STATEMENTS, contents
from waybill.finance import calendar, claims, store
from waybill.transform.state import digest

DRAFTS = f"{STATEMENTS}/drafts"
CLAIMS, CLAIM_FILES = "claims", f"{STATEMENTS}/claims"
"""The table, and the folder of its workbooks. A table's own folder holds only Parquet."""
MOST_DRAFTS = 3
"""Of the latest periods that are not closed. A home that never closes would otherwise draw up more each month."""


@dataclass(frozen=True)
class Documents:
    """One period's, or one claim."""

    folder: str
    stamp: str
    """They stay the same as long as this does."""
    make: Callable[[], store.Files]


def wanted(edition: Edition) -> dict[str, Documents]:
    """By period, or by a claim's path."""
    reader, tables = edition.reader, edition.section.tables
    named = {*map(str.lower, tables or (STATEMENTS, CLAIMS))}
    sent = claims.stored(reader) if CLAIMS in named else {}
    found = {name: Documents(CLAIM_FILES, sha256, partial(_read, edition, name)) for name, sha256 in sent.items()}
    return found | (_statements(edition) if STATEMENTS in named else {})


def _read(edition: Edition, name: str) -> store.Files:
    return {name.rpartition("/")[2]: (edition.home.published / name).read_bytes()}


def _statements(edition: Edition) -> dict[str, Documents]:
    reader = edition.reader
    stored = dict(reader.rows("select period, list((name, sha256) order by name) from finance.statements group by 1"))
    drafts = reader.column(
        f"select period from periods where status != 'closed' order by start_date desc limit {MOST_DRAFTS}"
    )
    books = cache(partial(_books, edition))
    return {period: Documents(DRAFTS, books(), partial(_draw_up, edition, period)) for period in drafts} | {
        period: Documents(STATEMENTS, digest(files), partial(_fetch, edition, period))
        for period, files in stored.items()
    }


def _books(edition: Edition) -> str:
    reader, settings = edition.reader, edition.settings
    books = reader.column(
        "select 'finance.' || table_name from duckdb_tables() where schema_name = 'finance' order by 1"
    )
    read = [*books, "published.versions", "published.definitions", "control.actions", "main.deliveries"]
    today = clock.business_date(edition.now, settings.timezone)
    shown = settings.model_dump(include={"timezone", "currency", "books_start", "reconciliation", "accounts"})
    return digest([contents(reader, relation) for relation in read], today, shown)


def _fetch(edition: Edition, period: str) -> store.Files:
    return store.fetch(edition.home, edition.reader, calendar.find(edition.reader, period))


def _draw_up(edition: Edition, period: str) -> store.Files:
    from waybill.finance.statement import draw_up

    return draw_up(edition.reader, edition.settings, period, edition.now)
