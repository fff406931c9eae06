"""Loads on a real coordinator and two workers. A load takes about a minute there, so each test covers a lot."""

import secrets
import subprocess
import time
from contextlib import contextmanager
from datetime import date

import pytest

from engines.cluster import NODES, USER
from engines.fixtures import shared_cluster
from support.homes import WAYBILL, Site, carrier, delivered
from waybill.core.errors import UsageError
from waybill.core.home import Home
from waybill.landing import deliveries
from waybill.transform import builds, candidate
from waybill.trials import selftest
from waybill.warehouse.engines.engine import EngineError, connect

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


def assert_trino_has_the_homes_tables(site):
    assert [each.table for each in selftest.compare(site.home, site.home, engine_of(site)) if not each.agrees] == []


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


def test_selftest_finds_every_table_equal_to_duckdbs_uses_both_workers_and_cleans_up(home, cluster, schema):
    home.configure(cluster.settings(schema))
    [(started,)] = cluster.rows("select cast(current_timestamp as varchar)")

    lines = [line.split() for line in home.cli("selftest").stdout.splitlines()]

    rows_in_trino = {line[0]: int(line[2]) for line in lines if line[1:2] == ["Trino"] and line[3] == "same"}
    assert rows_in_trino["versions"] == 3
    for table in ("fct_shipments", "dim_carrier", "shipment_changes", "changes", "ledger", "reconciliation", "breaks"):
        assert rows_in_trino[table] > 0
    busy = (
        f"select node_id from system.runtime.tasks where physical_input_bytes > 0 and created > timestamp '{started}'"
    )
    assert {node for (node,) in cluster.rows(busy)} >= {"worker1", "worker2"}
    for catalog in ("iceberg", "hive"):
        assert cluster.rows(f"show schemas from {catalog} like '{schema}%'") == []
    assert list((cluster.folder / "staging").glob(f"{schema}*")) == []
    assert not home.home.warehouse.exists()


def test_a_home_moves_to_trino_outlives_a_killed_run_and_a_killed_worker_and_moves_back(home, cluster, schema):
    home.night("2026-03-02", events=FIRST_NIGHT, carriers=[carrier("ACME", "Acme", synced="2026-02-01")])
    home.configure(cluster.settings(schema))
    with home.session("2026-03-02 02:00"):
        pass
    assert what_readers_see(cluster, schema) == (1, 220, 2200)
    for table in ("fct_shipments", "history__change_log"):
        [(ddl,)] = cluster.rows(f"show create table {schema}_work.{table}")
        assert "partitioning = ARRAY['event_date']" in ddl and "sorted_by = ARRAY['carrier_id" in ddl

    home.deliver("events/second.csv", SECOND_NIGHT)
    with load_that_reached(home, "int_member_days") as process:
        process.kill()
    assert cluster.rows(f"select count(*) from {schema}_work.fct_shipments where added_version = 2") == [(2,)]
    assert what_readers_see(cluster, schema) == (1, 220, 2200)

    try:
        with load_that_reached(home, "int_pending_keys") as process:
            cluster.kill("worker2")
            output, _ = process.communicate()
        assert process.returncode == 1 and "Traceback" not in output, output
    finally:
        cluster.kill("worker2")
        cluster.launch("worker2")
        cluster.wait_for(NODES)
    assert what_readers_see(cluster, schema) == (1, 220, 2200)
    assert home.version == 1

    assert home.run("2026-03-03 01:00").version == 2
    assert what_readers_see(cluster, schema)[:2] == (2, 220)
    assert home.rows(
        "select shipment_id, event_timestamp, revenue from fct_shipments where revenue != 10 order by 3"
    ) == [(row.shipment_id, row.event_timestamp, row.revenue) for row in (SECOND_NIGHT[2], SECOND_NIGHT[0])]
    in_version_1 = "from_version <= 1 and (until_version is null or 1 < until_version)"
    assert cluster.rows(f"select count(*), sum(revenue) from {schema}.fct_shipments_history where {in_version_1}") == [
        (220, 2200)
    ]

    # What a run leaves that stopped after it wrote its changes to the log, and before it committed.
    cluster.rows(
        f"insert into {schema}_work.history__change_log (shipment_id, event_date, version, sign, revenue) "
        "values ('never published', date '2026-03-03', 3, 1, 99)"
    )
    home.configure("")
    assert home.night("2026-03-04", events=[delivered("S0", at="2026-03-03 08:00", revenue=1)]).version == 3
    assert home.rows("select cause, sum(sign) from shipment_changes where version = 3 group by all") == [
        ("correction", 0)
    ]
    assert what_readers_see(cluster, schema)[:2] == (2, 220)

    home.configure(cluster.settings(schema))
    with home.session("2026-03-04 02:00"):
        pass
    assert_trino_has_the_homes_tables(home)
    home.cli("verify")


def test_a_fivetran_table_feeds_the_snapshot_over_tls_with_a_password(home, cluster, schema, monkeypatch):
    table = f"iceberg.{schema}_fivetran.carriers"
    cluster.rows(f"create schema {schema}_fivetran")
    cluster.rows(
        f"create table {table} as select carrier_id, carrier_name, false as _fivetran_deleted, "
        "cast(synced as timestamp(6) with time zone) as _fivetran_synced "
        "from (values ('ACME', 'Acme', '2026-03-01 10:00 UTC'), ('BOLT', 'Bolt', '2026-03-02 00:30 UTC')) "
        "as synced (carrier_id, carrier_name, synced)"
    )
    home.configure(f'{cluster.settings(schema, tls=True)}carrier_table = "{table}"\n')
    monkeypatch.setenv("WAYBILL_TRINO_PASSWORD", cluster.password)

    def land(now):
        with home.session(now) as writer:
            return deliveries.land(writer, "carriers").loaded

    assert land("2026-03-02") == [f"carriers/{table}"]
    assert land("2026-03-02") == []
    cluster.rows(f"update {table} set _fivetran_deleted = true where carrier_id = 'ACME'")
    assert land("2026-03-02 01:10") == [f"carriers/{table}"]

    with home.session("2026-03-02 01:10") as writer:
        builds.build(writer, candidate.CANDIDATE, ["int_carrier_ranges"]).raise_for_errors()
    assert cluster.rows(f"select count(*) from {schema}_work.snap_carriers") == [(3,)]
    ranges = f"select carrier_id, is_deleted from {schema}_work.int_carrier_ranges order by effective_start"
    assert cluster.rows(ranges) == [("ACME", False), ("ACME", True)], "BOLT's sync may still be running"
    files = (file for file in home.root.rglob("*") if file.is_file())
    assert [file for file in files if cluster.password.encode() in file.read_bytes()] == []


def test_a_token_logs_in_and_a_wrong_login_or_certificate_is_explained(home, cluster, schema, monkeypatch):
    home.configure(cluster.settings(schema, tls=True))
    monkeypatch.setenv("WAYBILL_TRINO_TOKEN", cluster.token())
    assert engine_of(home).value("select current_user") == USER
    with home.session("2026-03-02") as writer:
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
    with home.session("2026-03-02"):
        pass
    with pytest.raises(EngineError, match="last written by another home"), other.session("2026-03-02"):
        pass

    # A statement whose client has gone: it was sent, and nobody asks for its rows.
    engine = engine_of(home)
    endless = "unnest(sequence(1, 9000)) as a (x), unnest(sequence(1, 9000)) as b (y)"
    stray = engine._connection.cursor().execute(f"select x, y from {engine.table('last_run')}, {endless}")
    with home.session("2026-03-02"):
        pass
    state = f"select state, error_code from system.runtime.queries where query_id = '{stray.query_id}'"
    assert cluster.rows(state) == [("FAILED", "ADMINISTRATIVELY_KILLED")]
