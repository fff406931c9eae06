"""Tells the engineer on call of each finding, once. A problem with alerts never fails a load."""

import logging

import duckdb

from waybill.operations.alerts import findings, notices
from waybill.operations.alerts.outbox import Alert, Outbox
from waybill.operations.alerts.sending import send
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


def send_new_findings(writer: Writer) -> None:
    """One alert for all that is new, after any that could not be sent before."""
    urls, outbox = writer.settings.alerts.urls, Outbox(writer.home)
    try:
        if urls:
            _record_alert(writer)
            _post_recorded_alerts(writer, outbox)
        else:
            findings.mark_reviewed(writer)
    except (duckdb.Error, OSError) as error:
        log.warning("The run's findings could not be recorded, and wait for the next run: %s", error)
        if urls:
            _report_breakdown(writer, outbox, error)
    for problem in outbox.send(urls):
        log.warning("%s", problem)


def _record_alert(writer: Writer) -> None:
    news = findings.find_new(writer)
    with writer.warehouse.transaction():
        if news.notices:
            alert = notices.compose(news.notices, writer.home, writer.published_version)
            writer.warehouse.execute(
                "insert into control.alerts values (?, ?, ?, false)", writer.run_id, alert.title, alert.body
            )
            writer.warehouse.execute(
                "insert into control.findings select unnest(string_split(?, ' ')), ?",
                *(" ".join(news.fingerprints), writer.run_id),
            )
        findings.mark_reviewed(writer)


def _post_recorded_alerts(writer: Writer, outbox: Outbox) -> None:
    for run_id, title, body in writer.warehouse.rows(
        "select run_id, title, body from control.alerts where not is_posted order by run_id"
    ):
        outbox.post(f"run-{run_id}", Alert(title, body))
        writer.warehouse.execute("update control.alerts set is_posted = true where run_id = ?", run_id)


def _report_breakdown(writer: Writer, outbox: Outbox, error: Exception) -> None:
    """The warehouse takes no more statements, as on a full disk, where the outbox may not work either."""
    alert = notices.compose([notices.of_failed_run(str(error))], writer.home, version=None)
    try:
        outbox.post(f"breakdown-{writer.today}", alert)
    except OSError:
        for url in writer.settings.alerts.urls:
            send(url, alert.title, alert.body)
