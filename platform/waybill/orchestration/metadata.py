"""What the UI shows beside an asset or a check."""

from dataclasses import asdict
from typing import Any

import dagster as dg
import pandas as pd

from waybill.transform.builds import READ_BY_PYTHON
from waybill.transform.checks import CheckResult
from waybill.warehouse.writer import Writer

MOST_ROWS = 50


def table(frame: pd.DataFrame) -> dg.TableMetadataValue:
    """A table, and not Markdown, so that a carrier's name stays text."""
    shown = frame.head(MOST_ROWS)
    cells = shown.astype(str).where(shown.notna(), "")
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for _, row in cells.iterrows()], schema=_schema(frame))


def _schema(frame: pd.DataFrame) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(str(name)) for name in frame.columns])


def model_metadata(writer: Writer, name: str, seconds: float | None) -> dict[str, Any]:
    if seconds is None:
        return {"up_to_date": True}
    metadata: dict[str, Any] = {"seconds": round(seconds, 2)}
    is_table = writer.warehouse.value(
        "select count(*) from duckdb_tables() where schema_name = 'analytics' and table_name = ?", name
    )
    if is_table and (writer.settings.warehouse.engine == "duckdb" or name in READ_BY_PYTHON):
        metadata["dagster/row_count"] = writer.warehouse.value(f"select count(*) from analytics.{name}")
    return metadata


def check_metadata(result: CheckResult) -> dict[str, Any]:
    if result.passed:
        return {}
    return {
        "severity": result.severity,
        "dates": [day.isoformat() for day in result.dates],
        "carriers": result.carriers,
        "failures": table(pd.DataFrame(map(asdict, result.failures[:MOST_ROWS]))),
    }


def changes_by_cause(writer: Writer, version: int) -> dg.TableMetadataValue:
    """Rows changed on each date, latest first, with a column for each cause."""
    changes = pd.DataFrame(
        writer.warehouse.rows(
            "select event_date, cause, rows_changed from published.changes where version = ?", version
        ),
        columns=["event_date", "cause", "rows"],
    )
    by_cause = changes.pivot_table(index="event_date", columns="cause", values="rows", aggfunc="sum", fill_value=0)
    return table(by_cause.sort_index(ascending=False).reset_index())
