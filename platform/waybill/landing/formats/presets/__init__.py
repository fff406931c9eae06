"""Presets: the settings of a known layout, as a TOML file here or in the home's project/presets/."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from waybill.core.columns import FeedName
from waybill.core.errors import FileRefusedError
from waybill.core.settings import SourceSettings
from waybill.core.wording import listed
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.wording import remedy, shown

OF_A_COLUMN = ("columns", "constants", "expressions", "heading")
OF_THE_LAYOUT = ("preset", "columns", "expressions", "records", "reader")


class About(BaseModel):
    """The keys that a preset has beside those of a source."""

    description: str = ""
    feed: FeedName | None = None
    fits: tuple[re.Pattern[str], ...] = ()
    """A file fits if each of these matches one of its columns, or one of its JSON paths."""


@dataclass(frozen=True)
class Preset:
    name: str
    about: About
    keys: dict[str, Any]

    @cached_property
    def source(self) -> SourceSettings:
        """Its expressions take a while to check, so only a preset that is used pays for that."""
        try:
            return SourceSettings(**self.keys)
        except ValidationError as error:
            raise _unusable(self.name, error) from None

    def under(self, options: ReadOptions) -> ReadOptions:
        """The source's own keys override the preset's. However it gives a column, the preset gives that no more."""
        own = {key: value for key, value in vars(options.source).items() if value != getattr(UNWRITTEN, key)}
        given = {column for table in OF_A_COLUMN for column in own.get(table, ())}
        settings = dict(vars(self.source))
        for table in OF_A_COLUMN:
            settings[table] = {column: value for column, value in settings[table].items() if column not in given}
        codes = {code.lower() for code in options.source.event_types}
        settings["event_types"] = {c: name for c, name in self.source.event_types.items() if c.lower() not in codes}
        own["ignore_columns"] = (*self.source.ignore_columns, *options.source.ignore_columns)
        base = options.model_copy(update={"source": self.source.model_copy(update=settings)})
        return base.with_settings(own | {"preset": self.name})


UNWRITTEN = SourceSettings()


def files(project: Path | None) -> dict[str, Path]:
    """By name. A home's own takes the place of Waybill's."""
    folders = [Path(__file__).parent, *([project / "presets"] if project else [])]
    return {path.stem: path for folder in folders for path in sorted(folder.glob("[!.]*.toml"))}


def load(path: Path) -> Preset:
    """Raises FileRefusedError, since no file can be read with it."""
    try:
        return _parse(path.stem, path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise _unusable(path.stem, error) from None


def applied(options: ReadOptions, project: Path | None) -> ReadOptions:
    """With the settings of the preset that the source names, if it names one."""
    if not (name := options.source.preset):
        return options
    known = files(project)
    if name not in known:
        raise FileRefusedError(
            f"there is no preset {shown(name)}. They are {listed(known, 50)}. {remedy('preset', options)}"
        )
    preset = load(known[name])
    if preset.about.feed not in (None, options.feed):
        raise FileRefusedError(f"the preset {name} is for files in inbox/{preset.about.feed}/. Move the file there.")
    return preset.under(options)


def has_no_layout(options: ReadOptions) -> bool:
    return options.source.header and not any(getattr(options.source, key) for key in OF_THE_LAYOUT)


def fitting(names: Collection[str], options: ReadOptions, project: Path | None) -> Preset | None:
    """The one preset that a file with these columns fits, if there is just one."""
    found = [
        preset
        for preset in map(load, files(project).values())
        if preset.about.fits
        and preset.about.feed in (None, options.feed)
        and all(any(map(pattern.fullmatch, names)) for pattern in preset.about.fits)
    ]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=128)
def _parse(name: str, text: str) -> Preset:
    keys = tomllib.loads(text)
    about = About(**{key: keys.pop(key) for key in About.model_fields if key in keys})
    if places := [
        key for key in keys if key in SourceSettings.model_fields and SourceSettings.model_fields[key].exclude
    ]:
        raise ValueError(f"{places[0]} says where files come from, and belongs in waybill.toml")
    return Preset(name, about, keys)


def _unusable(name: str, error: Exception) -> FileRefusedError:
    cause = str(error)
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"])))
    return FileRefusedError(
        f"project/presets/{name}.toml can't be used: {cause.replace('Value error, ', '')}. Mend it."
    )
