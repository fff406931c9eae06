"""The asset that readers depend on."""

from datetime import timedelta
from typing import Any

import dagster as dg

from waybill.operations import pipeline
from waybill.orchestration.metadata import changes_by_cause
from waybill.publishing import gate
from waybill.warehouse.writer import Writer


@dg.asset(
    deps=[
        "fct_shipments",
        "dim_carrier",
        "int_member_days",
        "daily_revenue",
        "changes",
        "int_delivered_amounts",
        "int_repeated_rows",
    ],
    group_name="publication",
    kinds={"python", "parquet", "duckdb"},
    freshness_policy=dg.FreshnessPolicy.time_window(fail_window=timedelta(hours=26), warn_window=timedelta(hours=25)),
)
def published_version(
    context: dg.AssetExecutionContext, writer: dg.ResourceParam[Writer]
) -> dg.MaterializeResult[None]:
    """The version in published/current.duckdb.

    A candidate becomes the next version only with a recorded pass of every blocking check, and no hold.
    """
    with pipeline.step(writer):
        publication = gate.publish(writer)
    reasons = "\n".join(publication.reasons)
    if publication.outcome == "blocked":
        raise dg.Failure(f"Publication was blocked: {reasons}", allow_retries=False)

    metadata: dict[str, Any] = {"outcome": publication.outcome, "version": publication.version}
    if publication.outcome == "held":
        context.log.warning(f"Held: {reasons}")
        metadata["held_because"] = reasons
    if publication.outcome == "published":
        [(rows, revenue)] = writer.warehouse.rows(
            "select row_count, revenue from published.versions where version = ?", publication.version
        )
        metadata |= {
            "dagster/row_count": rows,
            "revenue": float(revenue),
            "rows_changed": changes_by_cause(writer, publication.version),
        }
    return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(str(publication.version)))
