"""Write the `[sources.NAME]` block that `waybill inspect` offers: today's settings, and what the file suggests."""

import re
from collections.abc import Sequence

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import identifier
from waybill.landing.formats.advice.guesses import ROLES, Guesser, Samples, is_an_amount
from waybill.landing.formats.contract import ReadOptions, ReadSummary
from waybill.landing.formats.documents.nested import records_prefix
from waybill.landing.formats.headers import HeaderRefusedError, candidates, supplied
from waybill.landing.formats.names import CURRENCY, NOT_MONEY, leaf_key, looks_like_money
from waybill.landing.formats.values.amounts import currency_in
from waybill.landing.formats.values.spellings import AmbiguityRefusedError
from waybill.landing.formats.values.times import field_order
from waybill.landing.formats.wording import section, shown, toml_string, toml_value

MONEY_HINTS = {"revenue": "revenue", "carrier_cost": "cost|freight|charge", "amount": "amount|total|charge|cost|^net"}
OTHER_MONEY = re.compile(r"cent|pence|minor|invoice|total|gross|tax|vat|due|balance|list|publish|declared|customs|fuel")
"""An amount in other units, or one that is a part of the row's, or a sum over several rows."""
CHANGES_MONEY = re.compile(r"(line|record|row)type|credit|debit|^(sign|dc|drcr|crdr)$")

_OF_ANY_KEYS = ("event_types", "reissued_invoices", "lone_totals")


def settings_block(options: ReadOptions, outcome: ReadSummary | FileRefusedError, samples: Samples) -> str:
    """Valid TOML. Where the file leaves a choice, each way is a comment."""
    stated = options.source.model_dump(exclude_defaults=True)
    lines = {key: f"{key} = {toml_value(value)}" for key, value in stated.items() if not isinstance(value, dict)}
    for table, values in stated.items():
        for key, value in values.items() if isinstance(values, dict) else ():
            name = f"{table}.{toml_string(key) if table in _OF_ANY_KEYS else key}"
            lines[name] = f"{name} = {toml_value(value)}"
    if isinstance(outcome, ReadSummary):
        if preset := outcome.form.get("preset"):
            lines["preset"] = f"preset = {toml_value(preset)}"
        lines |= {key: line for key, line in _settled_lines(outcome.settled).items() if key not in lines}
        if outcome.used_business_timezone and not options.source.timezone and options.feed != "costs":
            lines["timezone"] = f"# timezone = {toml_value(options.business_timezone)}  # of times without an offset"
    elif isinstance(outcome, AmbiguityRefusedError):
        choices = [f"# {outcome.setting} = {toml_value(choice)}" for choice in outcome.choices]
        lines["choice"] = "\n".join(["# Choose one:", *choices])
    elif isinstance(outcome, HeaderRefusedError):
        lines |= _column_lines(outcome.names, samples, options)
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
        key: f"{key} = {toml_value(value)}  # as in this file; a later one may not show it"
        for key, value in values.items()
    }


def _column_lines(names: Sequence[str], samples: Samples, options: ReadOptions) -> dict[str, str]:
    prefix = records_prefix(options)
    found = candidates(names, options, prefix)
    taken = {position for positions in found.values() for position in positions}
    free = [name for position, name in enumerate(names) if name and position not in taken]
    guesser = Guesser([name for name in free if not looks_like_money(name)], samples, prefix, options)
    given = supplied(found, names, options)
    lacking = {column.name: column for column in options.readable if column.name not in given}
    money = [name for name in free if not looks_like_money(name) or guesser.passes(name, is_an_amount)]
    lines = {f"columns.{n}": _money_line(n, money, names, options) for n in MONEY_HINTS if n in lacking}
    if "event_timestamp" in lacking and (pair := guesser.date_and_time()):
        joined = toml_value(" || ' ' || ".join(map(identifier, pair)))
        lines["expressions.event_timestamp"] = f"expressions.event_timestamp = {joined}  # a guess: check it"
        del lacking["event_timestamp"]
    for name in (name for name in ROLES if name in lacking):
        key, (chosen, possible) = f"columns.{name}", guesser.choose(name)
        if chosen:
            others = "".join(f", or {toml_value(other)}" for other in possible[1:4])
            lines[key] = f"{key} = {toml_value(chosen)}  # a guess: check it{others}"
        elif possible:
            choices = [f"# {key} = {toml_value(each)}{_example(each, samples)}" for each in possible[:8]]
            lines[key] = "\n".join([f"# Waybill can't tell which column is {name}. Choose one:", *choices])
    for name, key in ((name, f"columns.{name}") for name, column in lacking.items() if column.required):
        if not lines.get(key):
            lines[key] = (
                f'# {key} = ""  # required, and none looks like it; or give every row one with constants.{name}'
            )
    for name, positions in found.items():
        if len(positions) > 1 and any(name == c.name for c in options.readable):
            choices = [f'# columns.{name} = "column{p + 1}"  # {toml_value(names[p])}' for p in positions]
            lines[f"columns.{name}"] = "\n".join(["# Choose one:", *choices])
    order = [column.name for column in options.readable]
    return {key: lines[key] for key in sorted(lines, key=lambda key: order.index(key.partition(".")[2])) if lines[key]}


def _example(name: str, samples: Samples) -> str:
    return "".join(f"  # such as {shown(value)}" for value in samples.get(name, ())[:1])


def _money_line(column: str, free: list[str], names: Sequence[str], options: ReadOptions) -> str:
    """Money is mapped only where nothing casts doubt on it. Another currency's is not even offered."""
    keys = {name: leaf_key(name) for name in free}
    offers = [name for name, key in keys.items() if re.search(MONEY_HINTS[column], key) and not NOT_MONEY.search(key)]
    offers = [name for name in offers if not currency_in(name, options.currency) and free.count(name) == 1]
    chosen = [name for name in offers if keys[name].startswith("net")] or offers
    currencies = [name for name in names if CURRENCY.search(leaf_key(name))]
    doubts = [name for name, key in keys.items() if CHANGES_MONEY.search(key)] + currencies[1:]
    if len(chosen) == 1 and not doubts and not OTHER_MONEY.search(keys[chosen[0]]):
        return f"columns.{column} = {toml_value(chosen[0])}  # a guess: check it"
    advice = f"# Choose the row's own {column}, in whole {options.currency}, and no total over other rows:"
    notes = [f"# Mind {toml_value(name)}: it may call for where or expressions." for name in doubts[:3]]
    return (
        "\n".join([advice, *notes, *(f"# columns.{column} = {toml_value(name)}" for name in offers[:8])])
        if offers
        else ""
    )
