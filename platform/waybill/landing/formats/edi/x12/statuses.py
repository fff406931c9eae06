"""X12 214: each status of a shipment is an event, of each carton where its loop names cartons."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits
from waybill.landing.formats.documents.keyed import Fields
from waybill.landing.formats.edi.x12.envelope import Segment, Warn, iso_day

NAMES = [
    *("shipment_id", "event_type", "event_timestamp", "timezone", "carrier_id"),
    *("shipper_reference", "status_reason", "city", "state", "country"),
]
ESTIMATES = {"AG", "X2", "B6", "C1"}
REGIONS = {
    "N": ("America/St_Johns", "-03:30", "-02:30"),
    "T": ("America/Halifax", "-04", "-03"),
    "E": ("America/New_York", "-05", "-04"),
    "C": ("America/Chicago", "-06", "-05"),
    "M": ("America/Denver", "-07", "-06"),
    "P": ("America/Los_Angeles", "-08", "-07"),
    "A": ("America/Anchorage", "-09", "-08"),
    "H": ("Pacific/Honolulu", "-10", "-09"),
}
"""By a code's first letter: the zone that follows daylight time (T), and standard (S) and daylight (D) time."""
ZONES = {
    **{letter + kind: zone for letter, zones in REGIONS.items() for kind, zone in zip("TSD", zones, strict=True)},
    **{f"{code:02}": f"{code if code <= 12 else code - 25:+03}" for code in range(1, 25)},
    **{"LT": "", "UT": "+00", "GM": "+00"},
}


Event = tuple[int, dict[str, str]]


@dataclass
class Loop:
    """The heading, an LX loop, or one carton's CD3 loop within it. Its references may follow its statuses."""

    parcels: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


def events(segments: Iterator[Segment], warn: Warn) -> Iterator[tuple[int, Fields]]:
    shipment: dict[str, str] = {}
    heading = Loop()
    loops, latest, own_number, line = [heading], None, "", 0
    for number, segment in chain(segments, [(0, ["LX"])]):
        tag = segment[0]
        if tag == "LX":
            ids = [own_number] if own_number else heading.parcels or [shipment.get("shipper_reference", "")]
            for start, fields in _of_each_parcel(loops, heading, ids):
                line = max(start, line + 1)  # One status of several cartons is several rows.
                yield line, shipment | fields
            loops, latest = [Loop()], None
        elif tag == "CD3":
            loops.append(Loop())
        elif tag == "B10":
            own_number, shipment = segment[1], {"shipper_reference": segment[2], "carrier_id": segment[3]}
        elif tag in ("L11", "N9", "MAN"):
            reference, qualifier = segment[1:3] if tag == "L11" else (segment[2], segment[1])
            if reference and qualifier == ("CP" if tag == "MAN" else "2I") and reference not in loops[-1].parcels[-9:]:
                loops[-1].parcels.append(reference)
            elif qualifier == "CN" and loops[-1] is heading:
                own_number = own_number or reference
        elif tag == "AT7":
            latest = _event(number, segment[1], segment[2], *segment[5:8]) if segment[1] or not segment[3] else None
        elif tag == "Q5":  # What AT7 was before version 4010.
            latest = _event(number, segment[1], segment[5], *segment[2:5])
        elif tag == "MS1" and latest:
            latest[1].update(city=segment[1], state=segment[2], country=segment[3])
        if tag in ("AT7", "Q5") and latest:
            loops[-1].events.append(latest)
        if max(len(loops), len(loops[-1].events), len(loops[-1].parcels)) > limits.LOOP_CHARGES:
            raise FileRefusedError(
                f"at segment {number}, one loop is longer than the limit of {limits.LOOP_CHARGES:,}."
            )


def _of_each_parcel(loops: list[Loop], heading: Loop, shipment_ids: list[str]) -> Iterator[Event]:
    """A status is of the cartons that its loop names, and otherwise of the shipment."""
    outer, *cartons = loops
    named = [] if outer is heading else outer.parcels
    every = list(dict.fromkeys([*named, *(parcel for carton in cartons for parcel in carton.parcels)]))
    for loop in loops:
        ids = (every if loop is outer else loop.parcels or named) or shipment_ids
        yield from ((number, fields | {"shipment_id": each}) for number, fields in loop.events for each in ids)


def _event(number: int, status: str, reason: str, *when: str) -> Event | None:
    if status.upper() in ESTIMATES:
        return None
    day, clock, zone = when
    if len(clock) in (4, 6, 7, 8) and clock.isdigit():
        clock = f"{clock[:2]}:{clock[2:4]}:{clock[4:6] or '00'}.{clock[6:]}".rstrip(".")
    elif clock:
        clock += "?"
    return number, {
        "event_type": status,
        "event_timestamp": day and f"{iso_day(day)} {clock}",
        "timezone": ZONES.get(zone.upper(), zone),
        "status_reason": reason,
    }
