"""Why a day's totals are what they are: by version, by cause, by file and by row. It reads only what is published."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from waybill.core.errors import UsageError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.evidence.access import read_version
from waybill.evidence.row_changes import CAUSING_FILES, IS_CAUSING_FILE, RowChange, paired
from waybill.warehouse import Warehouse
from waybill.warehouse.log import signed

_FIRST_ROWS = ("new", "late")
"""Causes that only add. They are most of the log, and need no pairing."""


@dataclass(frozen=True)
class Totals:
    rows: int = 0
    revenue: Decimal = Decimal(0)
    cost: Decimal = Decimal(0)

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.rows + other.rows, self.revenue + other.revenue, self.cost + other.cost)


@dataclass(frozen=True)
class FileEffect:
    delivery_id: int | None
    path: str | None
    carriers: list[str | None]
    delta: Totals


@dataclass(frozen=True)
class Step:
    """What one cause did to the day in one version."""

    version: int
    published_at: datetime
    cause: str
    adjusts: str | None
    """The period that it is booked to, if the day's own was frozen before it."""
    delta: Totals
    after: Totals
    files: list[FileEffect]
    """The largest effect first, as for `rows`."""
    rows: list[RowChange]
    row_count: int
    """How many rows changed, of which `rows` are the largest."""


@dataclass(frozen=True)
class Action:
    version: int
    """The first that was published after it."""
    action: str
    subject: str | None
    done_by: str
    reason: str | None


@dataclass(frozen=True)
class Explanation:
    version: int
    opening: Totals
    steps: list[Step]
    actions: list[Action]
    is_held: bool
    """Whether the last load left changes unpublished, on any day."""

    @property
    def closing(self) -> Totals:
        return self.steps[-1].after if self.steps else self.opening


def explain(
    home: Home, day: date, *, carrier: str | None = None, version: int | None = None, since: int = 0, limit: int = 10
) -> Explanation:
    """The changes after version `since`, with at most `limit` rows a step. An empty `carrier` is the blank one.

    With a limit of 0 the steps have their totals alone, and the log's rows are not read.
    """
    scope = f"event_date = {literal(day)}"
    if carrier is not None:
        scope += f" and carrier_id is not distinct from {literal(carrier.strip() or None)}"
    with read_version(home, version) as reader:
        last = reader.value("select coalesce(max(version), 0) from versions")
        if since > last:
            raise UsageError(f"--since {since} is after version {last}, the last one to be explained.")
        sums = reader.rows(
            f"""
            select version, published_at, cause, any_value(period) filter (is_adjustment),
                sum(row_delta), sum(revenue_delta), sum(cost_delta)
            from changes inner join versions using (version)
            left join (select distinct version, event_date, period, is_adjustment from bookings)
                using (version, event_date)
            where {scope} group by version, published_at, cause
            order by version, cause != 'new', cause != 'late', cause
            """
        )
        opening = running = sum((Totals(*row[4:]) for row in sums if row[0] <= since), Totals())
        steps = []
        for number, published_at, cause, adjusts, *amounts in (row for row in sums if row[0] > since):
            delta = Totals(*amounts)
            running += delta
            log = f"(from {signed(reader, home, f'version = {number}')} where cause = {literal(cause)})"
            files = _files(reader, log, scope) if limit else []
            rows, row_count = _largest_rows(reader, log, scope, cause, limit) if limit else ([], 0)
            steps.append(Step(number, published_at, cause, adjusts, delta, running, files, rows, row_count))
        outcome = reader.value("select arg_max(outcome, run_id) from control.runs where outcome is not null")
        return Explanation(last, opening, steps, _actions(reader), version is None and outcome in ("held", "blocked"))


def _files(reader: Warehouse, log: str, scope: str) -> list[FileEffect]:
    rows = reader.rows(
        f"""
        with log as (
            select delivery_id, cause, carrier_id, sign, count(*) as row_count,
                coalesce(sum(revenue), 0) as revenue, coalesce(sum(carrier_cost), 0) as cost
            from {log} where {scope} group by all
        )
        select files.delivery_id, files.path, list(distinct carrier_id order by carrier_id),
            sum(sign * row_count), sum(sign * revenue) as revenue_delta, sum(sign * cost) as cost_delta
        from log left join {CAUSING_FILES} as files on {IS_CAUSING_FILE}
        group by files.delivery_id, files.path
        order by abs(revenue_delta) desc, abs(cost_delta) desc, files.delivery_id
        """
    )
    return [FileEffect(delivery_id, path, carriers, Totals(*delta)) for delivery_id, path, carriers, *delta in rows]


def _largest_rows(reader: Warehouse, log: str, scope: str, cause: str, limit: int) -> tuple[list[RowChange], int]:
    """Those that moved the most revenue, then cost, and how many there are in all."""
    if cause in _FIRST_ROWS:
        size = "abs(revenue) desc nulls last, abs(carrier_cost) desc nulls last"
        changes = paired(reader, f"from {log} where {scope} order by {size}, reading_id, line limit {limit}")
        changes.sort(key=_size, reverse=True)
        return changes, reader.value(f"select count(*) from {log} where {scope}")
    reader.execute(
        f"""
        create or replace temporary table changed_keys as
        select shipment_id, event_type, sum(sign * revenue) as revenue, sum(sign * carrier_cost) as cost
        from {log} where {scope} group by shipment_id, event_type
        """
    )
    largest = f"""
        select shipment_id, event_type from changed_keys
        order by abs(coalesce(revenue, 0)) desc, abs(coalesce(cost, 0)) desc, shipment_id, event_type limit {limit}
    """
    places = {key: place for place, key in enumerate(reader.rows(largest))}
    # A row that moved has its other half on another date or carrier, so this looks beyond the scope.
    changes = paired(reader, f"from {log} semi join ({largest}) using (shipment_id, event_type)")
    changes.sort(key=lambda change: places[change.shipment_id, change.event_type])
    return changes, reader.value("select count(*) from changed_keys")


def _size(change: RowChange) -> tuple[Decimal, Decimal]:
    assert change.after
    return abs(change.after.revenue or Decimal(0)), abs(change.after.carrier_cost or Decimal(0))


def _actions(reader: Warehouse) -> list[Action]:
    """What people did that decides what a version holds."""
    rows = reader.rows(
        """
        with published as (
            select version, started_at from published.versions inner join control.runs using (run_id)
        )
        select published.version, action, subject, done_by, reason
        from actions asof inner join published on actions.recorded_at <= published.started_at
        where action in ('withdraw', 'restore', 'reread', 'accept', 'pause')
        order by action_id
        """
    )
    return [Action(*row) for row in rows]
