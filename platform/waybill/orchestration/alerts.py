"""The definitions for alerts."""

import dagster as dg

from waybill.home import Home
from waybill.transform.project import Project


def definitions(home: Home, project: Project) -> dg.Definitions:
    return dg.Definitions()
