"""Exports as part of a run: in the command, in alerts and in Dagster."""

import socket
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import pytest
from filelock import FileLock

from support.exports import published
from support.on_call import ALERTS, status
from waybill import orchestration
from waybill.orchestration.exports import CHECK
from waybill.orchestration.launching import open_instance

pytestmark = pytest.mark.slow

FACTS = 'tables = ["fct_shipments"]\n'


@pytest.mark.long
def test_a_hanging_export_holds_up_nothing_alerts_once_and_is_tried_again(site, folder, schema, receiver):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(1) as pool:
        address = f"postgresql://me:s3cret@127.0.0.1:{silent.getsockname()[1]}/bi"
        share = f"{ALERTS}[exports.share]\n{folder.section}{FACTS}"
        site.configure(f'{share}[exports.power-bi]\ndatabase = "{address}"\ntimeout_seconds = 5')
        running = pool.submit(site.cli, "run", "--now", "2026-03-05T01:00")
        silent.settimeout(600)
        with silent.accept()[0]:
            with FileLock(site.home.writer_lock, timeout=0):
                assert site.version == 2
            said = running.result()
        [alert] = [alert for alert in receiver.take() if "The export power-bi has failed" in alert]
        site.pause("2026-03-05 02:00")
    assert not receiver.take()
    assert folder.tables() == published(site.home, ["fct_shipments"])
    for text in (said.stderr, alert, shown := status(site, "2026-03-05 03:00")):
        assert "the target stopped answering" in " ".join(text.split())
        assert "s3cret" not in text
    assert "share: version 2 at " in shown

    with open_instance(site.home) as instance:

        def standing(name):
            key = dg.AssetKey(f"export_{name}")
            made = instance.get_latest_materialization_event(key)
            checked = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(key, CHECK))
            return made and made.asset_materialization.metadata["version"].value, checked.evaluation.passed

        assert [standing("share"), standing("power_bi")] == [(2, True), (None, False)]
        site.configure(f"{share}[exports.power-bi]\n{schema.section}{FACTS}")
        job = orchestration.build_definitions(site.home).resolve_implicit_global_asset_job_def()
        assert job.execute_in_process(instance=instance, asset_selection=[dg.AssetKey("export_power_bi")]).success
        assert standing("power_bi") == (2, True)
    assert schema.tables() == folder.tables()
    assert "has failed" not in status(site, "2026-03-05 04:00")
