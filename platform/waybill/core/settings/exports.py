"""[exports.NAME]"""

from pydantic import Field

from waybill.core.settings.section import Section


class ExportSettings(Section):
    url: str | None = Field(default=None, repr=False)
    database: str | None = Field(default=None, repr=False)
    schema_name: str = Field(default="waybill", alias="schema")
    tables: tuple[str, ...] | None = None
