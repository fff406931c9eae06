"""A landing table whose rows change, in SQLite and on real servers."""

import random
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from sources import servers
from waybill.landing import readings
from waybill.landing.origins import tables
from waybill.landing.origins.tables import comparison, databases

pytestmark = pytest.mark.slow

SCANS = "shipment_id varchar(9), event_type varchar(9), event_timestamp varchar(30), carrier_id varchar(9)"
BILLS = "invoice_id varchar(9), carrier_id varchar(9), shipment_id varchar(9), event_date date, charge_code varchar(9)"
DELIVERED, BILLED = "'delivered', '2026-03-01 10:00', 'ACME'", "'I1', 'ACME', '{}', '2026-03-01', '{}'"
KEYLESS = "_fivetran_id varchar(9), _fivetran_deleted boolean, _fivetran_synced timestamp"
ON_SERVERS = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("PostgreSQL", "MariaDB")]


class SQLite:
    def __init__(self, file):
        self.file, self.url = file, f"sqlite:///{file}"

    def execute(self, *statements):
        with closing(sqlite3.connect(self.file)) as connection:
            connection.executescript(";".join(["pragma synchronous = off", *statements]))


@pytest.fixture(scope="module")
def started(request, tmp_path_factory):
    if request.param == "SQLite":
        yield SQLite(tmp_path_factory.mktemp("sqlite") / "landing.db")
    else:
        with getattr(servers, request.param).started() as server:
            yield server


@pytest.fixture
def database(started, monkeypatch):
    started.execute("drop table if exists scans", "drop table if exists bills")
    monkeypatch.setenv("LANDING_URL", started.url)
    return started


def on(*kinds):
    return pytest.mark.parametrize("started", kinds, indirect=True)


def section(table, cursor="loaded_at"):
    name = '"costs/db"' if table == "bills" else "db"
    return f'[sources.{name}]\ndatabase = "${{LANDING_URL}}"\ntable = "{table}"\n' + (
        f'cursor = "{cursor}"\n' * bool(cursor)
    )


def land(dock):
    """Gives the number of rows."""
    landings = [
        dock.land(feed)
        for feed in ("events", "costs")
        if ("bills" if feed == "costs" else "scans") in dock.home.settings_file.read_text()
    ]
    assert not any(each.unreachable or each.refused for each in landings), landings
    return sum(each.rows_read for each in landings)


@on("SQLite")
def test_updates_reverts_and_purges_reach_the_published_tables_and_ask_nothing(dock, database):
    dock.configure(f'timezone = "America/New_York"\n{section("scans")}{section("bills")}')
    database.execute(
        f"create table scans ({SCANS}, revenue numeric, is_void boolean, loaded_at timestamp, payload text)",
        f"create table bills ({BILLS}, amount numeric, loaded_at timestamp)",
        f"insert into scans values ('back', {DELIVERED}, 100, false, '2026-03-05 12:00:00', hex(zeroblob(3000000)))",
        f"insert into scans values ('purged', {DELIVERED}, 7, false, '2026-01-05 12:00:00', null)",
        f"insert into scans values ('old', {DELIVERED}, 1, false, '2026-01-06 12:00:00', null)",
        # New York has no 02:30 on that night.
        f"insert into scans values ('clocks', {DELIVERED}, 10, false, '2026-03-08 02:30:00', null)",
        f"insert into scans values ('clocks', {DELIVERED}, 12, false, '2026-03-08 03:15:00', null)",
        *(
            f"insert into bills values ({BILLED.format('back', code)}, {amount}, '2026-{day} 12:00:00')"
            for code, amount, day in (("FRT", 100, "03-05"), ("FUE", 20, "03-05"), ("FUE", 3, "01-05"))
        ),
    )
    assert land(dock) == 8
    database.execute(
        "update scans set is_void = true where shipment_id = 'back'",
        "update scans set revenue = 2 where shipment_id = 'old'",
        "update bills set amount = 25, loaded_at = '2026-03-06 12:00:00' where amount = 20",
    )
    assert land(dock) == 4
    database.execute(
        "update scans set is_void = false, payload = null",
        "delete from scans where shipment_id = 'purged' or revenue = 12",
        "delete from bills where amount in (100, 3)",
    )
    dock.run("2026-03-21")
    assert dock.questions() == []
    assert dict(dock.rows("select shipment_id, revenue from fct_shipments")) == {
        "back": 100,
        "purged": 7,
        "old": 2,
        "clocks": 12,
    }
    assert dict(dock.rows("select charge_code, sum(amount) from invoice_lines group by 1")) == {"FRT": 100, "FUE": 28}


def facts(dock):
    """By the rule of ranking: the latest `updated_at`, and then the latest to land."""
    rows = sorted(dock.live("shipment_id, revenue, is_void, updated_at"), key=lambda row: row[3] or datetime.min)
    return {
        shipment: revenue for shipment, revenue, is_void, _ in {row[0]: row for row in rows}.values() if not is_void
    }


def charges(dock):
    by_file = Counter()
    for shipment, code, file, amount in dock.live("shipment_id, charge_code, delivery_id, amount", "costs"):
        by_file[shipment, code, file] += amount
    return {(shipment, code): amount for (shipment, code, _), amount in by_file.items()}


@on("SQLite")
def test_a_keyless_update_that_a_run_sees_half_of_comes_right_with_the_next(dock, database):
    dock.configure(section("scans", "_fivetran_synced") + section("bills", "_fivetran_synced"))
    database.execute(
        f"create table scans ({SCANS}, revenue numeric, {KEYLESS})",
        f"create table bills ({BILLS}, amount numeric, {KEYLESS})",
    )
    starts = {"scans": f"'K1', {DELIVERED}", "bills": BILLED.format("K1", "FRT")}
    for statement in (
        "insert into {} values ({}, 100, 'h1', false, '2026-03-05 11:00:00')",
        "insert into {} values ({}, 120, 'h2', false, '2026-03-06 23:59:59')",
        "update {} set _fivetran_deleted = true, _fivetran_synced = '2026-03-07 00:00:01' where _fivetran_id = 'h1'",
    ):
        database.execute(*(statement.format(*each) for each in starts.items()))
        land(dock)
    assert (facts(dock), charges(dock)) == ({"K1": 120}, {("K1", "FRT"): 120})


@on("SQLite")
def test_a_first_load_is_never_cut_within_a_charge(dock, database, monkeypatch):
    monkeypatch.setattr(tables, "DELIVERY_ROWS", 2)
    dock.configure(section("bills"))
    lines = enumerate("ABABBC", 1)
    database.execute(
        f"create table bills ({BILLS}, amount numeric, loaded_at timestamp)",
        *(f"insert into bills values ({BILLED.format(parcel, 'FRT')}, {n}, '2026-03-0{n}')" for n, parcel in lines),
    )
    assert [len(dock.land("costs").loaded) for _ in range(2)] == [2, 0]
    assert charges(dock) == {("A", "FRT"): 4, ("B", "FRT"): 11, ("C", "FRT"): 6}


class History:
    """Changes two tables at random, and knows the last state of each row that they have held."""

    def __init__(self, database, seed):
        self.random, self.execute = random.Random(seed), database.execute
        self.rows, self.earlier, self.purged, self.clock = {}, {}, set(), datetime(2026, 3, 1)
        self.execute(
            f"create table scans (n int, {SCANS}, revenue decimal(9, 2), is_void boolean, loaded_at timestamp)",
            f"create table bills (n int, {BILLS}, amount decimal(9, 2), loaded_at timestamp)",
        )

    def change(self, times, has_cursor):
        choose, statements = self.random.choice, []
        for _ in range(times):
            self.clock += timedelta(minutes=self.random.randint(1, 150))
            # What a purge has left of a charge is no longer all of it, so that stays as it is.
            frozen = {self.rows[n][0] for n in self.purged}
            there = [
                n
                for n, (key, *_) in self.rows.items()
                if n not in self.purged and (key[1] is None or key not in frozen)
            ]
            state = (self.random.randint(1, 4), self.random.random() < 0.2)
            if not there or self.random.random() < 0.45:
                n, code = len(self.rows), choose([None, None, "FRT", "FUE"])
                key = (f"S{self.random.randrange(6) if code or has_cursor else n}", code)
                if code and key in frozen:
                    continue
            else:
                n = choose(there)
                key, state = self.rows[n][0], choose([state, choose(self.earlier[n])])
            cursor = self.rows[n][2] if n in self.rows and self.random.random() < 0.6 else self.clock
            self.rows[n] = key, state, cursor
            self.earlier.setdefault(n, []).append(state)
            table = "bills" if key[1] else "scans"
            cells = (
                f"{BILLED.format(*key)}, {state[0]}" if key[1] else f"'{key[0]}', {DELIVERED}, {state[0]}, {state[1]}"
            )
            statements += [
                f"delete from {table} where n = {n}",
                f"insert into {table} values ({n}, {cells}, '{cursor}')",
            ]
        self.execute(*statements)

    def purge(self):
        gone = self.random.sample(sorted(self.rows), 2)
        self.purged.update(gone)
        self.execute(*(f"delete from {table} where n in {tuple(gone)}" for table in ("scans", "bills")))

    def expected(self):
        latest, sums = {}, Counter()
        for key, state, _ in sorted(self.rows.values(), key=lambda row: row[2]):
            if key[1]:
                sums[key] += state[0]
            else:
                latest[key[0]] = state
        return {shipment: amount for shipment, (amount, is_void) in latest.items() if not is_void}, dict(sums)


@pytest.mark.parametrize(
    ("started", "seed", "cursor"),
    [
        ("SQLite", 1, "loaded_at"),
        pytest.param("PostgreSQL", 2, None, marks=pytest.mark.slow),
        pytest.param("PostgreSQL", 3, "loaded_at", marks=pytest.mark.slow),
        pytest.param("MariaDB", 4, "loaded_at", marks=pytest.mark.slow),
    ],
    indirect=["started"],
)
def test_whatever_happens_to_its_rows_the_result_is_the_last_state_of_each(dock, database, monkeypatch, seed, cursor):
    def die(writer, by_delivery, record=readings.record):
        record(writer, by_delivery)
        if by_delivery:
            raise KeyboardInterrupt

    monkeypatch.setattr(comparison, "BUCKET_ROWS", 1)
    monkeypatch.setattr(comparison, "SMALL_DAY_ROWS", 0)
    dock.configure("".join(f"{section(table, cursor)}cursor_days = 1\n" for table in ("scans", "bills")))
    history = History(database, seed)
    for night in range(6):
        history.change(12 if night else 40, bool(cursor))
        if night % 3 == 1:
            with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
                patch.setattr(readings, "record", die)
                dock.land(history.random.choice(["events", "costs"]))
            history.change(4, bool(cursor))
        land(dock)
        assert (facts(dock), charges(dock)) == history.expected(), night
        history.purge()
    assert land(dock) == 0


def fill(database, count):
    """Rows of one day, with a column of each type that is spelled in its own way."""
    is_postgres = isinstance(database, servers.PostgreSQL)
    instant, local, flag = (
        ("timestamptz", "timestamp", "boolean") if is_postgres else ("timestamp(3)", "datetime(3)", "bit")
    )
    numbers = f"generate_series(1, {count}) as seq" if is_postgres else f"seq_1_to_{count}"
    database.execute(
        f"create table scans (shipment_id text, event_type varchar(9), event_timestamp {instant}, carrier_id char(4), "
        f"revenue decimal(9, 2), carrier_cost double precision, is_void {flag}, "
        f"hub_id text, loaded_at {local}, notes text)",
        "insert into scans select concat('S', seq), 'delivered', '2026-03-01 10:00:00.25', 'ACME', 1.5, 2, false, "
        f"""'Köln, "Süd"', '2026-03-02 12:00:00', repeat('unused ', 30) from {numbers}""",
    )


@on(*ON_SERVERS)
def test_a_server_sends_only_the_columns_in_use_and_the_rows_near_a_change(dock, database):
    dock.configure(section("scans"))
    fill(database, 5_000)
    before = database.sent
    assert land(dock) == 5_000
    first = database.sent - before
    # The server's own zone is nine hours ahead of UTC.
    assert dock.live("event_timestamp, revenue, carrier_cost, is_void, hub_id")[0] == (
        *(datetime(2026, 3, 1, 1, 0, 0, 250_000), Decimal("1.5"), 2, False, 'Köln, "Süd"'),
    )
    database.execute("update scans set is_void = true where shipment_id in ('S7', 'S4000')")
    assert [land(dock), land(dock)] == [2, 0]
    assert (first < 5_000 * 200, database.sent - before - first < first / 5) == (True, True)
    assert facts(dock).keys() == {f"S{n}" for n in range(1, 5_001)} - {"S7", "S4000"}


@on(ON_SERVERS[0])
def test_postgresql_hashes_only_a_day_whose_checksum_has_changed_and_no_change_slips_by(dock, database, monkeypatch):
    def noting(self, days, differences=comparison.Comparison._differences):
        hashed.update(filter(None, days))
        return differences(self, days)

    hashed = set()
    monkeypatch.setattr(comparison.Comparison, "_differences", noting)
    # A table this small would never be asked for each day by itself.
    monkeypatch.setattr(databases._PostgreSQL, "cheapest", lambda self, usual, other: other)
    dock.configure(section("scans"))
    fill(database, 3)
    database.execute(
        "update scans set loaded_at = '2026-03-03' where shipment_id = 'S3'",
        "update scans set revenue = 7 where shipment_id = 'S2'",
        "create index on scans (loaded_at)",
    )
    assert ([land(dock), land(dock)], hashed) == ([3, 0], set())
    for change, revenues in (("8.5 - revenue", (7, 1.5)), ("-revenue", (-7, -1.5)), ("-revenue", (7, 1.5))):
        database.execute(f"update scans set revenue = {change} where shipment_id != 'S3'")
        assert (land(dock), facts(dock)) == (2, {"S1": revenues[0], "S2": revenues[1], "S3": 1.5})
    assert hashed == {datetime(2026, 3, 2).date()}


@on(ON_SERVERS[0])
def test_rows_that_python_spelled_do_not_land_again_when_postgresql_spells_them(dock, database, monkeypatch):
    dock.configure(section("scans"))
    fill(database, 3)
    with monkeypatch.context() as patch:
        patch.setattr(databases, "_PostgreSQL", databases._ByUrl)
        assert land(dock) == 3
    assert land(dock) == 0


@on(*ON_SERVERS)
def test_a_table_lands_whole_and_once_though_its_server_stops_in_the_middle(dock, database):
    dock.configure(section("scans"))
    fill(database, 100_000)
    database.stop_after(200_000)
    landed = dock.land()
    assert (landed.loaded, landed.unreachable, database.is_running) == ([], ["events/db/scans"], False)
    database.start()
    assert [land(dock), land(dock)] == [100_000, 0]
    assert dock.raw("from raw.unloaded") == []


def test_sql_server_is_given_a_day_that_no_language_reads_otherwise():
    database = databases.Database()
    database.dialect = "mssql"
    assert database.day_literal(datetime(2026, 3, 10).date()) == "cast('2026-03-10' as date)"
