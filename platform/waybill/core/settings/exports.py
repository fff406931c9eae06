"""[exports.NAME]"""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from waybill.core.settings.section import Section

_Text = Annotated[str, Field(pattern=r"\S")]


class ExportSettings(Section):
    url: _Text | None = Field(default=None, repr=False)
    database: _Text | None = Field(default=None, repr=False)
    schema_name: _Text = Field(default="waybill", alias="schema")
    tables: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    timeout_seconds: Annotated[float, Field(gt=0, le=86_400, strict=True)] = 30
    host_key: str | None = None
    allow_cleartext: StrictBool = False

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if bool(self.url) == bool(self.database):
            raise ValueError("set either `url`, for a folder, or `database`, for PostgreSQL")
        if self.url and "schema_name" in self.model_fields_set:
            raise ValueError("`schema` belongs with `database`, and a folder has none")
        if self.url and self.url.lower().startswith("postgres"):
            raise ValueError("`url` is a folder; give PostgreSQL's address as `database`")
        return self


def _apart(exports: dict[str, ExportSettings]) -> dict[str, ExportSettings]:
    """A name becomes a file's and an asset's."""
    taken: dict[object, str] = {}
    for name, export in exports.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", name):
            raise ValueError(f'"{name}" can\'t name an export; use up to 60 letters, digits, _ and -')
        if (other := taken.setdefault(name.lower().replace("-", "_"), name)) != name:
            raise ValueError(f"{other} and {name} are too alike as names; rename one")
        place = (export.url and export.url.rstrip("/"), export.database, export.schema_name)
        if (other := taken.setdefault(place, name)) != name:
            raise ValueError(f"{other} and {name} go to the same place; give each a folder or a schema of its own")
    return exports


Exports = Annotated[dict[str, ExportSettings], AfterValidator(_apart)]
