"""Chooses where dbt works for a home."""

from waybill.warehouse.workplace import Workplace, move
from waybill.warehouse.writer import Writer


def workplace_of(writer: Writer) -> Workplace:
    """The one that waybill.toml names. A writer connects to it once."""
    if Workplace not in writer.opened:
        if writer.warehouse.value("select place from control.engine") != writer.settings.warehouse.place:
            move(writer)
        if writer.settings.warehouse.engine == "duckdb":
            writer.opened[Workplace] = Workplace(writer)
        else:
            from waybill.warehouse.engines.mirror import Mirror

            writer.opened[Workplace] = Mirror(writer)
    workplace: Workplace = writer.opened[Workplace]
    return workplace
