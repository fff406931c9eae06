"""The sample, as an asset that is materialized on request."""

from contextlib import nullcontext
from pathlib import Path

import dagster as dg
from pydantic import Field

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.evidence.sampling import write_sample
from waybill.transform.project import Project
from waybill.warehouse.writer import Writer


class SampleSettings(dg.Config):
    shipments: int = Field(default=1000, ge=1, description="How many shipments to draw.")
    seed: int = Field(default=0, description="The same seed draws the same shipments.")
    version: int | None = Field(default=None, description="The version to draw from. By default, the last.")
    out: str = Field(default="published/sample", description="The folder for the files, from the home's own.")


@dg.asset(
    deps=["published_version", "raw_events", "raw_costs"],
    group_name="samples",
    kinds={"python", "csv"},
    tags={"waybill/on_request": "true"},
)
def sample(config: SampleSettings, writer: dg.ResourceParam[Writer]) -> dg.MaterializeResult[None]:
    """Four CSV files from one version: the facts of some shipments, and their carriers, raw events and cost lines."""
    try:
        written = write_sample(
            writer.home,
            writer.home.root / Path(config.out).expanduser(),
            config.shipments,
            str(config.seed),
            config.version,
            open_private=lambda _: nullcontext(writer.warehouse),
        )
    except WaybillError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
    return dg.MaterializeResult(
        metadata={
            "folder": dg.MetadataValue.path(written.folder),
            "version": written.version,
            "shipments": written.shipments,
            "seed": config.seed,
            **{f"rows in {file}": rows for file, rows in written.rows_by_file.items()},
        }
    )


def definitions(home: Home, project: Project) -> dg.Definitions:
    return dg.Definitions(assets=[sample])
