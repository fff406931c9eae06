"""The benchmark's instruments: each must be able to report a bad result."""

import shutil
import sys

import duckdb
import pytest
from typer.testing import CliRunner

from waybill.cli import app
from waybill.core.errors import UsageError, WaybillError
from waybill.trials.bench import processes, running
from waybill.trials.bench.answer import answer_after_night
from waybill.trials.bench.plan import Part, Plan, Size, select_parts
from waybill.trials.bench.processes import Usage
from waybill.trials.bench.results import Outcome, Result
from waybill.trials.bench.scratch import Scratch
from waybill.trials.bench.startup import heavy_imports
from waybill.trials.bench.targets import judge
from waybill.trials.bench.workload import Workload
from waybill.trials.synthetic.nights import Benchmark

SIZE = Size(2000, 3)
ANY_ROW = "rowid = (select min(rowid) from fct_shipments where event_type = 'delivered' and updated_at is null)"
A_CORRECTION = "rowid = (select min(rowid) from fct_shipments where updated_at is not null)"


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    """The right answer, and a warehouse that ranks all delivered rows to get there."""
    folder = tmp_path_factory.mktemp("answer")
    workload = Workload(Scratch(folder, is_kept=False), SIZE)
    with duckdb.connect(str(folder / "exact.duckdb")) as connection:
        connection.execute(f"""
            set TimeZone = 'UTC';
            create table dim_carrier as select *, hash(carrier_id) as carrier_key from '{workload.carriers}';
            create table fct_shipments as
            select *, event_timestamp::date as event_date, hash(carrier_id) as carrier_key
            from (from '{workload.history}/events/*.parquet' union all by name from '{workload.night}')
            qualify row_number() over (partition by shipment_id, event_type order by updated_at desc nulls last) = 1
                and is_void is not true
        """)
    return answer_after_night(workload), folder / "exact.duckdb"


@pytest.mark.parametrize(
    ("damage", "rows_off"),
    [
        ("select 1", 0),
        (f"update fct_shipments set revenue = revenue + 0.01 where {ANY_ROW}", 1),
        (f"update fct_shipments set event_date = event_date + 1 where {ANY_ROW}", 1),
        (f"update fct_shipments set event_date = null where {ANY_ROW}", 1),
        (f"update fct_shipments set carrier_key = 0 where {ANY_ROW}", 1),
        (f"update fct_shipments set shipment_id = 'other' where {ANY_ROW}", 2),
        (f"insert into fct_shipments from fct_shipments where {ANY_ROW}", 1),
        (f"update fct_shipments set hub_id = null where {A_CORRECTION}", 1),
        (f"delete from fct_shipments where {ANY_ROW} or {A_CORRECTION}", 2),
    ],
)
def test_every_kind_of_wrong_row_is_counted(exact, tmp_path, damage, rows_off):
    answer, original = exact
    database = shutil.copy(original, tmp_path / "damaged.duckdb")
    with duckdb.connect(str(database)) as connection:
        connection.execute(damage)

    assert answer.rows_off(database) == rows_off


def test_each_night_of_a_series_corrects_other_rows_of_older_days(tmp_path):
    list(Benchmark(parcels_per_day=10_000, history_days=4).write_each_night(tmp_path))

    corrections = f"from '{tmp_path}/events/*.parquet' where updated_at is not null"
    [(rows, keys)] = duckdb.execute(
        f"select count(*), count(distinct (shipment_id, event_type)) {corrections}"
    ).fetchall()
    assert rows == keys == pytest.approx(30_000 * (3 * 0.005 + 3 * 0.0001), abs=6)


@pytest.mark.skipif(sys.platform != "linux", reason="the meter reads /proc")
def test_the_meter_adds_up_a_process_tree_and_leaves_out_its_caller(tmp_path):
    ballast = b"x" * 400_000_000
    holder = "import time; held = b'x' * 100_000_000; open('file', 'wb').write(held[:1_000_000]); time.sleep(1.5)"
    parent = f"import subprocess, sys; held = b'x' * 100_000_000; subprocess.run([sys.executable, '-c', {holder!r}])"

    usage = processes.run([sys.executable, "-c", parent], tmp_path).usage

    assert 200_000_000 < usage.peak_bytes < len(ballast)
    assert 1_000_000 <= usage.written_bytes < 2_000_000


def test_a_failed_process_shows_its_last_words(tmp_path):
    with pytest.raises(WaybillError, match="status 1:\nno disk"):
        processes.run([sys.executable, "-c", "raise SystemExit('no disk')"], tmp_path)


def test_an_import_of_dbt_is_noticed(tmp_path):
    finished = processes.run([sys.executable, "-c", "import dbt.constants"], tmp_path, {"PYTHONPROFILEIMPORTTIME": 1})

    assert heavy_imports(finished.output) == ("dbt",)


def test_targets_are_judged_only_from_what_was_measured():
    plan = Plan(tuple(Part), SIZE, SIZE, 1, 1, 1, None, None)
    seconds = {"night": 30, "lookback": 15, "reload": 90, "growth-long": 16, "growth-short": 10}
    results = {name: Result(name, name, "", Usage(time, 5 * 2**30)) for name, time in seconds.items()}

    verdicts = [(verdict.value, verdict.holds) for verdict in judge(plan, results)]

    assert [verdict for verdict in verdicts if verdict != (None, None)] == [(2, False), (1.6, False), (5, False)]


def test_wrong_rows_of_waybill_are_a_failure(monkeypatch):
    night = Result("night", "Waybill, the night", "", Usage(1, 1), rows_off=2, is_waybill=True)
    monkeypatch.setattr(running, "run_benchmark", lambda *_: Outcome({"night": night}))
    monkeypatch.setattr("signal.signal", lambda *_: None)

    with pytest.raises(WaybillError, match="the night: 2 rows") as failure:
        CliRunner().invoke(app, ["bench"], catch_exceptions=False)
    assert failure.value.exit_status == 1


def test_parts_are_selected_by_name():
    assert select_parts(["backfill, floor", "merge"], ["merge"]) == (Part.FLOOR, Part.NIGHT, Part.BACKFILL)
    assert not {Part.NIGHT, Part.BACKFILL} & set(select_parts([], ["night"]))
    with pytest.raises(UsageError, match='"nihgt", which is no part'):
        select_parts(["nihgt"], [])
