"""A sign-off or a close, as a materialization of the statement."""

import dagster as dg

from waybill.finance.statement.summary import Summary
from waybill.orchestration.graph import STATEMENT
from waybill.orchestration.metadata import of_statement


def statement_materialization(summary: Summary) -> dg.AssetMaterialization:
    return dg.AssetMaterialization(STATEMENT, metadata=of_statement(summary))
