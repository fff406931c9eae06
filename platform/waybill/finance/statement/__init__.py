"""A month's statement: one self-contained page and one workbook, with the same figures, from the published tables."""

from datetime import datetime

from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.finance import store
from waybill.finance.approvals import Approval
from waybill.finance.months import Month
from waybill.finance.statement import figures, page, workbook
from waybill.warehouse import Warehouse
from waybill.warehouse.reader import read_published


def files_for(home: Home, month: Month, now: datetime) -> tuple[store.Files, figures.Basis]:
    """The bytes that closed the month, or else the month as it stands. This takes no lock."""
    with read_published(home) as reader:
        settings = home.settings()
        files = store.fetch(home, reader, month) or draw_up(reader, settings, month, now)
        return files, figures.basis(reader, month)


def draw_up(
    reader: Warehouse, settings: Settings, month: Month, now: datetime, closed: Approval | None = None
) -> store.Files:
    """`closed` is the close that these files are for, which readers can't see yet."""
    statement = figures.gather(reader, settings, month, now, closed)
    return {f"statement-{month}.html": page.render(statement), f"statement-{month}.xlsx": workbook.render(statement)}
