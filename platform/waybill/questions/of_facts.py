"""The questions that rows raise when they meet other rows. dbt's `int_doubts` finds them, as part of the candidate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from waybill.core import clock
from waybill.core.doubts import Doubt
from waybill.core.wording import counted, listed, money
from waybill.landing import file_names
from waybill.questions.model import Answer, Case, Detector, File, Kind, Trial
from waybill.transform import reference
from waybill.warehouse import contents

_FEEDS = ("events",)


@dataclass(frozen=True)
class _Row:
    file: File | None
    """None for a published fact."""
    line: int
    event_type: str
    carrier_id: str | None
    at: datetime
    amount: Decimal | None
    arrival: int
    currency: str | None
    """None is the home's."""

    @property
    def priced(self) -> str:
        return "no amount" if self.amount is None else f"{money(self.amount)} {self.currency or ''}".rstrip()

    def place_beside(self, other: "_Row") -> str:
        if self.file is None:
            return "in a published row"
        return f"on line {self.line}" + ("" if self.file == other.file else f" of {self.file.path}")


@dataclass(frozen=True)
class _Pair:
    """An example of `count` pairs of rows. The first ranks higher, or is later."""

    shipment_id: str
    first: _Row
    second: _Row
    count: int
    stake: Decimal
    stake_currency: str | None

    def doubts(
        self, kind: str, trial: Trial, says: Callable[[_Row], str], *, waits: _Row | None = None, subject: str = ""
    ) -> Iterator[Doubt]:
        """One for each of the two files that is on trial, or only for that of the row that `waits`."""
        rows = [row for row in (self.first, self.second) if row.file and row.file.reading_id in trial.new]
        rows = [waits] if waits in rows and waits else rows[:1] if waits else rows
        for place, row in enumerate({row.file: row for row in reversed(rows)}.values()):
            other = self.second if row is self.first else self.first
            more = f" ({counted(self.count - 1, 'more is', 'more are')} alike)" if self.count > 1 else ""
            example = (
                f"line {row.line}: {self.shipment_id} has {says(row)}, and {says(other)} {other.place_beside(row)}"
            )
            assert row.file
            yield Doubt(
                kind=kind,
                subject=subject,
                reading_id=row.file.reading_id,
                other_reading_id=other.file.reading_id if other.file else None,
                examples=() if place else (example + more,),
                stake=Decimal(0) if place or self.stake_currency else self.stake,
                foreign_stakes={self.stake_currency: self.stake} if self.stake_currency and not place else {},
                details={
                    **{"event_type": row.event_type, "other_event_type": other.event_type},
                    **{"carrier_id": row.carrier_id, "other_carrier_id": other.carrier_id},
                    "other_source": other.file and other.file.source,
                },
            )


def _pairs(trial: Trial, kind: str) -> Iterator[_Pair]:
    warehouse = trial.writer.warehouse
    if _pairs not in trial.shared:
        trial.shared[_pairs] = warehouse.rows(
            """
            with files as (from raw.reading_states where is_live)
            select kind, shipment_id, pair_count, total_stake, stake_currency,
                (files.reading_id, line, event_type, carrier_id, event_timestamp, amount, files.delivery_order,
                    amount_currency),
                (others.reading_id, other_line, other_event_type, other_carrier_id, other_timestamp, other_amount,
                    others.delivery_order, other_amount_currency)
            from analytics.int_doubts as doubts
            left join files on doubts.delivery_id = files.delivery_id
            left join files as others on doubts.other_delivery_id = others.delivery_id
            order by files.delivery_order, line, others.delivery_order, other_line
            """
        )
    for found, shipment_id, count, stake, currency, *rows in trial.shared[_pairs]:
        if found == kind:
            first, second = (_Row(trial.files.get(row[0]), *row[1:]) for row in rows)
            yield _Pair(shipment_id, first, second, count, stake, currency)


def _every_pair(says: Callable[[_Row], str], *, first_waits: bool = False) -> Detector:
    def detect(trial: Trial, kind: str) -> Iterator[Doubt]:
        for pair in _pairs(trial, kind):
            yield from pair.doubts(kind, trial, says, waits=pair.first if first_waits else None)

    return detect


def _yes_or_no(key: str, if_true: str, if_false: str) -> Callable[[Case], list[Answer]]:
    return lambda case: [
        Answer("true", if_true, {key: True}, case.source),
        Answer("false", if_false, {key: False}, case.source),
    ]


def _repeating_types(case: Case) -> list[str]:
    return sorted({*case.details("event_type"), *case.details("other_event_type")})


def _priced_alike(trial: Trial, kind: str) -> Iterator[Doubt]:
    """Not where one of the amounts may be a tariff's, which has a question of its own."""
    rating, twice = trial.writer.settings.rating, reference.costed_twice(trial.writer)
    for pair in _pairs(trial, kind):
        rows = (pair.first, pair.second)
        if not any(rating and row.event_type == rating.event and row.carrier_id in twice for row in rows):
            yield from pair.doubts(kind, trial, lambda row: f"{row.priced} on {row.event_type}")


def _billable_answers(case: Case) -> Iterator[Answer]:
    """Each keeps one type of every group that shares a price, and those whose money is in no doubt, as a refund's."""
    groups = [{name} for name in {name for names in contents.priced_types(case.writer) for name in names}]
    for doubt in case.doubts:
        pair = {doubt.details["event_type"], doubt.details["other_event_type"]}
        groups = [group for group in groups if not group & pair] + [pair.union(*(g for g in groups if g & pair))]
    repeating = sorted(_repeating_types(case), key=_likeliest_first)
    for name in repeating:
        billable = [name, *sorted(min(group, key=_likeliest_first) for group in groups if name not in group)]
        effect = f"Count the money on {listed(billable, 20)}, and ignore it on every other type."
        yield Answer(name, effect, {"billable_events": billable})
    every = "*" if "all" in repeating else "all"
    yield Answer(every, "Count it on every type, since each is a charge of its own.", {"billable_events": []})


def _likeliest_first(event_type: str) -> tuple[bool, str]:
    return event_type not in ("delivered", "d1"), event_type


BILLABLE_EVENTS = Kind(
    "billable_events",
    _FEEDS,
    _priced_alike,
    lambda case: (
        f"Shipments have one amount on several event types: {listed(_repeating_types(case), 8)}. If the price is just "
        "printed on every scan, counting it each time would multiply it. Which type's money counts?"
    ),
    lambda case: list(_billable_answers(case)),
    is_of_a_source=False,
)


def _scans_or_corrections(trial: Trial, kind: str) -> Iterator[Doubt]:
    """Not of a type whose money the answer about billable events may leave out."""
    in_doubt = {row.event_type for pair in _pairs(trial, BILLABLE_EVENTS.name) for row in (pair.first, pair.second)}
    for pair in _pairs(trial, kind):
        if (name := pair.first.event_type) not in in_doubt:
            yield from pair.doubts(kind, trial, lambda row: f"{row.priced} at {row.at} UTC", subject=name)


SCAN_OR_CORRECTION = Kind(
    "scan_or_correction",
    _FEEDS,
    _scans_or_corrections,
    lambda case: (
        f"A shipment has {case.subject} at two times, with money on both or a void on one. Can {case.subject} happen "
        "to a parcel several times, or does a later row correct the earlier one?"
    ),
    lambda case: [
        Answer("repeating", "Each time is an event of its own, and counts.", {"repeating_events": [case.subject]}),
        Answer("single", "It happens once, so a later row replaces the earlier.", {"single_events": [case.subject]}),
    ],
    is_of_a_source=False,
)


def _shared_ids(trial: Trial, kind: str) -> Iterator[Doubt]:
    for pair in _pairs(trial, kind):
        later = max(pair.first, pair.second, key=lambda row: (row.arrival, row.line))
        yield from pair.doubts(kind, trial, lambda row: f"{row.event_type} by {row.carrier_id}", waits=later)


def _shared_id_answers(case: Case) -> list[Answer]:
    name, target = case.doubts[0].details["carrier_id"], case.doubts[0].details["other_carrier_id"]
    return [
        Answer("per_carrier", "They are two parcels, and both count.", {"shipment_ids": "per_carrier"}),
        Answer("global", "It is one parcel, and the later row corrects its carrier.", {"shipment_ids": "global"}),
        Answer("alias", f"{name} is another name for {target}.", {"carrier_aliases": {name: target}}),
    ]


SHARED_IDS = Kind(
    "shared_ids",
    _FEEDS,
    _shared_ids,
    lambda case: "Two carriers report the same event for one shipment id. Is that one parcel or two?",
    _shared_id_answers,
    is_of_a_source=False,
)

RESENT_ROWS = Kind(
    "resent_rows",
    _FEEDS,
    _every_pair(lambda row: f"{row.event_type} at {row.at} UTC with {row.priced}", first_waits=True),
    lambda case: (
        f"{case.source} has sent an old row again, without updated_at, and it would undo a correction that came in "
        "between. Should rows that it sends again be ignored?"
    ),
    _yes_or_no(
        "ignore_resent_rows",
        "Its exports repeat old rows, so the correction stands.",
        "Its latest row is right, so the correction is undone.",
    ),
)

LINE_ORDER = Kind(
    "line_order",
    _FEEDS,
    _every_pair(lambda row: f"{row.priced} on {row.event_type}", first_waits=True),
    lambda case: (
        "One file gives an event two amounts, and has no updated_at to say which is newer. Rows are never added up: "
        "one replaces the other, so order lines must be summed to one row for each parcel before they are sent. Does "
        f"{case.source} put its newest line first?"
    ),
    _yes_or_no("newest_first", "The earlier line stands.", "The later line stands."),
)


def _files_in_no_order(trial: Trial, kind: str) -> Iterator[Doubt]:
    for pair in _pairs(trial, kind):
        later, earlier = pair.first.file, pair.second.file
        assert later and earlier
        sources = sorted({later.source, earlier.source})
        if len(sources) > 1 or not file_names.show_the_order(earlier.path, later.path):
            subject = " and ".join(sources) if len(sources) > 1 else sources[0]
            yield from pair.doubts(kind, trial, lambda row: f"{row.priced} on {row.event_type}", subject=subject)


def _file_order_answers(case: Case) -> list[Answer]:
    sources = sorted({case.files[doubt.reading_id].source for doubt in case.doubts} | {*case.details("other_source")})
    if len(sources) > 1:
        return [Answer(name, f"The rows of {name} always win.", {"priority": 1}, name) for name in sources]
    modified = dict(
        case.writer.warehouse.rows(
            "select reading_id, modified_at from raw.readings inner join raw.deliveries using (delivery_id)"
        )
    )
    two = [case.files[case.doubts[0].reading_id], case.files[case.doubts[0].other_reading_id or 0]]
    by_name = max(two, key=lambda file: file_names.sort_key(file.path))
    by_time = max(two, key=lambda file: (modified[file.reading_id] or datetime.min, file == by_name))
    return [
        Answer("modified", f"The file that was saved last wins: {by_time.path}.", {"file_order": "modified"}, *sources),
        Answer("name", f"The file whose name sorts last wins: {by_name.path}.", {"file_order": "name"}, *sources),
    ]


FILE_ORDER = Kind(
    "file_order",
    _FEEDS,
    _files_in_no_order,
    lambda case: (
        f"Two files of {case.subject} came in one run and give an event different amounts. Neither updated_at nor "
        "their names show which is newer. Which one wins?"
    ),
    _file_order_answers,
    is_of_a_source=False,
)


def _old_history(trial: Trial, kind: str) -> Iterator[Doubt]:
    for pair in _pairs(trial, kind):
        row, oldest = pair.first, clock.business_date(pair.second.at, trial.writer.settings.timezone)
        if row.file:
            yield Doubt(
                kind=kind,
                reading_id=row.file.reading_id,
                examples=(f"line {row.line}: {pair.shipment_id} has {row.priced} at {row.at} UTC",),
                stake=pair.stake,
                details={"oldest": str(oldest)},
            )


def _old_history_answers(case: Case) -> list[Answer]:
    first = case.writer.warehouse.value("select min(event_date) from published.changes").replace(day=1)
    oldest = date.fromisoformat(min(case.details("oldest")))
    return [
        Answer(str(first), f"The books start on {first}, and earlier events are facts only.", {"books_start": first}),
        Answer(str(oldest), "Book them to the first open period, as adjustments.", {"books_start": oldest}),
    ]


OLD_HISTORY = Kind(
    "old_history",
    _FEEDS,
    _old_history,
    lambda case: (
        f"Events from {min(case.details('oldest'))} on are dated over a month before all others, in periods that are "
        "signed off. Their money would be booked to the first open period. When do the books start?"
    ),
    _old_history_answers,
    is_of_a_source=False,
)

KINDS = [BILLABLE_EVENTS, SCAN_OR_CORRECTION, SHARED_IDS, RESENT_ROWS, LINE_ORDER, FILE_ORDER, OLD_HISTORY]
