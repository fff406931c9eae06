"""[checks.NAME], made from what each monitor declares."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, create_model, model_validator

from waybill.core.checks import Setting, declarations
from waybill.core.settings.section import Section

_OF_EVERY_MONITOR = {"severity": Setting(default="warn"), "threshold": Setting(default=0.0)}


def _field(key: str, setting: Setting) -> Any:
    default = setting.default
    if isinstance(default, str):
        choices = ("warn", "hold") if key == "severity" else setting.choices
        return Literal[choices] if choices else str, default
    if isinstance(default, tuple):
        return tuple[str, ...], default
    bounds: dict[str, Any] = {"ge": setting.min, "gt": setting.above, "le": setting.max, "strict": True}
    if isinstance(default, float) or key == "threshold":
        return float, Field(default, allow_inf_nan=False, **bounds)
    return int, Field(default, **bounds | {"le": setting.max or 1_000_000_000})


def _section(name: str, settings: dict[str, Setting]) -> Any:
    fields = {key: _field(key, setting) for key, setting in (_OF_EVERY_MONITOR | settings).items()}
    section = create_model(name, __base__=Section, **fields)
    return section, section()


class _Checks(Section):
    @model_validator(mode="before")
    @classmethod
    def _pass_over_monitors_that_are_gone(cls, sections: Any) -> Any:
        """A stored home must open, and its waybill.toml may tune a monitor that has become a default or a question."""
        gone = ["collapsed_events", "contested_rows", "moved_events", "repeated_amounts", "reverted_rows"]
        return (
            {name: keys for name, keys in sections.items() if name not in gone}
            if isinstance(sections, dict)
            else sections
        )


if TYPE_CHECKING:
    Checks = Section
else:
    Checks = create_model(
        "Checks",
        __base__=_Checks,
        **{name: _section(name, one.settings) for name, one in declarations().items() if one.settings is not None},
    )
