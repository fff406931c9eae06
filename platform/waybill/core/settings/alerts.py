"""[alerts]"""

from datetime import time
from typing import Annotated

from pydantic import AfterValidator, Field

from waybill.core.settings.section import Section


def _without_offset(moment: time) -> time:
    if moment.tzinfo:
        raise ValueError('write a time of day in the business time zone, such as "05:00"')
    return moment


class Alerts(Section):
    urls: tuple[str, ...] = Field(default=(), repr=False)
    load_deadline: Annotated[time, AfterValidator(_without_offset)] = time(5)
