"""Loads on a real cluster of two nodes. A load takes about a minute there, so each test covers a lot."""

import secrets
import subprocess
import time
from contextlib import contextmanager
from datetime import date

import pytest
from typer.testing import CliRunner

from engines.cluster import NODES, USER
from engines.fixtures import shared_cluster
from support.homes import WAYBILL, Site, carrier, delivered, moment
from waybill import cli
from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home
from waybill.landing import deliveries
from waybill.transform import builds, candidate
from waybill.trials import selftest
from waybill.warehouse.engines.engine import EngineError, connect
from waybill.warehouse.workplaces import workplace_of
from waybill.warehouse.writer import open_writer

pytestmark = pytest.mark.trino

# More dates than one statement may write, and more rows than fit in one.
FIRST_NIGHT = [
    delivered(f"S{number}", at=f"{date.fromordinal(date(2026, 3, 1).toordinal() - number % 110)} 12:00", revenue=10)
    for number in range(220)
]
SECOND_NIGHT = [
    delivered("S0", at="2026-03-02 00:10:00.123456", revenue="12.3456"),
    delivered("S1", at="2026-02-28 12:00", is_void=True),
    delivered("it's; -- \\ {{ 1 }} 東京", at="2026-03-02 09:00", carrier="B'; --", revenue=5),
]


@pytest.fixture(scope="session")
def cluster(pytestconfig, tmp_path_factory):
    return shared_cluster(pytestconfig, tmp_path_factory)


@pytest.fixture
def schema():
    return f"test_{secrets.token_hex(4)}"


@pytest.fixture(autouse=True)
def no_login(monkeypatch):
    for name in ("USER", "PASSWORD", "TOKEN"):
        monkeypatch.delenv(f"WAYBILL_TRINO_{name}", raising=False)


def engine_of(site):
    return connect(site.home.settings().warehouse, site.root)


def what_readers_see(cluster, schema):
    [row] = cluster.rows(
        f"select (select max(version) from {schema}.versions), count(*), sum(revenue) from {schema}.fct_shipments"
    )
    return row


def working(site, now="2026-03-02"):
    """A writer whose run is never finished, which saves filling the readers' schema."""
    return open_writer(site.home, "test", moment(now))


@contextmanager
def load_that_reached(site, model):
    """A `waybill run` that has just begun to build this model."""
    log = site.home.private / "dbt" / "logs" / "dbt.log"
    log.unlink(missing_ok=True)
    command = [WAYBILL, "run", "--now", "2026-03-03 01:00", "--home", site.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            while not (log.exists() and f".{model} ." in log.read_text()):
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.1)
            yield process
        finally:
            process.kill()


def test_selftest_finds_every_table_equal_to_duckdbs_fails_on_a_ten_thousandth_and_cleans_up(
    home, cluster, schema, monkeypatch
):
    home.configure(cluster.settings(schema))
    [(started,)] = cluster.rows("select cast(current_timestamp as varchar)")
    compare, untouched = selftest.compare, []

    def compare_then_spoil(reference, tried, engine, tables=()):
        """One play serves for both outcomes."""
        untouched.extend(found := compare(reference, tried, engine, tables))
        if tables:
            return found
        engine.run(f"update {engine.table('history__change_log')} set revenue = 9.0001 where revenue = 9")
        return compare(reference, tried, engine, ["fct_shipments", "versions"])

    monkeypatch.setattr(selftest, "compare", compare_then_spoil)
    result = CliRunner().invoke(cli.app, ["selftest", "--home", str(home.root)])

    assert isinstance(result.exception, WaybillError) and "differ from DuckDB's" in str(result.exception)
    assert {(e.table, e.where): (e.expected - e.found, e.found - e.expected) for e in untouched if not e.agrees} == {}
    verdicts = {(words[0], words[1]): words[-1] for words in map(str.split, result.stdout.splitlines()) if words[3:]}
    assert verdicts["fct_shipments", "Trino"] == "DIFFERS" and "9.0001" in result.stdout
    assert verdicts["fct_shipments", "home"] == verdicts["versions", "Trino"] == "same"

    in_trino = [(each.table, each.found) for each in untouched if each.where == "Trino"]
    assert [rows.total() for table, rows in in_trino if table == "versions"] == [1, 3], "one under the hold"
    assert {table for table, rows in in_trino if rows} >= {
        *("dim_carrier", "shipment_changes", "ledger", "reconciliation", "breaks", "disputes", "named_margins")
    }
    assert [row[-1] for table, rows in in_trino if table == "questions" for row in rows] == 2 * ["open"] + 2 * [
        "answered"
    ]
    assert sum(row[0] == "REUSED" for row in dict(in_trino)["fct_shipments"]) == 6
    busy = (
        f"select node_id from system.runtime.tasks where physical_input_bytes > 0 and created > timestamp '{started}'"
    )
    assert {node for (node,) in cluster.rows(busy)} == set(NODES)
    for catalog in ("iceberg", "hive"):
        assert cluster.rows(f"show schemas from {catalog} like '{schema}%'") == []
    assert list((cluster.folder / "staging").glob(f"{schema}*")) == []
    assert not home.home.warehouse.exists()


@pytest.mark.slow
def test_a_home_moves_to_trino_outlives_a_killed_worker_is_maintained_and_moves_back(home, cluster, schema):
    change_log = f"{schema}_work.history__change_log"
    home.night("2026-03-02", events=FIRST_NIGHT, carriers=[carrier("ACME", "Acme", synced="2026-02-01")])
    home.configure(cluster.settings(schema))
    with home.session("2026-03-02 02:00"):
        pass
    assert what_readers_see(cluster, schema) == (1, 220, 2200)
    [(ddl,)] = cluster.rows(f"show create table {change_log}")
    assert "partitioning = ARRAY['event_date']" in ddl and "sorted_by = ARRAY['carrier_id" in ddl

    home.deliver("events/second.csv", SECOND_NIGHT)
    try:
        with load_that_reached(home, "carrier_records") as process:
            cluster.kill("worker")
            output, _ = process.communicate()
        assert "Traceback" not in output, output
    finally:
        cluster.kill("worker")
        cluster.launch("worker")
        cluster.wait_for(NODES)
    # The load fails unless the worker had no task just then.
    assert (process.returncode, home.version) in ((1, 1), (0, 2)), output
    assert what_readers_see(cluster, schema)[:2] == (home.version, 220)

    assert home.run("2026-03-03 01:00").version == 2
    assert what_readers_see(cluster, schema)[:2] == (2, 220)
    assert home.rows(
        "select shipment_id, event_timestamp, revenue from fct_shipments where revenue != 10 order by 3"
    ) == [(row.shipment_id, row.event_timestamp, row.revenue) for row in (SECOND_NIGHT[2], SECOND_NIGHT[0])]
    in_version_1 = "from_version <= 1 and (until_version is null or 1 < until_version)"
    assert cluster.rows(f"select count(*), sum(revenue) from {schema}.fct_shipments_history where {in_version_1}") == [
        (220, 2200)
    ]
    assert cluster.rows(f"select count(*) from {schema}.dim_carrier_history where carrier_id = 'ACME'") == [(2,)]

    seen = what_readers_see(cluster, schema)
    scattered = f'select count(*) from {schema}_work."history__change_log$partitions" where file_count > 1'
    assert cluster.rows(scattered) == [(2,)]
    assert "Compacted 1 date " in home.cli("maintain", "2026-03-01", "2026-03-31", "--keep-days", 0).stdout
    assert cluster.rows(scattered) == [(1,)]
    assert cluster.rows(f'select count(*) from {schema}_work."history__change_log$snapshots"') == [(1,)]

    # What a run leaves that stopped after it wrote its changes to the log, and before it committed.
    cluster.rows(
        f"insert into {change_log} (shipment_id, event_date, version, sign, revenue) "
        "values ('never published', date '2026-03-03', 3, 1, 99)"
    )
    home.configure("")
    assert home.night("2026-03-04", events=[delivered("S0", at="2026-03-03 08:00", revenue=1)]).version == 3
    assert home.rows("select cause, sum(sign) from shipment_changes where version = 3 group by all") == [
        ("correction", 0)
    ]
    assert what_readers_see(cluster, schema) == seen

    # Release 1 had tables where there are now views, and more of them.
    cluster.rows(f"drop view {schema}.breaks")
    for table in (f"{schema}.breaks", f"{schema}_work.shipment_changes", f"{schema}_work.history__changes"):
        cluster.rows(f"create table {table} (version bigint)")
    cluster.rows(f"alter table {schema}_work.raw__events add column key_hash bigint")
    home.configure(cluster.settings(schema))
    with home.session("2026-03-04 02:00"):
        pass
    tables = ["versions", "fct_shipments", "shipment_changes", "event_fates", "dim_carrier", "breaks"]
    assert [
        each.table for each in selftest.compare(home.home, home.home, engine_of(home), tables) if not each.agrees
    ] == []
    assert not {"shipment_changes", "history__changes"} & set(engine_of(home).tables(f"{schema}_work"))


def test_tables_in_the_warehouse_land_over_tls_with_a_password(home, cluster, schema, monkeypatch):
    table = f"iceberg.{schema}_fivetran.carriers"
    cluster.rows(f"create schema {schema}_fivetran")
    cluster.rows(
        f"create table {table} as select carrier_id, carrier_name, false as _fivetran_deleted, "
        "cast(synced as timestamp(6) with time zone) as _fivetran_synced "
        "from (values ('ACME', 'Acme', '2026-03-01 10:00 UTC'), ('BOLT', 'Bolt', '2026-03-02 00:30 UTC')) "
        "as synced (carrier_id, carrier_name, synced)"
    )
    cluster.rows(
        f"create table {schema}_fivetran.scans as select *, event_timestamp as ingested_at "
        "from (values ('S1', 'delivered', timestamp '2026-03-01 10:00:00.123456', 'ACME', 1.2345)) "
        "as scans (shipment_id, event_type, event_timestamp, carrier_id, revenue)"
    )
    scans = f'[sources.scans]\ntable = "iceberg.{schema}_fivetran.scans"\ncursor = "ingested_at"\n'
    home.configure(f'{cluster.settings(schema, tls=True)}carrier_table = "{table}"\n{scans}')
    monkeypatch.setenv("WAYBILL_TRINO_PASSWORD", cluster.password)

    def land(now, feed="carriers"):
        with working(home, now) as writer:
            return deliveries.land(writer, feed).loaded

    assert land("2026-03-02") == [f"carriers/{table}"]
    assert land("2026-03-02", "events") == [f"events/scans/iceberg.{schema}_fivetran.scans"]
    assert land("2026-03-02") == land("2026-03-02", "events") == []
    cluster.rows(f"update {table} set carrier_name = 'Apex' where carrier_id = 'ACME'")
    assert land("2026-03-02 01:10") == [f"carriers/{table}"]

    with working(home, "2026-03-02 01:10") as writer:
        builds.build(writer, candidate.CANDIDATE, ["int_carrier_ranges"]).raise_for_errors()
        assert writer.warehouse.rows("select event_timestamp, revenue::varchar from raw.events") == [
            (moment("2026-03-01 10:00:00.123456"), "1.2345")
        ]
    assert cluster.rows(f"select count(*) from {schema}_work.snap_carriers") == [(3,)]
    ranges = f"select carrier_name from {schema}_work.int_carrier_ranges order by effective_start"
    assert cluster.rows(ranges) == [("Acme",), ("Apex",)], "BOLT's sync may still be running"
    files = (file for file in home.root.rglob("*") if file.is_file())
    assert [file for file in files if cluster.password.encode() in file.read_bytes()] == []


def test_a_token_logs_in_and_a_wrong_login_or_certificate_is_explained(home, cluster, schema, monkeypatch):
    home.configure(cluster.settings(schema, tls=True))
    monkeypatch.setenv("WAYBILL_TRINO_TOKEN", cluster.token())
    assert engine_of(home).value("select current_user") == USER
    with working(home) as writer:
        builds.build(writer, candidate.CANDIDATE, ["stg_event_readings"]).raise_for_errors()

    monkeypatch.delenv("WAYBILL_TRINO_TOKEN")
    monkeypatch.setenv("WAYBILL_TRINO_PASSWORD", "not-the-password")
    with pytest.raises(EngineError, match="refused the login") as refusal:
        engine_of(home).run("select 1")
    assert "not-the-password" not in str(refusal.value)

    home.configure(
        "".join(line for line in cluster.settings(schema, tls=True).splitlines(True) if "ca_file" not in line)
    )
    with pytest.raises(EngineError, match="certificate that is not trusted"):
        engine_of(home).run("select 1")

    home.configure(cluster.settings(schema))
    with pytest.raises(UsageError, match="never sent without TLS"):
        engine_of(home)


def test_a_second_home_is_kept_out_of_the_schema_and_a_stray_statement_is_stopped(home, cluster, schema, tmp_path):
    other = Site(Home(tmp_path / "other").create())
    for site in (home, other):
        site.configure(cluster.settings(schema))

    def claim(site):
        with working(site) as writer:
            workplace_of(writer).tables()

    claim(home)
    with pytest.raises(EngineError, match="last written by another home"):
        claim(other)

    # A statement whose client has gone: it was sent, and nobody asks for its rows.
    engine = engine_of(home)
    endless = "unnest(sequence(1, 9000)) as a (x), unnest(sequence(1, 9000)) as b (y)"
    stray = engine._connection.cursor().execute(f"select x, y from {engine.table('last_run')}, {endless}")
    claim(home)
    state = f"select state, error_code from system.runtime.queries where query_id = '{stray.query_id}'"
    assert cluster.rows(state) == [("FAILED", "ADMINISTRATIVELY_KILLED")]
