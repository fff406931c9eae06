"""Turn the bytes of one file into typed rows. Nothing here knows of homes, deliveries or runs."""

from waybill.landing.formats.contract import READER_VERSION, ReadOptions, ReadSummary, RowSink
from waybill.landing.formats.rows import read_rows
from waybill.landing.formats.tables.cells import Table, read_cells

__all__ = ["READER_VERSION", "ReadOptions", "ReadSummary", "RowSink", "Table", "read_cells", "read_rows"]
