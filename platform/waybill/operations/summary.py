"""What one run landed, what it changed, and what needs doing. A line that belongs to the one above it is indented."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from waybill import exporting, finance
from waybill.core.columns import FILTERED
from waybill.core.home import Home
from waybill.core.wording import command, counted, date_ranges, money
from waybill.operations.findings import Words, of_check, of_question
from waybill.operations.pipeline import outcome_of
from waybill.operations.stopping import STOPPED
from waybill.publishing import reports
from waybill.questions import open_questions
from waybill.transform import checks
from waybill.warehouse import raw
from waybill.warehouse.writer import Writer


@dataclass(frozen=True)
class Summary:
    landed: list[str]
    changed: list[str]
    to_do: list[str]
    problem: str | None
    """Why the run failed, if it did."""
    exit_status: int


def summarize(writer: Writer, has_landed: bool, other_problem: str | None = None) -> Summary:
    """`other_problem` is what failed beside the load, such as an asset of the user's own."""
    outcome, detail = outcome_of(writer)
    suffix = () if Home.locate() == writer.home else ("--home", writer.home.root)
    left_out = [*_unloaded(writer, suffix)]
    for question in open_questions(writer.warehouse):
        left_out += of_question(writer.warehouse, question).lines(suffix)
    to_do = [*_warnings(writer, suffix), *_lost_rows(writer, suffix), *left_out]

    if outcome == "held":
        to_do += [*(f"Held: {reason}." for reason in detail.splitlines()), *_ways_to_end_a_hold(writer, suffix)]
        problem, exit_status = None, 3
    elif outcome in ("published", "unchanged"):
        problem, exit_status = other_problem, 1 if other_problem else 4 if left_out else 0
    else:
        verdict = "Publication was blocked" if outcome == "blocked" else "The run failed"
        problem, exit_status = f"{verdict}: {detail or STOPPED}", 1
    changed = [*_published(writer, outcome), *finance.summary_lines(writer), *reports.summary_lines(writer)]
    return Summary(_landed(writer) if has_landed else [], changed, to_do, problem, exit_status)


def with_exports(summary: Summary, home: Home, names: Iterable[str]) -> Summary:
    """Exports follow once the writer has gone. The run has warned of the cause of one that failed."""
    changed, to_do = list(summary.changed), list(summary.to_do)
    for name in names:
        outcome = exporting.last_outcome(home, name)
        (to_do if outcome.problem else changed).append(f"Export {name}: {outcome}.")
    return replace(summary, changed=changed, to_do=to_do)


def _landed(writer: Writer) -> list[str]:
    feeds = writer.warehouse.rows(
        """
        select feed, count(*), sum(rows_read), sum(rows_quarantined), sum(rows_filtered)
        from (
            select delivery_id, rows_read, rows_quarantined, rows_filtered from raw.reading_states where is_latest
            union all
            select delivery_id, rows_read, 0, 0 from raw.report_readings
        )
        inner join raw.deliveries using (delivery_id)
        where run_id = ?
        group by feed order by feed
        """,
        writer.run_id,
    )
    if not feeds:
        return ["Landed nothing new."]
    files, rows, quarantined = (sum(feed[place] for feed in feeds) for place in (1, 2, 3))
    return [
        f"Landed {counted(files, 'file')} with {counted(rows, 'row')}, {quarantined:,} quarantined.",
        *(
            f"  {feed}: {counted(files, 'file')}, {counted(rows, 'row')}" + f", {filtered:,} filtered" * bool(filtered)
            for feed, files, rows, _, filtered in feeds
        ),
    ]


def _published(writer: Writer, outcome: str | None) -> list[str]:
    version = writer.published_version
    totals = writer.warehouse.rows(
        "select row_count, revenue from published.versions where version = ? and run_id = ?", version, writer.run_id
    )
    if not totals:
        readers = f"Readers are still on version {version}." if version else "Nothing is published yet."
        is_quiet = outcome == "unchanged" and version
        return [f"No shipment or carrier changed, so there is no new version. {readers}" if is_quiet else readers]
    [(row_count, revenue)] = totals
    causes = writer.warehouse.rows(
        """
        select cause, sum(rows_changed), sum(revenue_delta), sum(cost_delta), list(distinct event_date)
        from published.changes where version = ?
        group by cause order by cause != 'new', cause
        """,
        version,
    )
    cells = [
        (cause, counted(rows, "row"), money(revenue, signed=True), money(cost, signed=True), date_ranges(days))
        for cause, rows, revenue, cost, days in causes
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    layout = "  {:<{w[0]}}  {:>{w[1]}}  revenue {:>{w[2]}}  cost {:>{w[3]}}  {}"
    return [
        f"Published version {version}: {counted(row_count, 'row')}, revenue {money(revenue)}."
        + " No shipment changed." * (not causes),
        *(layout.format(*row, w=widths) for row in cells),
    ]


def _warnings(writer: Writer, suffix: Words) -> Iterator[str]:
    """Most warnings need nothing done, so their advice is left to `status`."""
    for result in (results := checks.failed(writer, "warn")):
        finding = of_check(writer.warehouse, result)
        yield from replace(finding, headline=f"Warning: {finding.headline}", steps=()).lines()
    if results:
        yield f"  `{command('status', *suffix)}` says what to do about {'it' if len(results) == 1 else 'each'}."


def _lost_rows(writer: Writer, suffix: Words) -> Iterator[str]:
    """Every file that this run read, or read again, and could not use whole."""
    readings = writer.warehouse.rows(
        """
        select reading_id, feed, path, rows_quarantined, rows_read from raw.reading_states
        where is_latest and not is_withdrawn and rows_quarantined > 0
            and reading_id in (select reading_id from raw.readings where run_id = ?)
        order by path, reading_id
        """,
        writer.run_id,
    )
    if not readings:
        return
    among = f"reading_id in ({', '.join(str(reading[0]) for reading in readings)})"
    feeds = {reading[1] for reading in readings}
    files = [file for feed in feeds for file in raw.files(writer.warehouse, writer.home, feed, among)]
    rows = raw.scan(files, {"reading_id": "bigint", "line": "bigint", "reason": "varchar"})
    examples = dict(
        writer.warehouse.rows(
            f"select reading_id, arg_min(concat(line, ': ', reason), line) from {rows} where reason != ? group by 1",
            FILTERED,
        )
    )
    yield f"Some rows of {counted(len(readings), 'file')} can't be used, and are quarantined."
    for reading_id, _, path, lost, read in readings:
        yield f"  {path}: {lost:,} of {counted(read, 'row')}, as on line {examples[reading_id]}"
    yield "  Have them sent again, or mend a setting and reread. To see them all:"
    yield f"    {command('sql', 'select * from quarantine', *suffix)}"


def _unloaded(writer: Writer, suffix: Words) -> Iterator[str]:
    """The run has warned of each, with its cause. A report's dead link only warns."""
    unloaded = writer.warehouse.rows(
        "select path, kind = 'file' from raw.unloaded where run_id = ? and kind != 'link' order by path", writer.run_id
    )
    if refused := [path for path, is_file in unloaded if is_file]:
        yield f"Refused {counted(len(refused), 'file')}: {', '.join(refused)}."
        yield f"  Mend the file or its settings, and run again. `{command('status', *suffix)}` says more."
    if unread := [path for path, is_file in unloaded if not is_file]:
        yield f"Could not read {', '.join(unread)}."
        yield f"  Mend the access, and run again. `{command('status', *suffix)}` says more."


def _ways_to_end_a_hold(writer: Writer, suffix: Words) -> Iterator[str]:
    for result in (results := checks.failed(writer, "hold")):
        yield from replace(of_check(writer.warehouse, result), details=()).lines(suffix)[1:]
    if not results:
        yield f"  `{command('status', *suffix)}` says how to go on."
