"""Landing tables: SQLite for the rules, and PostgreSQL for what needs transactions and types."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal

import duckdb
import pytest

from engines.fixtures import shared_cluster
from snapshot_tools.engines import PostgreSQL, start_postgres
from waybill.core.sqltext import identifier
from waybill.landing import readings
from waybill.landing.origins import tables
from waybill.landing.origins.tables import comparison, databases
from waybill.landing.withdrawals import set_withdrawn
from waybill.warehouse.engines.engine import Result

pytestmark = pytest.mark.slow

SECTION = '[sources.acme]\ndatabase = "${LANDING_URL}"\ntable = "scans"\ncursor = "ingested_at"\n'


class Scans:
    def __init__(self, connection):
        self.execute = connection.execute
        self.execute("create table scans (shipment_id, event_type, event_timestamp, carrier_id, Ingested_At)")

    def add(self, *cursors_by_shipment):
        for shipment, cursor in cursors_by_shipment:
            self.execute(
                "insert into scans (shipment_id, event_type, event_timestamp, carrier_id, ingested_at) "
                "values (?, 'delivered', '2026-01-01 10:00', 'ACME', ?)",
                (shipment, cursor and f"2026-{cursor}"),
            )


@pytest.fixture
def scans(dock, tmp_path, monkeypatch):
    monkeypatch.setenv("LANDING_URL", f"sqlite:///{tmp_path}/landing.db")
    dock.configure(SECTION)
    with closing(sqlite3.connect(tmp_path / "landing.db", isolation_level=None)) as connection:
        yield Scans(connection)


def missed(dock, tmp_path):
    with dock.private() as record:
        return [" ".join(fault) for fault in tables.missed_rows(dock.home, record, tmp_path)]


def test_each_row_lands_once_however_late_and_whatever_happens_to_the_home(dock, scans):
    assert dock.land().loaded == []
    scans.add(("B", "03-10 12:00:00"), ("A", "03-09 12:00:00"), ('odd, "id"\r\n1', "03-10 12:00:00"))
    assert dock.land().loaded == ["events/acme/scans"]
    assert dock.live("shipment_id, updated_at")[0] == ("A", datetime(2026, 3, 9, 12))

    scans.add(("late", "02-03 00:00:00"), ("no cursor", None))
    assert dock.land().rows_read == 2
    with dock.writer() as writer:
        set_withdrawn(writer, "2", True)
    shutil.rmtree(dock.home.private / "landed_rows")
    scans.execute("alter table scans add column hub_id")
    assert dock.land().loaded == []

    for _ in range(3):
        scans.add(("B", "03-10 12:00:00"))
        assert dock.land().rows_read == 1
    assert dock.land().loaded == []


@pytest.mark.parametrize(
    "damage",
    [lambda own, _: own[:-9], lambda own, _: own[:60] + bytes([own[60] ^ 1]) + own[61:], lambda _, other: other],
    ids=["truncated", "one bit", "another's content"],
)
def test_a_damaged_file_of_landed_rows_is_made_again(dock, scans, damage):
    for shipment in "ABC":
        scans.add((shipment, "03-10 12:00:00"))
        dock.land()
    first, second, *_ = sorted((dock.home.private / "landed_rows").rglob("*.parquet"))
    sound = _hashes(first)
    first.write_bytes(damage(first.read_bytes(), second.read_bytes()))
    scans.add(("D", "03-10 12:00:00"))
    dock.land()
    [again] = first.parent.glob(f"{first.name.partition('_')[0]}_*")
    assert (dock.shipments(), _hashes(again)) == (["A", "B", "C", "D"], sound)


def _hashes(file):
    return duckdb.execute("from read_parquet(?)", [str(file)]).fetchall()


def test_rows_that_landed_after_a_backup_land_again_when_it_is_copied_over_the_home(dock, scans, tmp_path):
    scans.add(("A", "03-10 12:00:00"))
    dock.land()
    shutil.copytree(dock.root, tmp_path / "backup")
    for shipment in "BC":
        scans.add((shipment, "03-10 12:00:00"))
        dock.land()
    shutil.copytree(tmp_path / "backup", dock.root, dirs_exist_ok=True)
    assert [dock.land().rows_read for _ in range(2)] == [2, 0]
    assert dock.shipments() == ["A", "B", "C"]


def test_a_row_behind_cursor_days_is_named_by_verify_and_lands_when_that_is_raised(dock, scans, tmp_path):
    scans.add(("A", "03-10 12:00:00"), ("mistyped year", "12-31 00:00:00"))
    dock.land()
    scans.add(("edge", "02-03 00:00:00"), ("too late", "02-02 23:59:59"))
    [fault] = missed(dock, tmp_path)
    assert "1 row that never landed" in fault
    assert "Set cursor_days to 36 or more" in fault
    dock.land()
    assert dock.shipments() == ["A", "edge"]

    dock.configure(f"{SECTION}cursor_days = 36")
    dock.land()
    assert (dock.shipments()[-1], missed(dock, tmp_path)) == ("too late", [])


def test_a_run_that_dies_between_the_parts_of_a_first_load_loses_and_repeats_nothing(dock, scans, monkeypatch):
    def die_at_the_second(writer, by_delivery, record=readings.record):
        if 2 in by_delivery:
            raise KeyboardInterrupt
        record(writer, by_delivery)

    monkeypatch.setattr(tables, "DELIVERY_ROWS", 2)
    monkeypatch.setattr("waybill.landing.register.GROUP_FILES", 1)
    dock.configure(f"{SECTION}cursor_days = 0")
    scans.add(*((f"S{day}", f"03-0{day} 12:00:00") for day in (5, 4, 3, 2, 1)))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(readings, "record", die_at_the_second)
        dock.land()
    assert len(dock.land().loaded) == 2
    assert dock.shipments() == ["S1", "S2", "S3", "S4", "S5"]


def test_days_are_fetched_when_they_grow_and_otherwise_each_in_its_turn(dock, scans, monkeypatch):
    def watch(rows, target, write=databases.write_csv):
        rows = list(rows)
        fetched.append({row[0][0] for row in rows})
        write(rows, target)

    fetched = []
    monkeypatch.setattr(comparison, "TURN_ROWS_FETCHED", 2)
    monkeypatch.setattr(databases, "write_csv", watch)
    dock.configure(f"{SECTION}cursor_days = 1")
    scans.add(*((f"{day}{letter}", f"03-0{day}T12:00:00Z") for day in "1234" for letter in "ab"))
    dock.land()
    scans.add(("4c", "03-04T23:59:59Z"))
    scans.execute("update scans set carrier_id = 'BOLT' where shipment_id = '1a'")
    dock.land()
    for day in "567":
        # Neither a window that moves nor other commands may cost a day its turn.
        scans.add((f"{day}a", f"03-0{day}T12:00:00Z"))
        with dock.writer():
            pass
        dock.land()
    assert fetched[1] == {"2", "3", "4"}
    assert ["1" in days for days in fetched[1:3]] == [False, True]
    assert all(len(days) < 6 for days in fetched)
    assert dock.live("shipment_id, carrier_id")[8:11] == [("4c", "ACME"), ("1a", "BOLT"), ("5a", "ACME")]


def test_a_table_of_carriers_lands_whole_and_can_return_to_earlier_content(dock, scans):
    dock.configure('[sources.carriers]\ndatabase = "${LANDING_URL}"\ntable = "master"\ncursor = "_fivetran_synced"')
    scans.execute(
        "create table master as select 'A' carrier_id, 'Acme' carrier_name, '2026-01-01' _fivetran_synced, "
        "0 _fivetran_deleted"
    )
    for flag in (0, 0, 1, 0):
        scans.execute(f"update master set _fivetran_deleted = {flag}")
        dock.land("carriers")
    assert dock.live("_fivetran_deleted", "carriers") == [(False,), (True,), (False,)]


@pytest.mark.parametrize(
    ("written", "meant", "cause"),
    [
        ('"scans"', '"scnas"', "no such table: scnas"),
        ('"ingested_at"', '"ingested"', "no column ingested. Take its cursor from shipment_id"),
        ('"ingested_at"', '"shipment_id"', "is not a time"),
        ("${LANDING_URL}", "${LANDING_URL}2", "file does not exist"),
        ("${LANDING_URL}", "nosuchdb://me:hunter2@nowhere", "load plugin"),
    ],
)
def test_a_table_that_cannot_be_read_is_a_finding_with_its_cause(dock, scans, written, meant, cause):
    scans.add(("A", "03-10 12:00:00"))
    dock.configure(SECTION.replace(written, meant))
    dock.land()
    [(kind, found)] = dock.raw("select kind, cause from raw.unloaded")
    assert (kind, cause in found, "hunter2" in found) == ("table", True, False), found


def test_a_row_that_postgresql_commits_late_under_an_old_cursor_lands_once(dock, tmp_path, monkeypatch, caplog):
    insert = "insert into scans values ('{}', 'delivered', '2026-03-01 10:00+02', 'ACME', {}, false, '{{}}', '{}')"
    with start_postgres(None, None) as server:
        login = {key: server.profile[key] for key in ("host", "port", "user", "password", "dbname")}
        url = "postgresql://{user}:{password}@{host}:{port}/{dbname}".format(**login)
        server.rows(
            "create schema trial; alter database postgres set timezone = 'Asia/Tokyo';"
            "create table scans (shipment_id text, event_type text, event_timestamp timestamptz, carrier_id text, "
            "revenue numeric(18, 3), is_void boolean, extra jsonb, ingested_at timestamptz)"
        )
        dock.configure(SECTION.replace('"scans"', '"trial.scans"'))
        monkeypatch.setenv("LANDING_URL", url.replace(login["password"], f"{login['password']}0"))
        assert dock.land().unreachable == ["events/acme/trial.scans"]
        monkeypatch.setenv("LANDING_URL", url)

        with closing(PostgreSQL(login).connection) as slow, slow.cursor() as transaction:
            transaction.execute("begin;" + insert.format("slow", 2, "2026-03-02 23:00Z"))
            for day in (2, 3, 4):
                server.rows(insert.format(f"00{day}", 1.234, f"2026-03-0{day} 23:30Z"))
            assert dock.land().rows_read == 3
            transaction.execute("commit")
        assert [dock.land().rows_read for _ in range(2)] == [1, 0]
        assert missed(dock, tmp_path) == []
    assert dock.shipments() == ["002", "003", "004", "slow"]
    assert dock.live("event_timestamp, revenue, updated_at")[0] == (
        datetime(2026, 3, 1, 8),
        Decimal("1.234"),
        datetime(2026, 3, 2, 23, 30),
    )
    assert "password authentication failed" in caplog.text
    assert login["password"] not in caplog.text
    assert not dock.holds(login["password"])


@pytest.mark.trino
def test_a_table_in_the_warehouse_lands_through_the_engines_own_login(dock, pytestconfig, tmp_path_factory):
    cluster = shared_cluster(pytestconfig, tmp_path_factory)
    insert = "insert into iceberg.synced.scans values ('{}', 'delivered', date '2026-03-01', 'A', 1.234, {})"
    cluster.rows("drop schema if exists iceberg.synced cascade")
    cluster.rows("create schema iceberg.synced")
    cluster.rows(
        "create table iceberg.synced.scans (shipment_id varchar, event_type varchar, event_timestamp timestamp(6), "
        "carrier_id varchar, revenue decimal(9, 3), ingested_at timestamp(6) with time zone)"
    )
    cluster.rows("create table iceberg.synced.carriers as select 'A' as carrier_id, 'Acme' as carrier_name")
    dock.configure(
        f'{cluster.settings("landing_tables")}carrier_table = "iceberg.synced.carriers"\n'
        '[sources.acme]\ntable = "iceberg.synced.scans"\ncursor = "ingested_at"'
    )
    assert [len(dock.land("carriers").loaded) for _ in range(2)] == [1, 0]
    for shipment, cursor in (("A", "2026-03-10 12:00"), ("late", "2026-03-02 13:00")):
        cluster.rows(insert.format(shipment, f"timestamp '{cursor} Europe/Paris'"))
        assert dock.land().rows_read == 1
    assert (dock.land().loaded, missed(dock, tmp_path_factory.mktemp("verify"))) == ([], [])
    assert dock.live("shipment_id, revenue, updated_at")[1] == ("late", Decimal("1.234"), datetime(2026, 3, 2, 12))


def test_a_table_with_no_database_is_read_through_the_warehouses_engine(dock, tmp_path, monkeypatch):
    class InDuckDB:
        dialect, quote, create_schemas = "trino", staticmethod(identifier), list

        def run(self, sql):
            found = engine.execute(sql)
            return Result({column[0]: "" for column in found.description}, found.fetchall())

        @contextmanager
        def fetched(self, sql, scratch):
            engine.execute(f"copy ({sql}) to '{scratch}/staged.parquet'")
            yield f"from '{scratch}/staged.parquet'"

    monkeypatch.setattr(databases, "connect", lambda *_: InDuckDB())
    dock.configure(
        '[warehouse]\nengine = "bigquery"\nproject = "none"\ncarrier_table = "memory.main.master"\n'
        '[sources.acme]\ntable = "scans"\ncursor = "at"'
    )
    row = "select '{}' shipment_id, 'delivered' event_type, '2026-03-01' event_timestamp, 'A' carrier_id, {} as \"at\""
    with duckdb.connect() as engine:
        engine.execute("create table master as select 'A' carrier_id, 'Acme' carrier_name")
        assert [dock.land("carriers").loaded for _ in range(2)] == [["carriers/memory.main.master"], []]
        engine.execute("create table scans as " + row.format("A", "timestamptz '2026-03-10 12:00+02'"))
        dock.land()
        engine.execute("insert into scans " + row.format("late", "'2026-03-02 12:00Z'"))
        dock.land()
    assert dock.live("shipment_id, updated_at") == [
        ("A", datetime(2026, 3, 10, 10)),
        ("late", datetime(2026, 3, 2, 12)),
    ]
