"""Homes that price their parcels."""

from decimal import Decimal

RATING = """
[columns.events]
kg = "number"
cm3 = "number"
service = "text"
zone = "text"
sender = "text"
postcode = "text"
residential = "boolean"

[rating]
event = "shipped"
weight = "kg"
volume = "cm3"
service = "service"
zone = "zone"
origin = "sender"
destination = "postcode"
"""

_COLUMNS = {
    **{"shipment_id": "", "event_type": "shipped", "event_timestamp": "2026-03-02 12:00", "carrier_id": "ACME"},
    **dict.fromkeys(("revenue", "carrier_cost", "currency"), ""),
    **dict.fromkeys(("kg", "cm3", "service", "zone", "sender", "postcode", "residential"), ""),
}


def parcel(shipment_id, kg="", day=None, **more):
    return {"shipment_id": shipment_id, "kg": kg, **({"event_timestamp": f"{day} 12:00"} if day else {}), **more}


def events(*rows):
    lines = [_COLUMNS, *((_COLUMNS | row).values() for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def table(text):
    """A file from indented lines."""
    return "".join(line.strip() + "\n" for line in text.strip().splitlines())


def costs(site, column="carrier_cost", version=None):
    query = f"select shipment_id, {column} from fct_shipments where event_type = 'shipped'"
    rows = site.rows(query, version=version)
    assert len(rows) == len(dict(rows))
    return dict(rows)


def amounts(**texts):
    return {name: None if text is None else Decimal(text) for name, text in texts.items()}


def restated(site):
    """Each shipment that the last version changed, with the cause and the file."""
    return {
        shipment_id: (cause, path)
        for shipment_id, cause, path in site.rows(
            "select shipment_id, cause, path from shipment_changes left join deliveries using (delivery_id) "
            "where version = (select max(version) from versions)"
        )
    }
