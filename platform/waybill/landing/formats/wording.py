"""Phrases that refusals and quarantine reasons share."""

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits
from waybill.landing.formats.contract import ReadOptions

SHOWN_CHARACTERS = 60
EMPTY = "it is empty, without even a header. Ask for the file again."


def shown(text: str) -> str:
    """A user's text in quotes, short, and with nothing in it that a terminal would act on."""
    short = text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "..."
    return '"' + "".join(character if character.isprintable() else "?" for character in short) + '"'


def toml_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def toml_value(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return toml_string(value) if isinstance(value, str) else str(value).lower()


def section(source_name: str) -> str:
    bare = source_name.isascii() and source_name.replace("-", "a").replace("_", "a").isalnum()
    return f"[sources.{source_name if bare else toml_string(source_name)}]"


def remedy(setting: str, options: ReadOptions) -> str:
    return f"Set {setting} under {section(options.source_name)} in waybill.toml."


def check_width(column_count: int) -> None:
    if column_count > limits.COLUMNS:
        raise FileRefusedError(f"it has more columns than the limit of {limits.COLUMNS:,}. Export fewer columns.")
