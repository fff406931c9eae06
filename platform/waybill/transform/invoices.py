"""Builds the models that compare cost files with each other, and their numbers with the parcels'."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from waybill.transform import builds
from waybill.transform.graph import Project
from waybill.warehouse import invoices
from waybill.warehouse.writer import Writer

REPLACEMENTS, DOUBTS, RENAMED = "int_replacements", "int_invoice_doubts", "int_renamed_shipments"
_STEPS = ("int_compared_lines", REPLACEMENTS, "int_compared_charges", DOUBTS)


@dataclass(frozen=True)
class _Comparison(builds.Stage):
    """Finance's stage, with what `compared_readings()` gives its SQL."""

    readings: dict[str, list[int]]

    def passes(self, writer: Writer, project: Project, names: list[str]) -> Iterator[builds.Pass]:
        yield names, {"compared_readings": self.readings}


def compare(writer: Writer, judged: Collection[int], met: Collection[int], up_to: str) -> None:
    """`met` is what `invoices.met_by` gives for the readings that are judged. Nothing is settled."""
    _build(writer, judged, met, _STEPS[: _STEPS.index(up_to) + 1])


def _build(writer: Writer, judged: Collection[int], met: Collection[int], models: Collection[str]) -> None:
    readings = {"judged": sorted(judged), "all": sorted({*judged, *met})}
    stage = _Comparison("finance", lambda _: builds.fingerprint(readings), readings)
    builds.build(writer, stage, models).raise_for_errors()


def renamed_shipments(writer: Writer) -> str:
    """A query for the next state of finance.renamed_shipments."""
    numbers = writer.warehouse.column("from finance.parcel_invoices")
    if not (readings := invoices.readings_with(writer, numbers)):
        return "from finance.renamed_shipments where false"
    _build(writer, readings, (), [RENAMED])
    return f"select carrier_id, invoice_id, shipment_id, parcel_id from analytics.{RENAMED}"


def replacements(writer: Writer, since: int, among: Collection[int] | None = None) -> str:
    """A query for the next state of finance.replacements, once the files from a standing on are judged again."""
    able = invoices.able_to_replace(writer, since)
    judged = [each for each in able if among is None or each in among]
    again = f"select reading_id from finance.cost_files where is_live and standing >= {since}"
    query = f"from finance.replacements where reading_id not in ({again})"
    if judged and (met := [each for each in invoices.met_by(writer, judged) if among is None or each in among]):
        compare(writer, judged, met, up_to=REPLACEMENTS)
        query += (
            f" union all select reading_id, line, carrier_id, invoice_id from analytics.{REPLACEMENTS} "
            f"where is_certain and reading_id in ({', '.join(map(str, judged))})"
        )
    return query
