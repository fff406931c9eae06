"""What people do with breaks. The dbt model `breaks` opens, clears and reopens them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from waybill.core.errors import UsageError, WaybillError
from waybill.core.wording import listed, money
from waybill.finance.months import Month
from waybill.finance.reconciliation import refresh
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer


@dataclass(frozen=True)
class Break:
    break_id: int
    kind: str
    event_date: date
    carrier_id: str
    difference: Decimal
    overbilled_shipments: Decimal
    owner: str
    status: str

    def __str__(self) -> str:
        cause = describe(self.kind, self.difference, self.overbilled_shipments)
        return f"Break {self.break_id}: {self.carrier_id} on {self.event_date}, {cause} (owner {self.owner})"


def describe(kind: str, difference: Decimal, overbilled_shipments: Decimal) -> str:
    if kind == "restatement":
        return f"revenue restated by {money(difference, signed=True)}"
    if overbilled_shipments > max(difference, Decimal(0)):
        return f"shipments overbilled by {money(overbilled_shipments)} and others billed short"
    return f"billed {money(abs(difference))} {'over' if difference > 0 else 'short'}"


def find(writer: Writer, condition: str, *parameters: object) -> list[Break]:
    rows = writer.warehouse.rows(
        "select break_id, kind, event_date, carrier_id, difference, overbilled_shipments, owner, status "
        f"from finance.breaks where {condition} order by break_id",
        *parameters,
    )
    return [Break(*row) for row in rows]


def resolve(
    writer: Writer,
    break_ids: Collection[int | str] = (),
    *,
    by: str,
    reason: str,
    month: Month | str | None = None,
    carrier: str | None = None,
) -> list[Break]:
    """Settle the open breaks that meet every condition given, and return them. One wrong id settles none."""
    if not break_ids and month is None and carrier is None:
        raise UsageError("Say which breaks to resolve: give their ids, --month or --carrier.")
    period = None if month is None else Month.parse(month)
    refresh(writer)
    candidates = _named(writer, break_ids) if break_ids else find(writer, "status = 'open'")
    if carrier is not None:
        carrier = _known_carrier(writer, carrier)
    chosen = [
        each
        for each in candidates
        if each.status == "open" and period in (None, Month.of(each.event_date)) and carrier in (None, each.carrier_id)
    ]
    if not chosen:
        return []
    ids = [each.break_id for each in chosen]
    with writer.warehouse.transaction():
        log_action(writer, "resolve", ", ".join(map(str, ids)), by=by, reason=reason)
        writer.warehouse.execute(
            """
            update finance.breaks
            set status = 'resolved', settled_at = ?, resolved_by = ?, reason = ?,
                resolved_difference = difference, resolved_overbilled_shipments = overbilled_shipments
            where break_id in (select unnest(?))
            """,
            *(writer.now, by.strip(), reason.strip(), ids),
        )
    return chosen


def _named(writer: Writer, break_ids: Collection[int | str]) -> list[Break]:
    wanted = {str(break_id).strip() for break_id in break_ids}
    named = find(writer, "cast(break_id as varchar) in (select unnest(?))", list(wanted))
    if unknown := wanted - {str(each.break_id) for each in named}:
        raise WaybillError(
            f"No break has the id {listed(sorted(unknown))}, so none was resolved. "
            "waybill sql \"select * from breaks where status = 'open'\" lists them."
        )
    return named


def _known_carrier(writer: Writer, carrier: str) -> str:
    known = writer.warehouse.column(
        "select carrier_id from finance.breaks union select carrier_id from finance.reconciliation "
        "where carrier_id is not null order by all"
    )
    if carrier.strip() not in known:
        raise WaybillError(f'No carrier has the id "{carrier}". The ids are {listed(known, most=20) or "none yet"}.')
    return carrier.strip()
