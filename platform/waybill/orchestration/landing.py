"""The raw assets."""

from collections.abc import Iterator

import dagster as dg

from waybill.core.columns import FEEDS
from waybill.core.wording import listed
from waybill.landing.deliveries import land
from waybill.operations import pipeline
from waybill.warehouse.writer import Writer

_GROUPS = {"events": "shipments", "carriers": "carriers", "costs": "finance"}
_CONTENTS = {"events": "Carrier status files", "carriers": "Carrier master data", "costs": "Finance's cost feed"}


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            f"raw_{feed}",
            description=f"{contents} from inbox/{feed}/. Each delivery's bytes are kept, and its rows are typed "
            "or quarantined. Bytes that have landed before are skipped.",
            group_name=_GROUPS[feed],
            kinds={"python", "duckdb"},
            skippable=True,
        )
        for feed, contents in _CONTENTS.items()
    ],
    can_subset=True,
)
def raw_feeds(
    context: dg.AssetExecutionContext, writer: dg.ResourceParam[Writer]
) -> Iterator[dg.MaterializeResult[None]]:
    for feed in sorted(FEEDS):
        if dg.AssetKey(f"raw_{feed}") not in context.selected_asset_keys:
            continue
        with pipeline.step(writer):
            landing = land(writer, feed)
        if landing.refused:
            context.log.warning(f"Refused: {listed(landing.refused)}. The table `deliveries` has each cause.")
        yield dg.MaterializeResult(
            asset_key=f"raw_{feed}",
            metadata={
                "files_landed": len(landing.loaded),
                "files_skipped": landing.skipped,
                "files_refused": len(landing.refused),
                "files_still_growing": len(landing.growing),
                "rows_read": landing.rows_read,
                "rows_quarantined": landing.rows_quarantined,
                "paths": listed(landing.loaded, most=50),
            },
        )
