"""Write the `[sources.NAME]` block that `waybill inspect` offers: today's settings, and what the file suggests."""

from collections.abc import Sequence

from waybill.core.errors import FileRefusedError
from waybill.landing.formats.contract import ReadOptions, ReadSummary
from waybill.landing.formats.headers import HeaderRefusedError, candidates, header_key
from waybill.landing.formats.spellings import AmbiguityRefusedError
from waybill.landing.formats.times import field_order
from waybill.landing.formats.wording import section, toml_string

# Parts of the names that carriers give a column, the likeliest first. Columns choose in this order.
NAME_HINTS = {
    "updated_at": ("updated", "modified", "recorded"),
    "event_timestamp": ("timestamp", "scantime", "eventtime", "datetime", "time", "date"),
    "event_date": ("shipdate", "servicedate", "date"),
    "effective_start": ("effective", "validfrom"),
    "carrier_cost": ("cost", "freight"),
    "revenue": ("revenue", "price", "billed"),
    "amount": ("amount", "total", "charge", "cost"),
    "currency": ("currency", "ccy"),
    "invoice_id": ("invoice",),
    "event_type": ("status", "event", "scan"),
    "carrier_name": ("name",),
    "carrier_id": ("carrier", "scac", "vendor", "courier", "code"),
    "shipment_id": ("tracking", "shipment", "waybill", "awb", "consignment", "parcel"),
    "hub_id": ("hub", "depot", "facility"),
    "service_level": ("service",),
    "is_void": ("void", "cancel"),
}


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
    found = candidates(names, options)
    taken = {position for positions in found.values() for position in positions}
    free = [name for position, name in enumerate(names) if name and position not in taken]
    lacking = [c for c in options.columns if c.name not in found and c.name not in options.source.constants]
    guesses = {}
    for column, hints in NAME_HINTS.items():
        guess = next((name for hint in hints for name in free if hint in header_key(name[:200])), None)
        if guess and any(column == other.name for other in lacking):
            guesses[column] = guess
            free.remove(guess)
    lines = {}
    for name, positions in found.items():
        if len(positions) > 1:
            choices = [f"# columns.{name} = {_toml(names[position])}" for position in positions]
            lines[f"columns.{name}"] = "\n".join(["# Choose one:", *choices])
    for lacked in lacking:
        key = f"columns.{lacked.name}"
        if lacked.name in guesses:
            lines[key] = f"{key} = {_toml(guesses[lacked.name])}  # a guess: check it"
        elif lacked.required:
            lines[key] = f'# {key} = ""  # required; or give every row one value with constants.{lacked.name}'
    return lines


def _toml(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return toml_string(value) if isinstance(value, str) else str(value).lower()
