"""What people and ERPs call the columns of reference files, and the two layouts that have values across."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from waybill.core.currencies import minor_units
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.names import header_key, meaning_of

POSTCODES = ("origin_from", "origin_to", "destination_from", "destination_to")

_UNIT = r"(in)?(lbs?|kgs?|g|oz|pounds|kilos|ounces)?([(\[].*[)\]])?"
_MONEY_UNIT = r"([(\[].*[)\]]|usd|eur|gbp|cad|aud|chf|[$€£])?"
_CODE = "(zip|post(al)?|plz)?(code)?(prefix)?3?"
_LOW, _HIGH = "(from|start|low|min|begin|von)", "(to|end|high|max|bis)"
_CURRENCY = "(currency|ccy|curr?)(iso)?(code|id)?"
_EDITION = {
    "carrier_id": ("carrier(code)?|scac", "carriername|courier"),
    "valid_from": (
        "(valid|effective)(from|since|start|asof|on)?(date)?|(start|from)date|datefrom|g(ü|ue)ltigab|validedu",
        "date|asof|since|week(of|start(ing)?|beginning|commencing)",
    ),
}
_SERVICE = ("service(code|id|level|type)", "servicename|product(code)?|produkt|shipmethod")
_ZONE = ("(rate|price|tariff|shipping)zone|zone(code|id|no|number|#)",)


def _ends(name: str, place: str) -> dict[str, tuple[str, ...]]:
    return {
        f"{name}_from": (f"{place}{_CODE}{_LOW}|{_LOW}{place}{_CODE}", f"{place}{_CODE}(s|range)?"),
        f"{name}_to": (f"{place}{_CODE}{_HIGH}|{_HIGH}{place}{_CODE}",),
    }


_SPELLINGS: dict[str, dict[str, tuple[str, ...]]] = {
    "carriers": {"effective_start": ("fivetranstart",)},
    "prices": _EDITION
    | {
        "service": _SERVICE,
        "zone": _ZONE,
        "step_weight": (f"(stepweight|weightstep|step|(additional|extra)weight|(weight)?increment){_UNIT}",),
        "step_price": (f"(stepprice|priceperstep|steprate|(additional|extra|increment)(price|rate)){_MONEY_UNIT}",),
        "volume_divisor": ("(vol(ume|umetric)?|dim(ensional)?)?(divisor|factor)",),
        "up_to_weight": (
            f"(weight|wt|lbs?|kg)?(upto|notover|max(imum)?|to|bis)(weight|wt)?{_UNIT}|weight(limit|break|band){_UNIT}",
            f"(weight|wt|gewicht|poids){_UNIT}([/\\\\]zones?)?|lbs?|kgs?|pounds|oz",
        ),
        "price": (f"(base|net)?(price|rate|preis|prix){_MONEY_UNIT}", f"(cost|amount|charge|tariff?){_MONEY_UNIT}"),
        "currency": (f"{_CURRENCY}|w(ä|ae)hrung|devise",),
    },
    "zones": _EDITION
    | _ends("origin", "(orig(in)?|sender|shipper|shipfrom)")
    | _ends("destination", "(dest(ination)?|receiver|recipient|shipto|(?=.*(zip|post|plz)))")
    | {"zone": _ZONE},
    "charges": _EDITION
    | {
        "service": _SERVICE,
        "position": ("pos|seq(uence)?(no|number)?|(sort)?order|step",),
        "charge_code": ("(surcharge|accessorial|fee)code|code", "(sur)?charge(name)?|accessorial|name"),
        "kind": ("(charge|calc(ulation)?)?(type|method)|chargekind|calculation",),
        "value": ("(charge)?(amount|value|rate)",),
        "only_if": ("(only|appl(y|ies))?(if|when)|condition|flag",),
    },
    "exchange_rates": {
        "date": ("(rate|effective|conversion|value|start(ing)?|asof)date|validfrom|day|datum", "effective|asof"),
        "to_currency": (f"(to|target|quote|home|functional|ledger){_CURRENCY}|{_CURRENCY}to|to|quote|tcurr",),
        "currency": (
            f"(from|source|foreign|transaction|iso)?{_CURRENCY}|{_CURRENCY}from|from|fcurr|w(ä|ae)hrung|devise",
            f"base({_CURRENCY})?|(iso)?code",
        ),
        "rate": ("(exchange|exch|fx|conversion|spot|mid|currency)rate|(wechsel)?kurs|taux",),
        "per": ("units?|nominal|quantity",),
    },
    "calendar": {
        "period": ("(fiscal|accounting|posting|gl)?periodname", "(fiscal|accounting|posting|gl)period|periode", "name"),
        "start_date": ("(period)?(start(ing|s)?|begin(ning|s)?|from)(date|on)?|date(from|start)|first(day|date)|von",),
        "end_date": ("(period)?(end(ing|s)?|to|through)(date|on)?|date(to|end)|last(day|date)|bis",),
    },
}
"""By feed and column, patterns for a name's `header_key`, the likeliest first. A column's own name comes before all."""

_NO_ZONE = re.compile(r"weight|^(from|over|min)(lbs?|kg)?$|note|comment|remark|description|valid|expir|unit|^_")


def spellings(feed: str, keys: Collection[str]) -> dict[str, tuple[str, ...]]:
    if feed == "exchange_rates" and "sourcecurrency" in keys:  # NetSuite's base is the books', and no market's base.
        return _SPELLINGS[feed] | {"to_currency": ("basecurrency",)}
    return _SPELLINGS.get(feed, {})


class Across(NamedTuple):
    positions: Sequence[int] = ()
    gives: tuple[str, ...] = ()
    """The feed's columns that the names and the cells at those positions stand for."""


def layout_across(names: Sequence[str], found: Mapping[str, list[int]], options: ReadOptions) -> Across:
    """A grid has a column for each zone, and the ECB's file one for each currency."""
    given = found.keys() | options.computed | options.source.columns.keys()
    is_a_grid = options.feed == "prices" and "up_to_weight" in found and given.isdisjoint(("zone", "price"))
    is_the_ecbs = options.feed == "exchange_rates" and "date" in found and given.isdisjoint(("currency", "rate"))
    if not (is_a_grid or is_the_ecbs):
        return Across()
    taken = {position for positions in found.values() for position in positions}
    aside = {"", *map(header_key, options.source.ignore_columns)}
    free = {p: key for p, key in enumerate(map(header_key, names)) if p not in taken and key not in aside}
    if is_a_grid:
        zones = [p for p, key in free.items() if not _NO_ZONE.search(f"{names[p][:1]}{key[1:]}".lower())]
        zones = [position for position in zones if not meaning_of(names[position]) or "zone" in free[position]]
        is_clear = len(zones) > 1 or any(re.search(r"^zone|^\d", free[position]) for position in zones)
        return Across(zones, ("zone", "price")) if is_clear else Across()
    # Another table of currencies across may give each rate the other way round. The ECB's lines end with a comma, and
    # where a spreadsheet has dropped that, the yen shows which way the rates are.
    codes = {key.upper() for key in free.values()}
    is_clear = "EUR" not in codes and (not names[-1].strip() or "JPY" in codes)
    currencies = [position for position, key in free.items() if is_clear and key.upper() in minor_units()]
    return Across(currencies, ("currency", "rate", "per")) if currencies else Across()


def corner(names: Sequence[str]) -> list[int]:
    """The first column holds the weights, whatever its name, if only numbered zones follow it."""
    first, *others = map(header_key, names or [""])
    are_zones = [bool(re.fullmatch(r"(zones?)?\d{1,3}", key)) for key in others if key]
    return [0] if len(are_zones) > 1 and all(are_zones) and not re.search(r"zone|^[\d,]+$", first) else []
