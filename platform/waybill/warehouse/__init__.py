"""The writer's private DuckDB file: how it is opened, and the tables that Python keeps in it."""

from waybill.warehouse.connection import CONNECTION_CONFIG, Warehouse, connect

__all__ = ["CONNECTION_CONFIG", "Warehouse", "connect"]
