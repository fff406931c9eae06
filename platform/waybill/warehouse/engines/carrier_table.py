"""Reads the carrier table that Fivetran writes into the engine, as one more carrier file.

Each state of it that a run sees is then a delivery: kept in raw, held back, snapshotted, and open to `withdraw`.
"""

import csv
import os
from pathlib import Path

from waybill.warehouse.engines.engine import EngineError, connect
from waybill.warehouse.writer import Writer


def export(writer: Writer) -> tuple[Path, str] | None:
    """The file, and the path that its deliveries have. The same rows always give the same bytes."""
    settings = writer.settings.warehouse
    if not settings.carrier_table:
        return None
    engine = connect(settings, writer.home.root)
    try:
        table = engine.run(f"select * from {'.'.join(map(engine.quote, settings.carrier_table.split('.')))}")
    except EngineError as error:
        raise EngineError(f"warehouse.carrier_table can't be read. {error}") from None
    file = writer.home.scratch / "carrier_table.csv"
    with file.open("w", encoding="utf-8", newline="") as text:
        lines = csv.writer(text, quoting=csv.QUOTE_ALL)
        lines.writerow(table.columns)
        lines.writerows(sorted(["" if cell is None else str(cell) for cell in row] for row in table.rows))
    # It is whole, so landing need not wait to see whether it grows.
    os.utime(file, (0, 0))
    return file, f"carriers/{settings.carrier_table}"
