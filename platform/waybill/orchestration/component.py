"""A home's definitions as a Dagster component."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from waybill.orchestration import build


class WaybillComponent(dg.Component, dg.Model, dg.Resolvable):
    """The assets, checks, jobs, schedule and sensors of one Waybill home."""

    home: str = Field(description="The home's folder. A relative path starts at the folder of this defs.yaml.")
    key_prefix: str | None = Field(default=None, description="Goes before the name of each asset, job and resource.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build(context.path / Path(self.home).expanduser(), self.key_prefix)
