"""[rating]"""

from typing import Annotated, Literal

from pydantic import AfterValidator

from waybill.core.columns import Kind
from waybill.core.settings.columns import DeclaredColumns
from waybill.core.settings.section import Section
from waybill.core.settings.sources import Name

_MEASURE: tuple[Kind, ...] = ("number", "integer", "money")
_CODE: tuple[Kind, ...] = ("text", "integer", "number")
_COLUMNS = {
    "events": {"weight": _MEASURE, "volume": _MEASURE, "service": _CODE, "zone": _CODE}
    | dict.fromkeys(("origin", "destination"), _CODE[:2]),
    "costs": {"billed_weight": _MEASURE, "billed_zone": _CODE},
}


class Rating(Section):
    """Which facts a tariff prices, and the declared columns that say how."""

    event: Annotated[Name, AfterValidator(lambda name: name.strip().lower())]
    weight: str
    service: str | None = None
    origin: str | None = None
    destination: str | None = None
    zone: str | None = None
    volume: str | None = None
    billed_weight: str | None = None
    billed_zone: str | None = None
    cost_from: dict[Name, Literal["tariff", "stated", "both"]] = {}
    """For a carrier that has a tariff and also states costs on other event types: which of them count."""

    def require_columns(self, declared: DeclaredColumns) -> None:
        for feed, keys in _COLUMNS.items():
            for key, kinds in keys.items():
                if (name := getattr(self, key)) is not None and getattr(declared, feed).get(name) not in kinds:
                    raise ValueError(
                        f"rating.{key} must name a declared column of {feed}, of the type {' or '.join(kinds)}; "
                        f'write {name} = "{kinds[0]}" under [columns.{feed}]'
                    )
