"""Large X12 and JSON files of events, for the benchmark. Each parcel has four scans, from 1 to 5 March 2026."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

JSON_SOURCE = """records = "trackers[].tracking_details[]"
columns.shipment_id = "trackers.tracking_code"
columns.event_type = "trackers.tracking_details.status"
columns.event_timestamp = "trackers.tracking_details.datetime"
columns.carrier_id = "trackers.carrier"
columns.hub_id = "trackers.tracking_details.location.zip"
"""
"""What goes under the JSON file's `[sources.NAME]`. X12 needs nothing."""

START = datetime(2026, 3, 1)
SCANS = (("AF", "picked_up"), ("X4", "in_transit"), ("OA", "out_for_delivery"), ("D1", "delivered"))
ZONES = ("ET", "CT", "MT", "PT")


def write_x12(path: Path, events: int) -> None:
    """One interchange, with a transaction set for each event, as parcel carriers send them."""
    with path.open("w", encoding="ascii") as file:
        blank = " " * 10
        file.write(f"ISA*00*{blank}*00*{blank}*02*{'ACME':15}*ZZ*{'SHIPPER':15}*260306*0100*U*00401*000000001*0*P*>~\n")
        file.write("GS*QM*ACME*SHIPPER*20260306*0100*1*X*004010~\n")
        number = 0
        for parcel, scans in _parcels(events):
            for (code, _), time in scans:
                number += 1
                file.write(
                    f"ST*214*{number:09}~\nB10*X{parcel:012}*ORDER{parcel}*ACME~\nN1*ST*CUSTOMER {parcel}~\n"
                    f"N4*SPRINGFIELD*IL*62701*US~\nLX*1~\nAT7*{code}*NS***{time:%Y%m%d*%H%M%S}*{ZONES[parcel % 4]}~\n"
                    f"MS1*CHICAGO*IL*US~\nAT8*G*K*4~\nSE*9*{number:09}~\n"
                )
        file.write(f"GE*{number}*1~\nIEA*1*000000001~\n")


def write_json(path: Path, events: int) -> None:
    """One document on one line. A tracker's carrier follows its list, so a reader can't simply pass it down."""
    with path.open("w", encoding="ascii") as file:
        file.write('{"trackers": [')
        for parcel, scans in _parcels(events):
            place = {"city": "CHICAGO", "state": "IL", "country": None, "zip": f"{60601 + parcel % 90}"}
            details = [
                {"status": status, "message": status.title(), "datetime": f"{time.isoformat()}Z", "location": place}
                for (_, status), time in scans
            ]
            tracker = {"tracking_code": f"J{parcel:012}", "weight": 1.5, "tracking_details": details, "carrier": "ACME"}
            file.write(", " * bool(parcel) + json.dumps(tracker))
        file.write('], "has_more": false}')


def _parcels(events: int) -> Iterator[tuple[int, list[tuple[tuple[str, str], datetime]]]]:
    for parcel, first in enumerate(range(0, events, len(SCANS))):
        start = START + timedelta(seconds=parcel * 7919 % 86_400)
        yield parcel, [(scan, start + timedelta(days=day)) for day, scan in enumerate(SCANS[: events - first])]
