"""Write the `[sources.NAME]` block that `waybill inspect` offers: today's settings, and what the file suggests."""

import re
from collections.abc import Sequence

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import identifier
from waybill.landing.formats.amounts import currency_in
from waybill.landing.formats.contract import ReadOptions, ReadSummary
from waybill.landing.formats.headers import HeaderRefusedError, candidates
from waybill.landing.formats.names import CLOCK, CURRENCY, MONEY_WORDS, NOT_MONEY, ZONE, leaf_key
from waybill.landing.formats.spellings import AmbiguityRefusedError
from waybill.landing.formats.times import field_order
from waybill.landing.formats.wording import section, toml_string

# Patterns for the names that carriers give a column, the likeliest first. Columns choose in this order.
NAME_HINTS = {
    "timezone": (ZONE.pattern,),
    "updated_at": ("updated", "modified", "recorded"),
    "event_timestamp": ("timestamp", "datetime", "scantime", "eventtime", "occurred", "time$", "date"),
    "event_date": ("ship(ment)?date", "(service|pickup)date", "date"),
    "effective_start": ("effective", "validfrom"),
    "currency": (CURRENCY.pattern,),
    "invoice_id": ("invoice(no|nr|num|id|#|$)",),
    "charge_code": ("charge(code|type)",),
    "event_type": ("^status$", "status", "event", "scan"),
    "carrier_name": ("name",),
    "shipment_id": (
        "tracking(no|num|code|id$|#|$)",
        "shipment(no|num|id|$)",
        "waybill|awb|consignment|parcel|^tracking",
    ),
    "carrier_id": ("^carrier$", "carrier", "scac", "vendor", "courier", "^code$"),
    "hub_id": ("hub", "depot", "facility"),
    "service_level": ("service",),
    "is_void": ("void", "cancel"),
}
MONEY_HINTS = {"revenue": "revenue", "carrier_cost": "cost|freight|charge", "amount": "amount|total|charge|cost|^net"}
OTHER_MONEY = re.compile(r"cent|pence|minor|invoice|total|gross|tax|vat|due|balance|list|publish|declared|customs|fuel")
"""An amount in other units, or one that is a part of the row's, or a sum over several rows."""
CHANGES_MONEY = re.compile(r"(line|record|row)type|credit|debit|^(sign|dc|drcr|crdr)$")


def settings_block(options: ReadOptions, outcome: ReadSummary | FileRefusedError) -> str:
    """Valid TOML. Where the file leaves a choice, each way is a comment."""
    stated = options.source.model_dump(exclude_defaults=True)
    lines = {key: f"{key} = {_toml(value)}" for key, value in stated.items() if not isinstance(value, dict)}
    for table, values in stated.items():
        for key, value in values.items() if isinstance(values, dict) else ():
            name = f"{table}.{toml_string(key) if table == 'event_types' else key}"
            lines[name] = f"{name} = {_toml(value)}"
    if isinstance(outcome, ReadSummary):
        lines |= {key: line for key, line in _settled_lines(outcome.settled).items() if key not in lines}
        if outcome.used_business_timezone and not options.source.timezone and options.feed != "costs":
            lines["timezone"] = f"# timezone = {_toml(options.business_timezone)}  # of times without an offset"
    elif isinstance(outcome, AmbiguityRefusedError):
        choices = [f"# {outcome.setting} = {_toml(choice)}" for choice in outcome.choices]
        lines["choice"] = "\n".join(["# Choose one:", *choices])
    elif isinstance(outcome, HeaderRefusedError):
        lines |= _column_lines(outcome.names, options)
    return "\n".join([section(options.source_name), *lines.values()])


def _settled_lines(settled: dict[str, str]) -> dict[str, str]:
    marks = {value for value in settled.values() if value in ".,"}
    patterns = {column: value for column, value in settled.items() if value not in marks}
    values = {"decimal": marks.pop()} if len(marks) == 1 else {}
    if len(set(map(field_order, patterns.values()))) == 1:
        values["timestamp_format"] = next(iter(patterns.values()))
    else:
        values |= {f"timestamp_formats.{column}": pattern for column, pattern in patterns.items()}
    return {
        key: f"{key} = {_toml(value)}  # as in this file; a later one may not show it" for key, value in values.items()
    }


def _column_lines(names: Sequence[str], options: ReadOptions) -> dict[str, str]:
    prefix = (options.source.records or "").replace("[]", "").lstrip(".") + "."
    found = candidates(names, options, prefix)
    taken = {position for positions in found.values() for position in positions}
    free = [name for position, name in enumerate(names) if name and position not in taken]
    free.sort(key=lambda name: not name.startswith(prefix))  # A record's own fields come first.
    lacking = {c.name: c for c in options.readable if c.name not in found and c.name not in options.computed}
    lines = {f"columns.{n}": _money_line(n, free, names, options) for n in MONEY_HINTS if n in lacking}
    free = [name for name in free if NOT_MONEY.search(leaf_key(name)) or not MONEY_WORDS.search(leaf_key(name))]

    def likeliest(*hints: str) -> str | None:
        return next((name for hint in hints for name in free if re.search(hint, leaf_key(name))), None)

    day, clock = likeliest("^(?!.*(time|updat)).*date"), likeliest(f"^(?!.*date).*({CLOCK.pattern})")
    if "event_timestamp" in lacking and day and clock and not likeliest("timestamp", "datetime"):
        joined = _toml(f"{identifier(day)} || ' ' || {identifier(clock)}")
        lines["expressions.event_timestamp"] = f"expressions.event_timestamp = {joined}  # a guess: check it"
        free = [name for name in free if name not in (day, clock)]
        del lacking["event_timestamp"]
    guesses = {}
    for column, hints in NAME_HINTS.items():
        if column in lacking and (guess := likeliest(*hints)):
            guesses[column] = guess
            free.remove(guess)
    for name, lacked in lacking.items():
        key = f"columns.{name}"
        if name in guesses:
            lines[key] = f"{key} = {_toml(guesses[name])}  # a guess: check it"
        elif lacked.required and not lines.get(key):
            lines[key] = f'# {key} = ""  # required; or give every row one value with constants.{name}'
    for name, positions in found.items():
        if len(positions) > 1 and any(name == c.name for c in options.readable):
            choices = [f'# columns.{name} = "column{p + 1}"  # {_toml(names[p])}' for p in positions]
            lines[f"columns.{name}"] = "\n".join(["# Choose one:", *choices])
    order = [column.name for column in options.readable]
    return {key: lines[key] for key in sorted(lines, key=lambda key: order.index(key.partition(".")[2])) if lines[key]}


def _money_line(column: str, free: list[str], names: Sequence[str], options: ReadOptions) -> str:
    """Money is mapped only where nothing casts doubt on it. Another currency's is not even offered."""
    keys = {name: leaf_key(name) for name in free}
    offers = [name for name, key in keys.items() if re.search(MONEY_HINTS[column], key) and not NOT_MONEY.search(key)]
    offers = [name for name in offers if not currency_in(name, options.currency) and free.count(name) == 1]
    chosen = [name for name in offers if keys[name].startswith("net")] or offers
    currencies = [name for name in names if CURRENCY.search(leaf_key(name))]
    doubts = [name for name, key in keys.items() if CHANGES_MONEY.search(key)] + currencies[1:]
    if len(chosen) == 1 and not doubts and not OTHER_MONEY.search(keys[chosen[0]]):
        return f"columns.{column} = {_toml(chosen[0])}  # a guess: check it"
    advice = f"# Choose the row's own {column}, in whole {options.currency}, and no total over other rows:"
    notes = [f"# Mind {_toml(name)}: it may call for where or expressions." for name in doubts[:3]]
    return (
        "\n".join([advice, *notes, *(f"# columns.{column} = {_toml(name)}" for name in offers[:8])]) if offers else ""
    )


def _toml(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return toml_string(value) if isinstance(value, str) else str(value).lower()
