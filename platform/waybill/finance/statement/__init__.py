"""A period's statement: one self-contained page and one workbook, with the same figures, from the published tables."""

from datetime import datetime

from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.finance import calendar, store
from waybill.finance.approvals import Approval
from waybill.finance.calendar import Period
from waybill.finance.statement import figures, page, workbook
from waybill.warehouse import Warehouse
from waybill.warehouse.reader import read_published


def files_for(home: Home, name: Period | str, now: datetime) -> tuple[store.Files, figures.Basis]:
    """The bytes that closed the period, or else the period as it stands. This takes no lock."""
    with read_published(home) as reader:
        settings, period = home.settings(), calendar.find(reader, name)
        files = store.fetch(home, reader, period) or draw_up(reader, settings, period, now)
        return files, figures.basis(reader, period)


def draw_up(
    reader: Warehouse, settings: Settings, name: Period | str, now: datetime, closed: Approval | None = None
) -> store.Files:
    """`closed` is the close that these files are for, which readers can't see yet."""
    period = calendar.find(reader, name)
    statement, stem = figures.gather(reader, settings, period, now, closed), f"statement-{period.file_name}"
    return {f"{stem}.html": page.render(statement), f"{stem}.xlsx": workbook.render(statement)}
