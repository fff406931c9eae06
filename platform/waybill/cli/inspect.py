"""`waybill inspect`: shows how a file would be read, and lands nothing. `waybill presets` lists the known layouts."""

import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption
from waybill.core.columns import FEEDS, FeedName, feed_in, feed_of, source_of
from waybill.core.errors import FileRefusedError, UsageError
from waybill.core.home import Home
from waybill.core.wording import counted, printable

if TYPE_CHECKING:
    from waybill.landing.formats import ReadOptions, ReadSummary
    from waybill.landing.formats.advice.inspection import Inspection, Inspector

CELL_CHARACTERS = 30


class Feed(StrEnum):
    events = "events"
    carriers = "carriers"
    costs = "costs"
    prices = "prices"
    zones = "zones"
    charges = "charges"
    exchange_rates = "exchange_rates"
    calendar = "calendar"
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
    from waybill.landing.formats.advice.inspection import Inspector
    from waybill.landing.formats.advice.suggestions import settings_block
    from waybill.landing.formats.edi.interchanges import OtherFeedError
    from waybill.landing.formats.headers import HeaderRefusedError
    from waybill.landing.readings import options_under

    place = Home.locate(home)
    settings = place.settings()
    path = next((path for path in (file, place.inbox / file) if path.is_file()), None)
    if path is None:
        raise UsageError(f"There is no file at {file}.")
    feed, source = _origin(path, place.inbox, feed, source)
    if feed is Feed.reports:
        _show_report(path, file)
        return

    inspector = Inspector(path, settings.warehouse.memory_limit_mb, place.root / "project")

    def attempt(name: FeedName, **needs: object) -> "Inspection":
        options = options_under(settings, name, source or FEEDS[name].folder, datetime.now(UTC).replace(tzinfo=None))
        return inspector.inspect(options.with_settings(needs))

    inspection = attempt(next((name for name in FEEDS if name == feed), "events"))
    misfits = (HeaderRefusedError, OtherFeedError)
    if feed is None and isinstance(inspection.outcome, misfits):
        others: tuple[FeedName, ...] = ("costs", "carriers", "charges", "prices", "zones", "exchange_rates", "calendar")
        inspection = next((it for it in map(attempt, others) if _suits(it, misfits)), inspection)
    _show(inspection, file)
    outcome, mended = inspection.outcome, inspection
    if isinstance(outcome, HeaderRefusedError) and outcome.needs:
        mended = attempt(inspection.options.feed, **outcome.needs)
        if "header" in outcome.needs:
            console.say("Its first row:")
            _table([(f"column{number}", cell) for number, cell in enumerate(outcome.names, 1) if cell.strip()], 80)
    names = mended.outcome.names if isinstance(mended.outcome, HeaderRefusedError) else []
    block = settings_block(mended.options, mended.outcome, inspector.samples(mended.options, names) if names else {})
    if isinstance(outcome, HeaderRefusedError):
        [guessed] = tomllib.loads(block)["sources"].values()
        _show_the_guess(inspector, mended.options.with_settings(guessed))
    console.say(f"# For waybill.toml\n{block}")
    if isinstance(outcome, FileRefusedError):
        raise typer.Exit(1)


def presets(home: HomeOption = None) -> None:
    """List the layouts that are read with no settings, or with `preset = "NAME"` in a source's section."""
    from waybill.landing.formats.presets import files, load

    found = map(load, files(Home.locate(home).root / "project").values())
    _table([(preset.name, preset.about.feed or "", preset.about.description) for preset in found], 100)


def _suits(inspection: "Inspection", misfits: tuple[type[Exception], ...]) -> bool:
    """A tariff may lack its carrier. A file of zones needs only a zone, but a file of events can have one too."""
    outcome = inspection.outcome
    if isinstance(outcome, FileRefusedError):
        is_a_tariff = "whose tariff" in str(outcome) and inspection.options.feed != "zones"
        return is_a_tariff or not (isinstance(outcome, misfits) or inspection.options.feed == "zones")
    return inspection.options.feed != "zones" or "destination_from" in outcome.columns


def _show_the_guess(inspector: "Inspector", options: "ReadOptions") -> None:
    """A file that names no carrier can still be shown."""
    from waybill.landing.formats.headers import HeaderRefusedError

    trial = inspector.inspect(options)
    if isinstance(trial.outcome, HeaderRefusedError) and "carrier_id" not in options.source.columns:
        trial = inspector.inspect(options.with_settings({"constants": {"carrier_id": "?"}}))
    if isinstance(trial.outcome, HeaderRefusedError):
        console.say("Waybill doesn't know all the columns that it needs, so it can't show the rows.\n")
    elif isinstance(trial.outcome, FileRefusedError):
        console.say(f"With the settings below, it would still be refused: {trial.outcome}\n")
    else:
        _show(trial, "With the settings below, it")


def _origin(path: Path, inbox: Path, feed: Feed | None, source: str | None) -> tuple[Feed | None, str | None]:
    """The feed and source that were named, completed from the file's place in the inbox."""
    if source is not None:
        own = Feed(feed_of(source))
        if feed not in (None, own):
            raise UsageError(
                f"The source {source} belongs to {own}, not {feed}. Leave out --feed, or name it as in costs/ups."
            )
        return own, source
    folder = path.absolute().parent.resolve()
    folders = folder.relative_to(inbox.resolve()).parts if folder.is_relative_to(inbox.resolve()) else ()
    inner = "/".join((*folders, path.name))
    name = "reports" if folders[:1] == ("reports",) else feed_in(inner)
    if folders and name and feed in (None, name):
        return Feed(name), source_of(inner)
    return feed, None


def _show(inspection: "Inspection", file: Path | str) -> None:
    outcome = inspection.outcome
    if isinstance(outcome, FileRefusedError):
        console.warn(f"{file} would be refused: {outcome}\n")
    else:
        _show_reading(inspection, outcome, file)
    if inspection.reasons:
        console.say("Quarantined:")
        _table([(counted(count, "row"), f"as line {line}: {why}") for count, line, why in inspection.reasons], 200)


def _show_reading(inspection: "Inspection", outcome: "ReadSummary", file: Path | str) -> None:
    doubts = [doubt for doubt in outcome.doubts if doubt.details.get("looks_cut", True)]
    counts = f"{counted(outcome.rows_read, 'row')}, {outcome.rows_quarantined:,} quarantined"
    counts += f", {outcome.rows_filtered:,} filtered" if outcome.rows_filtered else ""
    fate = "wait for an answer, and then load" if doubts else "load"
    console.say(f"{file} would {fate} as {inspection.options.feed}: {counts}.\n")
    _table(list(outcome.form.items()), 80)
    if renamed := [(column, f'from "{name}"') for column, name in outcome.columns.items() if name != column]:
        _table(renamed, 80)
    if outcome.ignored:
        console.say(f"Ignored columns: {', '.join(name[:80] for name in outcome.ignored)}\n")
    for warning in outcome.warnings:
        console.say(f"Warning: {warning}\n")
    if inspection.rows:
        console.say(f"First rows, with times in UTC and dates in {inspection.options.business_timezone}:")
        _table([inspection.columns, *inspection.rows], CELL_CHARACTERS)
    for doubt in outcome.doubts:
        subject = f' about "{doubt.subject}"' if doubt.subject else ""
        condition = "" if doubt in doubts else ", if its source's earlier files ended their last lines"
        console.say(f"It would raise the question {doubt.kind}{subject}{condition}:")
        _table([(example,) for example in doubt.examples[:3]], 200)


def _show_report(path: Path, file: Path) -> None:
    from waybill.landing.formats import read_cells
    from waybill.landing.formats.advice.inspection import ROWS_SHOWN

    with TemporaryDirectory(prefix="waybill-inspect-") as folder:
        try:
            table = read_cells(path, Path(folder))
        except FileRefusedError as refusal:
            raise FileRefusedError(f"{file} would be refused: {refusal}") from None
    uneven = sum(len(row) != len(table.columns) for row in table.rows)
    console.say(f"{file} would be read as a report: {counted(len(table.rows), 'row')}, {uneven:,} short or long.\n")
    for warning in table.warnings:
        console.say(f"Warning: {warning}\n")
    _table([table.columns, *table.rows[:ROWS_SHOWN]], CELL_CHARACTERS)


def _table(rows: Sequence[Sequence[str]], most_characters: int) -> None:
    texts = [[printable(cell).replace("\n", "\\n") for cell in row] for row in rows]
    texts = [
        [cell if len(cell) <= most_characters else cell[:most_characters] + "..." for cell in row] for row in texts
    ]
    widths = [max(len(row[index]) for row in texts if index < len(row)) for index in range(max(map(len, texts)))]
    for row in texts:
        console.say("".join(f"  {cell:{width}}" for cell, width in zip(row, widths, strict=False)).rstrip())
    console.say("")
