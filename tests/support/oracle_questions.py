"""The questions that event rows raise, and what their answers write, in plain Python."""

import re
from collections import defaultdict
from itertools import pairwise, takewhile
from typing import NamedTuple

from support.oracle_rules import AMOUNTS, SINGLE_BY_DEFAULT, Delivery, as_published


class Doubt(NamedTuple):
    kind: str
    delivery: Delivery
    subjects: tuple = ()
    """The event types, or the two sources, that an answer can name."""


def answers(doubt, open_doubts, priced_types):
    """What each answer to the doubt's question writes, by its name."""

    def of_source(key, *values):
        return {str(value).lower(): {"sources": {doubt.delivery.file.source: {key: value}}} for value in values}

    match doubt.kind:
        case "billable_events":
            pairs = [each.subjects for each in open_doubts if each.kind == doubt.kind]
            return {name: {doubt.kind: _billable_with(name, pairs, priced_types)} for name in doubt.subjects} | {
                "all": {doubt.kind: []}
            }
        case "scan_or_correction":
            return {name: {f"{name}_events": list(doubt.subjects)} for name in ("repeating", "single")}
        case "shared_ids":
            return {name: {"shipment_ids": name} for name in ("global", "per_carrier")}
        case "resent_rows":
            return of_source("ignore_resent_rows", True, False)
        case "line_order":
            return of_source("newest_first", True, False)
        case "file_order" if doubt.subjects:
            return {name: {"sources": {name: {"priority": 1}}} for name in doubt.subjects}
    return of_source("file_order", "name", "modified")


def _billable_with(chosen, pairs, priced_types):
    """It, and the types that are in no doubt. The histories have three types, so those in doubt are one group."""
    return [chosen, *sorted(priced_types.difference(*pairs))]


def doubts(stretches, on_trial, published, settings):
    """Those that make a file wait, among the stretches of every file that would count."""
    by_shipment, found = defaultdict(list), set()
    for stretch in sorted(stretches, key=lambda each: (each.row.event_timestamp, each.row.event_type)):
        by_shipment[stretch.row.shipment_id].append(stretch)

    def blame(kind, subjects, pair):
        """A fact is given by its winner's file, or else by one that brings it an amount."""
        for stretch in pair:
            files = [line.delivery for line in stretch.givers if line.delivery in on_trial]
            found.update(Doubt(kind, delivery, subjects) for delivery in files[:1])

    for own in by_shipment.values() if settings.billable_events is None else ():
        for pair in _priced_alike(own, settings):
            types = tuple(sorted(each.row.event_type for each in pair))
            blame("billable_events", types, [each for each in pair if as_published(each.row) not in published])
    asked_about = {name for doubt in found for name in doubt.subjects}
    for own in by_shipment.values():
        for pair in _scans_or_corrections(own, settings):
            if (event_type := pair[0].row.event_type) not in asked_about:
                blame("scan_or_correction", (event_type,), pair)
    for stretch in stretches:
        found.update(_shared_ids(stretch, on_trial, settings), _resent_rows(stretch, settings))
        for amount in AMOUNTS if stretch.is_counted else ():
            stated = [(line, getattr(line.row, amount)) for line in stretch.lines if not line.row.is_void]
            stated = [(line, value) for line, value in stated if value is not None]
            found.update(_line_order(stated, settings), _file_order(stated, settings))
    return {doubt for doubt in found if doubt.delivery in on_trial}


def _of_one_parcel(pairs, settings):
    return (pair for pair in pairs if pair[1].row.event_timestamp - pair[0].row.event_timestamp <= settings.parcel_life)


def _priced_alike(own, settings):
    """Each fact with the last before it that has its amount and could be of its carrier, if that is of another type."""
    for name in AMOUNTS:
        priced = [each for each in own if getattr(each.row, name)]
        for place, later in enumerate(priced):
            alike = [
                (each, later)
                for each in priced[:place]
                if getattr(each.row, name) == getattr(later.row, name)
                and len({each.row.carrier_id, later.row.carrier_id} - {None}) < 2
            ]
            yield from (
                pair for pair in _of_one_parcel(alike[-1:], settings) if pair[0].row.event_type != later.row.event_type
            )


def _scans_or_corrections(own, settings):
    """Neighbours in time of a type that repeats only by default: two with money, or a fact and a void of nothing."""
    by_key = defaultdict(list)
    for each in own:
        if each.row.event_type not in SINGLE_BY_DEFAULT and settings.says_it_repeats(each.row.event_type) is None:
            by_key[settings.key(each.row)].append(each)
    for scans in by_key.values():
        yield from _of_one_parcel(
            pairwise(each for each in scans if each.row.revenue or each.row.carrier_cost), settings
        )
        left = (each for each in scans if not each.row.is_void or all(line.row.is_void for line in each.lines))
        yield from (
            pair for pair in _of_one_parcel(pairwise(left), settings) if pair[0].row.is_void != pair[1].row.is_void
        )


def _shared_ids(stretch, on_trial, settings):
    for upper, lower in pairwise(line for line in stretch.lines if line.row.carrier_id and not settings.shipment_ids):
        is_correction = upper.source == lower.source and upper.row.updated_at
        if upper.row.carrier_id != lower.row.carrier_id and not lower.row.is_void and not is_correction:
            earlier, later = sorted((upper, lower), key=lambda line: line.place)
            yield Doubt("shared_ids", later.delivery if later.delivery in on_trial else earlier.delivery)


def _resent_rows(stretch, settings):
    above = list(takewhile(lambda line: line in stretch.resends, stretch.lines))
    if above and stretch.lines[len(above)].values != stretch.winner.values:
        for line in (line for line in above if line.values == stretch.winner.values):
            is_old = stretch.resends[line].delivery is not line.delivery
            if is_old and settings.of(line.source, "ignore_resent_rows") is None:
                yield Doubt("resent_rows", line.delivery)


def _line_order(stated, settings):
    for (one, value), (other, rival) in pairwise(stated):
        is_open = not (one.row.updated_at or other.row.updated_at) and settings.of(one.source, "newest_first") is None
        if one.delivery is other.delivery and value != rival and is_open:
            yield Doubt("line_order", one.delivery)


def _file_order(stated, settings):
    for (one, value), (other, rival) in pairwise(stated):
        ranks = {(line.delivery.run, line.priority, line.ranked_at) for line in (one, other)}
        if one.delivery is other.delivery or value == rival or len(ranks) > 1:
            continue
        if one.source == other.source:
            # The histories' names have no dates, and one counter each.
            names = {re.sub(r"\d+", "0", line.delivery.file.path) for line in (one, other)}
            sources, is_open = (), len(names) > 1 and settings.of(one.source, "file_order") is None
        else:
            sources = tuple(sorted((one.source, other.source)))
            is_open = all(settings.of(source, "priority") is None for source in sources)
        if is_open:
            yield from (Doubt("file_order", line.delivery, sources) for line in (one, other))
