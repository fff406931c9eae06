"""A landing table's new rows, as deliveries.

There is no bookmark to lose or to get ahead of the record. The table is compared with the stored deliveries, and the
cursor only says where to look first.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

from waybill.core.columns import FEEDS, feed_of, folder_of
from waybill.core.errors import FileRefusedError
from waybill.core.files import sha256_of
from waybill.core.home import Home
from waybill.core.settings import Settings, SourceSettings
from waybill.core.sqltext import file_to_read, identifier, literal
from waybill.core.wording import counted, listed
from waybill.landing.formats import presets
from waybill.landing.origins.addresses import reaching
from waybill.landing.origins.offers import Copy, Offer, UnreachableError
from waybill.landing.origins.tables import databases
from waybill.landing.origins.tables.comparison import Comparison
from waybill.landing.origins.tables.landed import Landed
from waybill.landing.origins.tables.layout import Layout
from waybill.landing.readings import options_under
from waybill.warehouse import Warehouse
from waybill.warehouse.writer import Writer

DELIVERY_ROWS = 10_000_000
"""A first load can be years of rows, so it is cut into deliveries, oldest first."""


@dataclass(frozen=True)
class Table:
    source: str
    settings: SourceSettings

    @property
    def path(self) -> str:
        return f"{folder_of(self.source)}/{self.settings.table}"

    @property
    def lands_whole(self) -> bool:
        """Reference data is rewritten in place and can return to earlier content, so each state of it is a delivery."""
        return FEEDS[feed_of(self.source)].is_reference


def configured(settings: Settings) -> list[Table]:
    tables = [Table(name, source) for name, source in settings.sources.items() if source.table]
    if name := settings.warehouse.carrier_table:
        tables.append(Table("carriers", SourceSettings().model_copy(update={"table": name})))
    return tables


def find(writer: Writer, table: Table, run: ExitStack) -> Iterator[Offer]:
    """`run` closes when the offers have landed."""
    local, scratch = writer.warehouse, Path(tempfile.mkdtemp(dir=writer.home.scratch))
    with _opened(writer.home, writer.settings, local, table, scratch) as (layout, landed, comparison):
        new = (
            comparison.everything()
            if table.lands_whole
            else comparison.new_rows(writer.today, table.settings.cursor_days)
        )
    rows = f"read_parquet({file_to_read(new)}, hive_partitioning = false)"
    count = local.value(f"select count(*) from {rows}")
    # A file that had a part of a charge would be replaced by the next.
    group = f"select group_hash from {rows} where file_row_number = ?"
    group_start = f"select min(file_row_number) from {rows} where group_hash = ({group})"
    cuts = (
        local.value(group_start, cut) if cut and layout.lands_groups else cut for cut in range(0, count, DELIVERY_ROWS)
    )
    parts = list(pairwise(sorted({*cuts, count})))

    def copy_part(first: int, end: int, target: Path) -> Copy:
        cells = ", ".join(f"cell{place} as {identifier(name)}" for place, name in enumerate(layout.names))
        part = f"from {rows} where file_row_number between {first} and {end - 1}"
        local.execute(
            f"copy (select {cells} {part}) to {literal(str(target))} (format csv, header, use_tmp_file false)"
        )
        sha256 = sha256_of(target)
        if not table.lands_whole:
            landed.keep(sha256, part)
        return Copy(sha256)

    def remember(failure: object, *_: object) -> None:
        if not (failure or table.lands_whole) and len(landed.recorded()) == len(landed.deliveries) + len(parts):
            landed.remember(comparison.turns)

    run.push(remember)
    for part in parts:
        yield Offer("table", table.source, table.path, partial(copy_part, *part), is_new=not table.lands_whole)


def missed_rows(home: Home, record: Warehouse, scratch: Path) -> Iterator[tuple[str, str]]:
    """For `verify`: compares each whole table with its deliveries, and gives each fault with its remedy.

    `record` has raw.deliveries, and may be a reader's connection. Rows within `cursor_days` are no fault.
    """
    settings = home.settings()
    for table in (table for table in configured(settings) if table.settings.cursor and not table.lands_whole):
        today = record.value("select cast(max(landed_at) as date) from raw.deliveries") or date.min
        try:
            with _opened(home, settings, record, table, Path(tempfile.mkdtemp(dir=scratch))) as (_, landed, comparison):
                new_rows, newest = comparison.new_rows(None, 0), landed.newest_day(today)
        except UnreachableError as error:
            yield f"{table.path} can't be read: {error}", "Mend that, then verify again."
            continue
        [(rows, oldest)] = record.rows(
            f"select count(*), min(day) from read_parquet({file_to_read(new_rows)}, hive_partitioning = false) "
            "where is_new and day < cast(? as date) - ?",
            *(newest, table.settings.cursor_days),
        )
        if rows and newest:
            yield (
                f"{table.path} has {counted(rows, 'row')} that never landed, with cursors back to {oldest}.",
                f'Set cursor_days to {(newest - oldest).days} or more under [sources."{table.source}"], '
                "and run `waybill run`.",
            )


@contextmanager
def _opened(
    home: Home, settings: Settings, local: Warehouse, table: Table, scratch: Path
) -> Iterator[tuple[Layout, Landed, Comparison]]:
    source = table.settings
    with reaching(source.database or ""), ExitStack() as connections:
        database = (
            databases.by_url(source.database, connections)
            if source.database
            else databases.OfWarehouse(settings.warehouse, home.root, local, None if table.lands_whole else scratch)
        )
        name = ".".join(map(database.quote, (source.table or "").split(".")))
        columns = database.columns(name)
        options = options_under(settings, feed_of(table.source), table.source, datetime.min, "table")
        try:
            layout = Layout(list(columns), presets.applied(options, home.root / "project"))
        except FileRefusedError as error:
            raise UnreachableError(str(error)) from None
        if source.cursor and not layout.cursor:
            raise UnreachableError(f"it has no column {source.cursor}. Take its cursor from {listed(columns, 30)}.")
        landed, cells = Landed(home, local, table.source, layout, scratch), [columns[name] for name in layout.names]
        yield layout, landed, Comparison(database, name, cells, layout, landed, local, scratch)
