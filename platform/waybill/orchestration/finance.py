"""A sign-off or a close, as a materialization of the statement."""

import dagster as dg

from waybill.finance.statement.summary import Summary
from waybill.orchestration.graph import STATEMENT
from waybill.orchestration.metadata import of_statement
from waybill.orchestration.names import Names


def statement_materialization(summary: Summary, names: Names | None = None) -> dg.AssetMaterialization:
    return dg.AssetMaterialization((names or Names()).key(STATEMENT), metadata=of_statement(summary))
