"""The right answer, and how many rows a contender has wrong.

The answer shares no SQL with any contender, and ranks nothing. The generator reports each scan once and corrects it
at most once, so the facts are the reports that no correction names, and the corrections that are not void.

One pass over a table gives a checksum for each corrected key, and one for the rest of each day. Rows are joined only
for a day whose rest differs.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from waybill.core.sqltext import file_to_read, literal
from waybill.trials.bench.scratch import Scratch
from waybill.trials.bench.workload import Workload

log = logging.getLogger(__name__)

_CSV_TYPES = "{shipment_id: varchar, event_timestamp: timestamp, updated_at: timestamp, is_void: boolean, "
_CSV_TYPES += "revenue: 'decimal(18, 4)', carrier_cost: 'decimal(18, 4)'}"
_HASHED = """
    select event_date, hash(shipment_id, event_type) as key_hash,
        hash(
            shipment_id, event_type, event_timestamp::timestamp, carrier_id, carrier_name, hub_id,
            revenue::decimal(18, 4), carrier_cost::decimal(18, 4)
        ) as row_hash
    from {}
"""
_CHECKSUMS = """
    select event_date, corrected_keys.key_hash, count(*) as row_count, sum(row_hash)::varchar as checksum
    from ({}) as hashed left join corrected_keys on hashed.key_hash = corrected_keys.key_hash
    group by all
"""


@dataclass(frozen=True)
class Answer:
    scratch: Scratch
    name: str
    carriers: Path
    parquet_files: Sequence[Path]
    csv_file: Path | None = None

    def rows_off(self, database: Path, schema: str = "main", facts: str = "fct_shipments", where: str = "true") -> int:
        """Keys that are missing, extra, repeated or different, by the contender's own facts and dim_carrier."""
        # hash() belongs to one release of DuckDB.
        folder = self.scratch.state(f"answer-{self.name}-duckdb{duckdb.__version__}", self._compute)
        log.info("Comparing with the right answer")
        with self._connect(folder) as connection:
            connection.execute(f"""
                attach {literal(str(database))} as contender (read_only);
                create temporary view found as
                select facts.*, carriers.carrier_name
                from contender.{schema}.{facts} as facts
                left join contender.{schema}.dim_carrier as carriers using (carrier_key)
                where {where};
                create temporary table found_checksums as {_CHECKSUMS.format(_HASHED.format("found"))};
                create temporary table differences as {_difference("from found_checksums", "from checksums")};
                create temporary table wrong_keys as select key_hash from differences where key_hash is not null
            """)
            days = connection.execute("select distinct event_date from differences where key_hash is null").fetchall()
            for (day,) in days:
                on_day = f"where event_date {'is null' if day is None else f'= {literal(day)}'}"
                found, expected = (_HASHED.format(f"{table} {on_day}") for table in ("found", "expected"))
                connection.execute(f"insert into wrong_keys select key_hash from ({_difference(found, expected)})")
            [(count,)] = connection.execute("select count(distinct key_hash) from wrong_keys").fetchall()
        return int(count)

    def _compute(self, folder: Path) -> None:
        log.info("Computing the right answer")
        with self._connect(folder) as connection:
            connection.execute(f"create table checksums as {_CHECKSUMS.format(_HASHED.format('expected'))}")

    @contextmanager
    def _connect(self, folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
        parquet_files = ", ".join(map(file_to_read, self.parquet_files))
        reports = f"from read_parquet([{parquet_files}], hive_partitioning = false)"
        if self.csv_file:
            csv = f"read_csv({file_to_read(self.csv_file)}, types = {_CSV_TYPES}, hive_partitioning = false)"
            reports += f" union all by name from {csv}"
        with duckdb.connect(str(folder / "answer.duckdb"), config={"memory_limit": "2GB"}) as connection:
            connection.execute(f"""
                set enable_progress_bar = false;
                create temporary view reports as {reports};
                create table if not exists corrections as from reports where updated_at is not null;
                create table if not exists corrected_keys as
                select distinct hash(shipment_id, event_type) as key_hash from corrections;
                create temporary view expected as
                select standing.*, event_timestamp::date as event_date, carrier_name
                from (
                    from reports anti join corrections using (shipment_id, event_type)
                    union all
                    from corrections where is_void is not true
                ) as standing
                left join read_csv({file_to_read(self.carriers)}, all_varchar = true) using (carrier_id)
            """)
            yield connection


def answer_after_night(workload: Workload) -> Answer:
    return Answer(workload.scratch, workload.size.slug, workload.carriers, workload.history_files, workload.night)


def _difference(one: str, other: str) -> str:
    return f"""
        select * exclude (side)
        from (select *, 1 as side from ({one}) union all select *, -1 from ({other}))
        group by all having sum(side) != 0
    """
