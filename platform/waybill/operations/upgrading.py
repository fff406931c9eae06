"""An upgraded home's first load restates its history under today's defaults, and holds if an amount would move."""

import json
import logging
from collections.abc import Iterator
from datetime import date

from waybill import finance
from waybill.core.errors import WaybillError
from waybill.core.wording import listed, money
from waybill.landing import readings, rereading
from waybill.landing.formats import READER_VERSION
from waybill.transform import candidate, checks, state, upgrade
from waybill.transform.project import load_project
from waybill.warehouse import log, parquet, setup
from waybill.warehouse.writer import Writer

logger = logging.getLogger(__name__)

_Effect = tuple[date, str | None, str]


def read_old_files_again(writer: Writer) -> None:
    """Those that today's reader may read otherwise, under the settings that they had. It is done once."""
    if upgrade.is_due(writer):
        setup.made_from(writer.warehouse, "old readings", READER_VERSION, lambda: _read_again(writer))


def _read_again(writer: Writer) -> None:
    is_unpublished = "not states.asks_nothing"
    may_differ = f"(states.rows_quarantined > 0 or states.feed = 'costs' or {is_unpublished})"
    for old in readings.loaded_deliveries(writer, f"is_live and reader_version < ? and {may_differ}", READER_VERSION):
        options = old.options.model_copy(update={"start_date": min(old.options.start_date, writer.settings.first_date)})
        try:
            [new] = readings.read_again(writer, [old], lambda _, options=options: options).values()  # type: ignore[misc]
        except WaybillError as refusal:
            logger.warning("%s It keeps the rows that it had.", refusal)
            continue
        if new.summary.doubts or rereading.compare(writer, old, new).rows:
            with writer.warehouse.transaction():
                readings.record(writer, {old.delivery_id: new})
        else:
            new.rows.clear()


def check_the_restatement(writer: Writer) -> None:
    """Of a candidate that is built. What it records holds publication as a monitor's failure does."""
    if not upgrade.is_due(writer):
        return
    rows = _restated_rows(writer)
    effects = [*_of_facts(writer, rows)] + [
        (day, carrier, f"that day's invoice lines by {money(amount, signed=True)}")
        for day, carrier, amount in finance.restated_invoices(writer)
    ]
    advice = _advice(writer, rows) if effects else ""
    failures = [(day, carrier, f"this release's defaults change {text}. {advice}") for day, carrier, text in effects]
    checks.record_hold(writer, upgrade.CHECK, candidate.CANDIDATE.name, failures)


def _restated_rows(writer: Writer) -> str:
    """One row for each shipment, event type, date and carrier whose amounts the restatement changes."""
    files = [file for file, kind in log.change_set_files(writer.warehouse, writer.home) if kind == "added"]
    changes = parquet.read(files) if files else parquet.scan([], log.columns(writer.warehouse))
    return f"""(
        select event_date, carrier_id, event_type, sum(sign) as more_rows,
            coalesce(sum(sign * revenue), 0) as more_revenue, coalesce(sum(sign * carrier_cost), 0) as more_cost
        from {changes} where cause not in ('new', 'late', 'correction', 'void')
        group by event_date, carrier_id, event_type, shipment_id having more_revenue != 0 or more_cost != 0
    )"""


def _of_facts(writer: Writer, rows: str) -> Iterator[_Effect]:
    for day, carrier, revenue, cost in writer.warehouse.rows(
        f"select event_date, carrier_id, sum(more_revenue), sum(more_cost) from {rows} group by all order by all"
    ):
        yield (
            day,
            carrier,
            f"that day's revenue by {money(revenue, signed=True)} and cost by {money(cost, signed=True)}",
        )


def _advice(writer: Writer, rows: str) -> str:
    from waybill.transform import dbt_runner

    template = "{{ repeats_only_by_default('event_type', this_run()) }}"
    run = {"WAYBILL_RUN": json.dumps(state.of_run(writer), default=str)}
    now_repeats = dbt_runner.render(writer.home, load_project(writer.home), template, run)
    types = writer.warehouse.column(f"select distinct event_type from {rows} where more_rows > 0 and {now_repeats}")
    advice = "`waybill diff` shows the effect, and `waybill accept` publishes it"
    if not types:
        return advice
    return (
        f"The event type {listed(sorted(types))} has money and now repeats, so each of its times counts. If a later "
        f"row corrects the earlier one, set single_events = {json.dumps(sorted(types))} in waybill.toml, and run "
        f"again. Otherwise {advice}"
    )
