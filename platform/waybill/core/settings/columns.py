"""[columns.FEED]"""

import re
from typing import Self

from pydantic import model_validator

from waybill.core.columns import AS_STATED, FEEDS, FeedName, Kind
from waybill.core.settings.section import Section

_OF_A_ROW = "reading_id line reason file_row_number delivery_id path landed_at fate"
_TAKEN: dict[FeedName, str] = {
    "events": f"{_OF_A_ROW} event_date carrier_key restated_at version sign cause timezone {' '.join(AS_STATED)}",
    "carriers": f"{_OF_A_ROW} carrier_key is_deleted effective_end is_current is_inferred version",
    "costs": f"{_OF_A_ROW} original_amount",
}
"""The names that raw and the published tables have beside a feed's own."""


class DeclaredColumns(Section):
    events: dict[str, Kind] = {}
    carriers: dict[str, Kind] = {}
    costs: dict[str, Kind] = {}

    def of(self, feed: FeedName) -> dict[str, Kind]:
        return dict(getattr(self, feed)) if feed in _TAKEN else {}

    @model_validator(mode="after")
    def _names_are_plain_and_free(self) -> Self:
        for feed, taken in _TAKEN.items():
            for name in self.of(feed):
                if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
                    raise ValueError(
                        f"{feed}.{name} must be lower-case letters, digits and underscores, and start with a letter; "
                        "`columns` under a source gives the file's own name for it"
                    )
                if name in (column.name for column in FEEDS[feed].columns) or name in taken.split():
                    raise ValueError(f"{feed}.{name} is a column of Waybill's own; choose another name")
        return self
