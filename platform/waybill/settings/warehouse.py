"""[warehouse]"""

from typing import Annotated

from pydantic import Field, StrictInt

from waybill.settings.section import Section


class WarehouseSettings(Section):
    memory_limit_mb: Annotated[StrictInt, Field(ge=256)] = 2560
