"""The statement as one HTML page that needs no network and no script."""

from importlib import resources
from typing import Any

from jinja2 import Environment, StrictUndefined

from waybill.core.sqltext import literal
from waybill.core.wording import command, counted, money, printable
from waybill.finance.review import TOPICS
from waybill.finance.statement import charts
from waybill.finance.statement.amounts import DELAYS
from waybill.finance.statement.figures import Statement
from waybill.finance.statement.table import Table

LONGEST_TEXT = 500
"""The workbook has the rest."""


def render(statement: Statement) -> bytes:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(money=money, counted=counted, printable=printable, cells=_cells)
    folder = resources.files(__package__)
    template = environment.from_string(folder.joinpath("page.html.j2").read_text(encoding="utf-8"))
    # Some feeds carry costs and no revenue.
    has_only_costs = any(statement.days.column("Carrier cost")) and not any(statement.days.column("Revenue"))
    measure = "Carrier cost" if has_only_costs else "Revenue"
    return template.render(
        **vars(statement),
        **vars(statement.audit),
        trends=charts.scorecards(statement.audit.scorecards, statement.audit.trend),
        period=statement.basis.period,
        noun=statement.basis.period.noun,
        exchange=statement.exchange,
        measure=measure,
        topics=TOPICS,
        query=_query(statement),
        style=folder.joinpath("page.css").read_text(encoding="utf-8"),
        daily=charts.daily(statement.basis.period, statement.ledger, measure),
        waterfalls={name: charts.waterfall(statement.bridge, name) for name in ("Revenue", "Carrier cost")},
        late_carriers=charts.lateness(statement.lateness),
        delays=list(DELAYS),
        outlook_section=environment.from_string(folder.joinpath("outlook.html.j2").read_text(encoding="utf-8")),
    ).encode()


def _query(statement: Statement) -> str:
    """The command that gives the totals again."""
    sums = f"select sum(revenue), sum(carrier_cost) from ledger where period = {literal(statement.basis.period.name)}"
    return command("sql", "--version", statement.basis.version, sums)


def _cells(rows: list[tuple[Any, ...]], table: Table) -> list[list[tuple[str, str, str]]]:
    """Each cell's column, kind and text."""
    formats = [(name, kind, _format(table, name)) for name, kind in table.columns.items()]
    return [
        [(name, kind, _text(value, spec)) for value, (name, kind, spec) in zip(row, formats, strict=True)]
        for row in rows
    ]


def _format(table: Table, name: str) -> str:
    kind = table.columns[name]
    if kind in ("money", "change", "foreign"):
        return f"{'+' if kind == 'change' else ''},.{table.places(name)}f"
    return {"count": ",", "share": ".1%", "rate": ".8g", "time": "%Y-%m-%d %H:%M"}.get(kind, "")


def _text(value: Any, spec: str) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return printable(value[:LONGEST_TEXT]) + "…" * (len(value) > LONGEST_TEXT)
    return format(value, spec if value else spec.removeprefix("+"))
