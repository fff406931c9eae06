"""X12 214: each status of a shipment is an event."""

from collections.abc import Iterator

from waybill.landing.formats.keyed import Fields
from waybill.landing.formats.x12.envelope import Segment, Warn, iso_day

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


def events(segments: Iterator[Segment], warn: Warn) -> Iterator[tuple[int, Fields]]:
    shipment: dict[str, str] = {}
    waiting: tuple[int, dict[str, str]] | None = None
    """The place of an event follows it."""
    for number, segment in segments:
        tag = segment[0]
        if waiting and tag in ("AT7", "Q5", "LX", "B10"):
            yield waiting
            waiting = None
        if tag == "B10":
            shipment = {"shipment_id": segment[1] or segment[2], "shipper_reference": segment[2]}
            shipment["carrier_id"] = segment[3]
        elif tag == "AT7" and (segment[1] or not segment[3]):
            waiting = _event(number, shipment, segment[1], segment[2], *segment[5:8])
        elif tag == "Q5":  # What AT7 was before version 4010.
            waiting = _event(number, shipment, segment[1], segment[5], *segment[2:5])
        elif tag == "MS1" and waiting:
            waiting[1].update(city=segment[1], state=segment[2], country=segment[3])
    if waiting:
        yield waiting


def _event(
    number: int, shipment: dict[str, str], status: str, reason: str, *when: str
) -> tuple[int, dict[str, str]] | None:
    if status.upper() in ESTIMATES:
        return None
    day, clock, zone = when
    if len(clock) in (4, 6, 7, 8) and clock.isdigit():
        clock = f"{clock[:2]}:{clock[2:4]}:{clock[4:6] or '00'}.{clock[6:]}".rstrip(".")
    elif clock:
        clock += "?"
    return number, shipment | {
        "event_type": status,
        "event_timestamp": day and f"{iso_day(day)} {clock}",
        "timezone": ZONES.get(zone.upper(), zone),
        "status_reason": reason,
    }
