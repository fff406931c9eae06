"""Which delivered rows a candidate must look at again: whole readings, and spans of time."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

from waybill.core import clock
from waybill.transform import reference
from waybill.warehouse import contents
from waybill.warehouse.scope import Pending, Span
from waybill.warehouse.writer import Writer

SPANS = "int_pending_spans"


def find(writer: Writer, then: dict[str, Any], *, is_all: bool, has_spans: bool) -> Pending:
    """`then` has the settings of the published version."""
    aliases, old_aliases = contents.carrier_aliases(writer), then.get("carrier_aliases", {})
    respelled = [spelling for spelling, _ in aliases.items() ^ old_aliases.items()]
    with_those = contents.readings_with(writer, respelled)
    readings = writer.warehouse.column(
        """
        select reading_id from raw.reading_states as states left join published.readings as seen using (reading_id)
        where feed = 'events' and (
            states.is_live != coalesce(seen.is_live, false)
            or seen.is_live and (? or states.ranking != seen.ranking or list_contains(?::bigint[], reading_id))
        )
        """,
        *(is_all, with_those),
    )
    if is_all or not writer.published_version:
        return Pending(readings)
    spans = list(_of_reference_data(writer)) if has_spans else []
    if writer.settings.rating:
        # A tariff that goes by another name now prices another carrier's parcels.
        for spelling in _in_published_tariffs(writer, respelled):
            names = {each.get(spelling, spelling) for each in (aliases, old_aliases)}
            spans += [Span(datetime.min, datetime.max, name, writer.settings.rating.event) for name in names]
    spans += [span._replace(carrier_id=name) for span in spans for name in aliases if aliases[name] == span.carrier_id]
    backfills = writer.warehouse.rows("select starts_at, ends_at from control.backfills")
    return Pending(readings, _joined(spans), [Span(*times) for times in backfills])


def add_backfill(writer: Writer, first: date, last: date) -> None:
    start, end = (clock.start_of_day(day, writer.settings.timezone) for day in (first, last + timedelta(1)))
    writer.warehouse.execute(
        "insert into control.backfill_requests values (?, ?, ?, ?, ?, false)", writer.run_id, first, last, start, end
    )


def end_backfills(writer: Writer) -> None:
    writer.warehouse.execute("update control.backfill_requests set is_settled = true where not is_settled")


def _of_reference_data(writer: Writer) -> Iterator[Span]:
    settings = writer.settings
    for feed, carrier_id, *times in writer.warehouse.rows(
        f"select distinct feed, carrier_id, starts_at, ends_at from analytics.{SPANS}"
    ):
        start, end = times if feed == "carriers" else (clock.start_of_day(at.date(), settings.timezone) for at in times)
        event_type = settings.rating.event if settings.rating and feed in reference.OF_TARIFFS else None
        yield Span(start, end, carrier_id, event_type)


def _in_published_tariffs(writer: Writer, spellings: list[str]) -> list[str]:
    return writer.warehouse.column(
        """
        select distinct carrier_id from raw.contents semi join published.reference_readings using (reading_id)
        where list_contains(?::varchar[], carrier_id)
        """,
        spellings,
    )


def _joined(spans: list[Span]) -> list[Span]:
    """Those that touch become one. A file of rates gives one for each day."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.carrier_id or "", span.event_type or "", span.start)):
        if joined and joined[-1][2:] == span[2:] and span.start <= joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined
