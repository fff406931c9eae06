"""A file's rows once they are in the sink: what is asked of them, and what is amended."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from waybill.core.columns import FILTERED, MONEY
from waybill.core.sqltext import file_to_read, identifier, literal
from waybill.landing.formats.contract import ReadOptions, RowSink

USABLE = "reason is null"
QUARANTINED = f"reason <> '{FILTERED}'"


@dataclass(frozen=True)
class Written:
    con: duckdb.DuckDBPyConnection
    sink: RowSink
    options: ReadOptions
    scratch: Path

    @property
    def relation(self) -> str:
        names = ", ".join(identifier(column.name) for column in self.options.columns)
        return f"(select line, {names}, reason from {self.sink.relation})"

    def select(self, items: str, rest: str = "") -> list[Any]:
        return self.con.execute(f"select {items} from {self.relation} {rest}").fetchall()

    def counts(self) -> tuple[int, int, int, int]:
        """The rows read, quarantined and filtered, and the last line."""
        counts = f"count(*), count(*) filter ({QUARANTINED}), count(*) filter (reason = '{FILTERED}'), max(line)"
        [(read, quarantined, filtered, last)] = self.select(counts)
        return read, quarantined, filtered, last or 0

    def money(self, condition: str = USABLE) -> Decimal:
        """Each row's largest amount, whatever its sign."""
        amounts = [f"abs({c.name})" for c in self.options.columns if c.sql_type == MONEY and not c.is_declared]
        [(total,)] = self.select(f"sum(greatest({', '.join([*amounts, '0'])}))", f"where {condition}")
        return Decimal(total or 0)

    def commonest_reasons(self, most: int) -> list[tuple[int, int, str]]:
        """For each kind of quarantine, how many rows it has, and the line and reason of the first."""
        kind = """regexp_replace(reason, '".*"|\\d+\\)$', '', 'g')"""
        rest = f"where {QUARANTINED} group by {kind} order by 1 desc, 2 limit {most}"
        return self.select("count(*), min(line), arg_min(reason, line)", rest)

    def rewrite(self, select: str) -> None:
        """The query may read the rows that it replaces."""
        path = self.scratch / "rewritten.parquet"
        self.con.execute(f"copy ({select}) to {literal(str(path))} (format parquet)")
        self.sink.write(f"select * from read_parquet({file_to_read(path)}, hive_partitioning = false)")
