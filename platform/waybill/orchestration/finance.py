"""The assets of finance: reconciliation, breaks, the ledger's windows and the month's statement."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import pandas as pd
from dagster_dbt import dbt_assets

from waybill import finance
from waybill.core.home import Home
from waybill.finance.reconciliation import FINANCE, published_now
from waybill.finance.statement.summary import Summary, month_in_hand, summarize
from waybill.operations import pipeline
from waybill.orchestration.dbt import Result, Translator, asset_manifest, results, selected_nodes
from waybill.orchestration.jobs import PENDING_ONLY_TAG
from waybill.orchestration.metadata import table
from waybill.transform.project import Project
from waybill.warehouse.writer import Writer


def definitions(home: Home, project: Project) -> dg.Definitions:
    @dbt_assets(
        name="books",
        manifest=asset_manifest(project),
        select=f"tag:{FINANCE.name}",
        dagster_dbt_translator=Translator(),
    )
    def books(context: dg.AssetExecutionContext, writer: dg.ResourceParam[Writer]) -> Iterator[Result]:
        asked = set() if PENDING_ONLY_TAG in context.run.tags else selected_nodes(context)
        with pipeline.step(writer):
            build = finance.refresh(writer, also=asked)
        yield from results(context, writer, project, asked, build)

    return dg.Definitions(assets=[books, statement])


@dg.asset(deps=["reconciliation", "breaks", "ledger_windows"], group_name="finance", kinds={"python"})
def statement(writer: dg.ResourceParam[Writer]) -> dg.MaterializeResult[None]:
    """The summary of the last month that has ended: its ledger by carrier, and the bridge from first published.

    `waybill signoff` and `waybill close` add theirs. `waybill statement MONTH --out DIR` writes the page and workbook.
    """
    with pipeline.step(writer), published_now(writer) as reader:
        summary = summarize(reader, month_in_hand(reader, writer.today))
    return dg.MaterializeResult(metadata=_metadata(summary))


def statement_materialization(summary: Summary) -> dg.AssetMaterialization:
    return dg.AssetMaterialization(statement.key, metadata=_metadata(summary))


def _metadata(summary: Summary) -> dict[str, Any]:
    basis, totals = summary.basis, summary.totals
    return {
        "period": str(basis.month),
        "status": basis.status,
        "summary": str(summary),
        "version": basis.version,
        "revenue": float(totals.revenue),
        "carrier_cost": float(totals.carrier_cost),
        "open_breaks": summary.open_breaks,
        "by_carrier": table(pd.DataFrame(summary.carriers.rows, columns=list(summary.carriers.columns))),
        "bridge": table(pd.DataFrame(summary.bridge.rows, columns=list(summary.bridge.columns))),
    }
