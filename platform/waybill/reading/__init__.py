"""Turn the bytes of one file into typed rows. Nothing here knows of homes, deliveries or runs."""

from waybill.reading.cells import Table, read_cells
from waybill.reading.contract import ReadOptions, ReadSummary, RowSink
from waybill.reading.rows import read_rows

__all__ = ["ReadOptions", "ReadSummary", "RowSink", "Table", "read_cells", "read_rows"]
