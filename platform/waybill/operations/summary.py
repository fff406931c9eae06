"""What one run landed, changed and published, in a few lines."""

from dataclasses import dataclass

from waybill import finance
from waybill.core.home import Home
from waybill.core.wording import counted, date_ranges, listed, money
from waybill.operations.findings import of_question
from waybill.operations.pipeline import outcome_of
from waybill.operations.stopping import STOPPED
from waybill.publishing import reports
from waybill.questions import open_questions
from waybill.transform import checks
from waybill.warehouse.writer import Writer


@dataclass(frozen=True)
class Summary:
    lines: list[str]
    problem: str | None
    """Why the run failed, if it did."""
    exit_status: int


def summarize(writer: Writer, has_landed: bool, other_problem: str | None = None) -> Summary:
    """`other_problem` is what failed beside the load, such as an asset of the user's own."""
    outcome, detail = outcome_of(writer)
    # A report's dead link only warns.
    unloaded = writer.warehouse.rows(
        "select path, kind = 'file' from raw.unloaded where run_id = ? and kind != 'link' order by path", writer.run_id
    )
    lines = [_landed(writer)] if has_landed else []
    if refused := [path for path, is_file in unloaded if is_file]:
        lines.append(f"Refused {counted(len(refused), 'file')}: {listed(refused)}.")
    if unread := [path for path, is_file in unloaded if not is_file]:
        lines.append(f"Could not read {listed(unread)}.")
    lines += (f"Warning: {result}." for result in checks.failed(writer, "warn"))

    version = writer.published_version
    readers = f"Readers are still on version {version}." if version else "Nothing is published yet."
    if writer.warehouse.value("select count(*) from published.versions where run_id = ?", writer.run_id):
        lines += _published(writer, version)
        readers = f"Readers are on version {version}."
    elif outcome == "unchanged":
        lines.append(f"No shipment or carrier changed, so there is no new version. {readers}")
    lines += [*finance.summary_lines(writer), *reports.summary_lines(writer)]
    suffix = () if Home.locate() == writer.home else ("--home", writer.home.root)
    for question in (asked := open_questions(writer.warehouse)):
        lines += ["", *of_question(writer.warehouse, question).lines(suffix)]
    if outcome == "held":
        return Summary([*lines, *(f"Held: {reason}." for reason in detail.splitlines()), readers], None, 3)
    if outcome in ("published", "unchanged"):
        return Summary(lines, other_problem, 1 if other_problem else 4 if unloaded or asked else 0)
    verdict = "Publication was blocked" if outcome == "blocked" else "The run failed"
    return Summary([*lines, readers], f"{verdict}: {detail or STOPPED}", 1)


def _landed(writer: Writer) -> str:
    [(files, rows, quarantined)] = writer.warehouse.rows(
        """
        select count(*), sum(rows_read), sum(rows_quarantined)
        from (
            select delivery_id, rows_read, rows_quarantined from raw.reading_states where is_latest
            union all
            select delivery_id, rows_read, 0 from raw.report_readings
        )
        where delivery_id in (select delivery_id from raw.deliveries where run_id = ?)
        """,
        writer.run_id,
    )
    if not files:
        return "Landed nothing new."
    return f"Landed {counted(files, 'file')} with {counted(rows, 'row')}, {quarantined or 0:,} quarantined."


def _published(writer: Writer, version: int) -> list[str]:
    causes = writer.warehouse.rows(
        """
        select cause, sum(rows_changed), sum(revenue_delta), list(distinct event_date)
        from published.changes where version = ?
        group by cause order by cause != 'new', cause
        """,
        version,
    )
    [(row_count, revenue)] = writer.warehouse.rows(
        "select row_count, revenue from published.versions where version = ?", version
    )
    return [
        *(
            f"  {cause:<14} {counted(rows, 'row'):>14}  revenue {money(delta, signed=True):>15}  {date_ranges(days)}"
            for cause, rows, delta, days in causes
        ),
        f"Published version {version}: {counted(row_count, 'row')}, revenue {money(revenue)}"
        + ("." if causes else ". Only dim_carrier changed."),
    ]
