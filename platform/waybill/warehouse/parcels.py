"""Follows the view `parcels` from one version to another."""

from waybill.warehouse.connection import Warehouse


def changed_ids(since_version: int) -> str:
    """A query for each `shipment_id` whose facts have changed since. Bills make no version, and are not among them."""
    return f"""
        select distinct shipment_id from published.change_log
        where version > {since_version} and cause != 'carrier_change'
    """


def of_ids(reader: Warehouse, ids: str) -> str:
    """A query for the parcels of the ids that another gives. DuckDB would apply a subquery only after sorting all.

    Where pieces share a bill, a change to one id can move it to another, so there this gives every parcel.
    """
    if "lead_shipment_id" in reader.column("describe main.fct_shipments"):
        return "from main.parcels"
    view: str = reader.value("select query from published.definitions where name = 'parcels' and not is_own")
    on_their_facts = view.replace('"main"."fct_shipments"', "their_facts")
    return f"""
        with their_facts as materialized (from main.fct_shipments where shipment_id in ({ids}))
        from ({on_their_facts}\n)
    """
