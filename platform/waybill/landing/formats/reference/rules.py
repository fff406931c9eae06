"""For each kind of reference file: how its values are spelled, which rows are wrong, and which must agree."""

from collections.abc import Callable
from dataclasses import dataclass, field

from waybill.core.columns import FILTERED, NUMBER
from waybill.core.currencies import minor_units
from waybill.core.sqltext import literal
from waybill.core.wording import listed
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import NUMBER_MARK
from waybill.landing.formats.reference.layouts import POSTCODES

KINDS = {"add": "add|flat|fixed|amount", "percent": "percent(age)?|pct|%", "minimum": "min(imum)?"}
SIDES = ("origin", "destination")
EDITION = ("carrier_id", "valid_from")
_ERRORS = {"regexp_full_match(zone, '#(N/A|.*[!?])')": "zone is {zone}, a spreadsheet's error. Correct its formula"}


@dataclass(frozen=True)
class Agreement:
    key: tuple[str, ...]
    columns: tuple[str, ...]
    """Rows that have the same key must have the same values in these."""
    remedy: str = "Keep one"
    among: str = "true"


@dataclass(frozen=True)
class Rules:
    agreements: list[Agreement]
    """The first one's key tells one rule from another, so that a second row with that key only repeats the first."""
    steps: list[dict[str, str]] = field(default_factory=list)
    """In turn, each gives some columns new values, or adds a column for the faults to look at."""
    faults: dict[str, str] = field(default_factory=dict)
    """For each condition on a row, the cause and remedy. It may name the row's values, as in `{price}`."""
    stored: dict[str, str] = field(default_factory=dict)
    """The last step, which only rows without a fault reach."""


def _any_as_blank(text: str) -> str:
    return f"case when upper({text}) not in ('*', 'ANY', 'ALL', '') then upper({text}) end"


def _key(text: str) -> str:
    """A spreadsheet makes 2 or 2.0 of 02. dbt's rules spell an event's zone and service in the same way."""
    return f"regexp_replace({text}, '^0*(\\d+?)([.,]0*)?$', '\\1')"


def _zone(text: str) -> str:
    return _key(f"regexp_replace({text}, '^ZONE[ _:.-]*(.)', '\\1')")


def _above_zero(*names: str) -> dict[str, str]:
    return {f"{name} <= 0": f"{name} is {{{name}}}, and must be above 0. Correct it, or leave it out" for name in names}


def _prices(options: ReadOptions) -> Rules:
    table = (*EDITION, "service", "zone")
    remedy = "Keep one, or tell them apart by service, zone or valid_from"
    return Rules(
        [
            Agreement((*table, "up_to_weight"), ("price", "step_weight", "step_price"), remedy),
            Agreement(table, ("currency",), "Give all of a zone's bands one currency"),
            Agreement(table, ("volume_divisor",), "Give a zone one divisor", among="volume_divisor is not null"),
        ],
        [
            {
                "service": _key(_any_as_blank("service")),
                "zone": _zone(_any_as_blank("zone")),
                "currency": f"nullif(currency, '{options.currency}')",
            }
        ],
        _above_zero("up_to_weight", "price", "step_weight", "step_price", "volume_divisor")
        | {"(step_weight is null) != (step_price is null)": "step_weight and step_price go together. Give both"}
        | _ERRORS,
    )


def _zones(options: ReadOptions) -> Rules:
    as_number = f"'^(\\d+){NUMBER_MARK}$'"
    numbers = {f"{name}_digits": f"nullif(length(regexp_extract({name}, {as_number}, 1)), 0)" for name in POSTCODES}
    texts = {name: _any_as_blank(f"rtrim(regexp_replace({name}, {as_number}, '\\1'), '*')") for name in POSTCODES}
    ranges, faults = {}, {}
    for side in SIDES:
        low, high = f"{side}_from", f"{side}_to"
        # One cell may hold a range, as in 004-005. The halves of a postcode that has a hyphen differ in length.
        halves = f"regexp_extract({low}, '^(\\d+) *[-\u2013] *(\\d+)$', ['low', 'high'])"
        is_a_range = f"{high} is null and length({halves}.low) = nullif(length({halves}.high), 0)"
        ranges[low] = f"case when {is_a_range} then {halves}.low else coalesce({low}, {high}) end"
        ranges[high] = f"case when {is_a_range} then {halves}.high else coalesce({high}, {low}) end"
        has_zeros = f"bool_or({low} like '0%') over ()"
        is_uneven = f"regexp_full_match({low} || {high}, '\\d+') and length({low}) < length({high}) and not {has_zeros}"
        widest = f"max(greatest({low}_digits, {high}_digits)) over ()"
        faults[f"({is_uneven}) or least({low}_digits, {high}_digits) < {widest}"] = (
            f"the {side} {{{low}}} to {{{high}}} seems to have lost its leading zeros. Postcodes are text: write "
            "both ends with the same number of digits, and in a workbook format their cells as text"
        )
        faults[f"left({low}, length({high})) > {high}"] = f"{low} {{{low}}} comes after {high} {{{high}}}. Swap them"
    return Rules(
        [Agreement((*EDITION, *POSTCODES), ("zone",), "Keep one, or tell them apart by origin or valid_from")],
        [numbers | texts | {"zone": _zone("upper(zone)")}, ranges],
        faults | _ERRORS,
    )


def _charges(options: ReadOptions) -> Rules:
    kinds = " ".join(f"when regexp_full_match(lower(kind), '{words}') then '{kind}'" for kind, words in KINDS.items())
    flags = " ".join(f"when {literal(flag.replace('_', ''))} then {literal(flag)}" for flag in options.flags)
    declared = f"Those declared are {listed(options.flags)}." if options.flags else "None is declared."
    return Rules(
        [
            Agreement(
                (*EDITION, "service", "charge_code"),
                ("position", "kind", "value", "only_if"),
                "Keep one, or give each a charge_code or valid_from of its own",
            ),
            Agreement((*EDITION, "service", "position"), ("kind",), "Their order matters, so give each its position"),
        ],
        [
            {
                "service": _key(_any_as_blank("service")),
                "kind": f"case {kinds} else kind end",
                "only_if": f"case regexp_replace(lower(only_if), '[ _-]', '', 'g') {flags} else only_if end"
                if flags
                else "only_if",
            }
        ],
        {
            f"kind not in {tuple(KINDS)}": "kind is {kind}. Write add, percent or minimum",
            f"only_if not in ({', '.join(map(literal, ('', *options.flags)))})": (
                f"only_if is {{only_if}}, which is no boolean column of events. {declared} Declare it under "
                '[columns.events] in waybill.toml, as in residential = "boolean"'
            ),
            "kind = 'minimum' and value < 0": "the minimum is {value}. Give one that is not negative",
            "kind = 'percent' and value <= -100": "{value} percent would leave no price. Correct it",
        },
    )


def _exchange_rates(options: ReadOptions) -> Rules:
    own = literal(options.currency)
    is_inverse = f"currency = {own} and upper(to_currency) != {own}"
    is_of_others = f"{own} not in (currency, upper(to_currency))"
    is_idle = f"currency = {own} and rate = per"
    places = [f"length(rtrim(split_part({name}::varchar, '.', 2), '0'))" for name in ("rate", "per")]
    scale = f"('1' || repeat('0', greatest({', '.join(places)}, 9) - 9))::decimal(10, 0)"
    return Rules(
        [Agreement(("date", "currency"), ("rate", "per"), "Keep one, or choose the rows with the source's `where`")],
        [
            {"per": "coalesce(per, 1)", "is_above_zero": "rate > 0 and coalesce(per, 1) > 0", "written": "rate"},
            {
                "currency": f"case when {is_inverse} then upper(to_currency) else currency end",
                "rate": f"case when {is_inverse} then per else rate end",
                "per": f"case when {is_inverse} then rate else per end",
                "reason": f"coalesce(reason, case when {is_of_others} then '{FILTERED}' end)",
            },
            {"reason": f"coalesce(reason, case when {is_idle} and is_above_zero then '{FILTERED}' end)"},
        ],
        {
            "not is_above_zero": "the rate of {currency} is 0 or less. Correct it, or leave it out",
            "greatest(rate, per) >= 1e10": "the rate of {currency} is too large. Correct the row, or leave it out",
            f"currency = {own}": f"{options.currency} is the currency of the books, so its rate can only be 1, and not "
            f"{{written}}. Give each rate in {options.currency} for one of the other currency, or add a column "
            "to_currency",
            f"not regexp_full_match(currency, '{'|'.join(minor_units())}')": "{currency} is not the ISO code of a "
            "currency. Write one such as EUR",
        },
        {name: f"try(({name} * {scale})::{NUMBER})" for name in ("rate", "per")},
    )


def _calendar(options: ReadOptions) -> Rules:
    remedy = "Give each period a name of its own, such as FY26-P03. The source's expressions.period can add the year"
    return Rules(
        [Agreement(("period",), ("start_date", "end_date"), remedy)],
        faults={"end_date < start_date": "{period} ends on {end_date}, before its start on {start_date}. Correct it"},
    )


RULES: dict[str, Callable[[ReadOptions], Rules]] = {
    "prices": _prices,
    "zones": _zones,
    "charges": _charges,
    "exchange_rates": _exchange_rates,
    "calendar": _calendar,
}
