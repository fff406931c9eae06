"""`waybill inspect`: shows how a file would be read, and lands nothing."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from waybill.cli.options import HomeOption
from waybill.core.columns import FeedName
from waybill.core.errors import FileRefusedError, UsageError
from waybill.core.home import Home
from waybill.core.wording import counted, printable

if TYPE_CHECKING:
    from waybill.landing.formats.inspection import Inspection

CELL_CHARACTERS = 30


class Feed(StrEnum):
    events = "events"
    carriers = "carriers"
    costs = "costs"
    reports = "reports"


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Any file, in the inbox or not.")],
    feed: Annotated[Feed | None, typer.Option(help="Default: by its folder in the inbox, else by its columns.")] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose settings to use. Default: by its folder in the inbox.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Show how a file would be read, and settings to start from. Nothing is landed."""
    # Imported here, so that other commands don't wait for the readers.
    from waybill.landing.formats import ReadOptions
    from waybill.landing.formats.headers import HeaderRefusedError
    from waybill.landing.formats.inspection import inspect_file

    place = Home.locate(home)
    settings = place.settings()
    path = next((path for path in (file, place.inbox / file) if path.is_file()), None)
    if path is None:
        raise UsageError(f"There is no file at {file}.")
    feed, source = _origin(path, place.inbox, feed, source)
    if feed is Feed.reports:
        _show_report(path, file)
        return

    def attempt(name: FeedName) -> "Inspection":
        source_name = source if source and name == "events" else name
        options = ReadOptions(
            feed=name,
            source_name=source_name,
            source=settings.source(source_name),
            business_timezone=settings.timezone,
            currency=settings.currency,
            start_date=settings.start_date,
            landed_at=datetime.now(UTC).replace(tzinfo=None),
            declared=getattr(settings.columns, name),
        )
        return inspect_file(path, options, settings.warehouse.memory_limit_mb)

    inspection = attempt("carriers" if feed is Feed.carriers else "costs" if feed is Feed.costs else "events")
    if feed is None and isinstance(inspection.outcome, HeaderRefusedError):
        others: tuple[FeedName, ...] = ("costs", "carriers")
        fitting = (tried for tried in map(attempt, others) if not isinstance(tried.outcome, HeaderRefusedError))
        inspection = next(fitting, inspection)
    _show(inspection, file)


def _origin(path: Path, inbox: Path, feed: Feed | None, source: str | None) -> tuple[Feed | None, str | None]:
    """The feed and source that were named, completed from the file's place in the inbox."""
    if source is not None:
        own = Feed(source) if source in ("carriers", "costs") else Feed.events
        if feed not in (None, own):
            raise UsageError(f"The source {source} belongs to {own}, not {feed}. Leave out --feed or --source.")
        return own, source
    folder = path.absolute().parent.resolve()
    folders = folder.relative_to(inbox.resolve()).parts if folder.is_relative_to(inbox.resolve()) else ()
    if folders and folders[0] in list(Feed) and feed in (None, folders[0]):
        return Feed(folders[0]), folders[1] if len(folders) > 1 else None
    return feed, None


def _show(inspection: "Inspection", file: Path) -> None:
    from waybill.landing.formats.suggestions import settings_block

    outcome, options = inspection.outcome, inspection.options
    if isinstance(outcome, FileRefusedError):
        typer.echo(printable(f"{file} would be refused: {outcome}\n"), err=True)
    else:
        rows = counted(outcome.rows_read, "row")
        _say(f"{file} would load as {options.feed}: {rows}, {outcome.rows_quarantined:,} quarantined.\n")
        _table(list(outcome.form.items()), 80)
        if renamed := [(column, f'from "{name}"') for column, name in outcome.columns.items() if name != column]:
            _table(renamed, 80)
        if inspection.rows:
            _say("First rows, with times in UTC:")
            _table([inspection.columns, *inspection.rows], CELL_CHARACTERS)
        if inspection.reasons:
            _say("Quarantined:")
            _table([(counted(count, "row"), f"as line {line}: {why}") for count, line, why in inspection.reasons], 200)
    _say(f"# For waybill.toml\n{settings_block(options, outcome)}")
    if isinstance(outcome, FileRefusedError):
        raise typer.Exit(1)


def _show_report(path: Path, file: Path) -> None:
    from waybill.landing.formats import read_cells
    from waybill.landing.formats.inspection import ROWS_SHOWN

    with TemporaryDirectory(prefix="waybill-inspect-") as folder:
        try:
            table = read_cells(path, Path(folder))
        except FileRefusedError as refusal:
            raise FileRefusedError(f"{file} would be refused: {refusal}") from None
    uneven = sum(len(row) != len(table.columns) for row in table.rows)
    _say(f"{file} would be read as a report: {counted(len(table.rows), 'row')}, {uneven:,} short or long.\n")
    _table([table.columns, *table.rows[:ROWS_SHOWN]], CELL_CHARACTERS)


def _table(rows: Sequence[Sequence[str]], most_characters: int) -> None:
    texts = [[printable(cell).replace("\n", "\\n") for cell in row] for row in rows]
    texts = [
        [cell if len(cell) <= most_characters else cell[:most_characters] + "..." for cell in row] for row in texts
    ]
    widths = [max(len(row[index]) for row in texts if index < len(row)) for index in range(max(map(len, texts)))]
    for row in texts:
        _say("".join(f"  {cell:{width}}" for cell, width in zip(row, widths, strict=False)).rstrip())
    _say("")


def _say(text: str) -> None:
    typer.echo(printable(text))
