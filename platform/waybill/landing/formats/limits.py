"""How large a file may be. docs/input-formats.md lists the same figures."""

MIB = 1024**2
GIB = 1024**3

FILE_BYTES = 16 * GIB
UNPACKED_BYTES = 16 * GIB
PACKING_RATIO = 250
"""Real files shrink 5 to 30 times. The ratio is judged only past PACKING_GRACE_BYTES of output."""
PACKING_GRACE_BYTES = 64 * MIB
LINE_BYTES = 4 * MIB
LINES = 2**32 - 1
COLUMNS = 2_000
SHEET_COLUMNS = 16_384
"""A spreadsheet can save a table this wide, which is read if it has nothing past COLUMNS but names."""
TITLE_ROWS = 100
QUOTED_LINES = 1_000
PARQUET_ROWS = 500_000_000
JSON_DEPTH = 64
JSON_VALUE_BYTES = 16 * MIB
ZIP_FILES = 10_000
SEGMENT_BYTES = 1 * MIB
LOOP_CHARGES = 100_000
WORKBOOK_BYTES = 1 * GIB
WORKBOOK_MEMORY_BYTES = 2 * GIB
SHEET_CELLS = 15_000_000
REPORT_BYTES = 256 * MIB
REPORT_CELLS = 10_000_000
