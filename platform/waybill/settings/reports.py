"""[reports.NAME]"""

from pydantic import Field

from waybill.settings.section import Section


class ReportSettings(Section):
    url: str | None = Field(default=None, repr=False)
    key: tuple[str, ...] = ()
