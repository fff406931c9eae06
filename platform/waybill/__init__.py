"""Waybill: carrier files in, a shipment warehouse out.

The interface is the ``waybill`` command, the published tables and ``waybill.definitions``. Every other module is
internal.
"""
