"""[reports.NAME]"""

from typing import Annotated

from pydantic import AfterValidator, Field, StrictBool, StrictInt

from waybill.core.settings.section import Section


def _web_address(url: str) -> str:
    if not url.lower().startswith(("http://", "https://", "${")):
        raise ValueError("it must start with https://, http:// or ${VAR}; a file goes in inbox/reports/")
    return url


class ReportSettings(Section):
    url: Annotated[str, AfterValidator(_web_address)] | None = Field(default=None, repr=False)
    """A link often is the permission to read a sheet, so it is a secret."""
    allow_cleartext: StrictBool = False
    key: tuple[str, ...] = ()
    timeout_seconds: Annotated[float, Field(gt=0, le=3600, strict=True)] = 30
    size_limit_mb: Annotated[StrictInt, Field(ge=1, le=256)] = 256
