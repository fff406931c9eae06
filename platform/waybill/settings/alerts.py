"""[alerts]"""

from pydantic import Field

from waybill.settings.section import Section


class Alerts(Section):
    urls: tuple[str, ...] = Field(default=(), repr=False)
