"""An export to a real PostgreSQL."""

from contextlib import closing
from datetime import timedelta
from uuid import UUID

import pytest

from snapshot_tools.engines import free_port
from support.exports import export, published
from waybill.core.sqltext import identifier
from waybill.exporting.edition import Edition

pytestmark = pytest.mark.slow

SOME = ["fct_shipments", "daily_revenue", "dim_carrier"]
ODD_MODEL = r"""
{{ config(materialized='table', alias='Order %s; --', meta={'primary_key': ['select']}) }}
select 1 as "select", 'a,"b"' || chr(10) || '\.' || chr(0) as "100% ""Größe""; drop",
    '' as "Empty", null::text as nothing,
    ['a"', null, 'b\,'] as list, {'a': [1]} as nested, '\x00\xFF'::blob as bytes, interval 36 hours as span,
    170141183460469231731687303715884::hugeint as huge, '00000000-0000-0000-0000-000000000001'::uuid as id,
    0.1::double as "a_name_that_is_much_longer_than_the_sixty_three_bytes_that_postgres_keeps"
"""


def test_tables_have_types_keys_and_comments_and_odd_names_stay_names(site, schema, folder):
    models = site.home.project / "models"
    (models / "odd.sql").write_text(ODD_MODEL)
    (models / "odd.yml").write_text('models: [{name: odd, columns: [{name: empty, description: "It\'s \\\\ 100%"}]}]')
    (models / "private.sql").write_text("{{ config(meta={'export': false}) }} select * from {{ ref('event_fates') }}")
    site.run("2026-03-05")
    site.configure(f"[exports.bi]\n{schema.section}[exports.share]\n{folder.section}tables = ['Order %s; --']")
    assert export(site.home, "bi").problem is export(site.home, "share").problem is None

    [row] = schema.rows('select * from "Order %s; --"')
    assert row[:6] == (1, 'a,"b"\n\\.\ufffd', "", None, ['a"', None, "b\\,"], {"a": [1]})
    assert (bytes(row[6]), row[7], UUID(str(row[9])).int) == (b"\0\xff", timedelta(hours=36), 1)
    assert (row[8], row[10]) == (170141183460469231731687303715884, 0.1)
    assert schema.rows('select "100% ""Größe""; drop" is null from "Order %s; --"') == [(False,)]
    assert schema.rows("""select col_description('"Order %s; --"'::regclass, 3)""") == [("It's \\ 100%",)]
    assert sum(folder.tables()["Order %s; --"].values()) == 1
    assert schema.rows("select to_regclass('private')") == [(None,)]
    assert schema.rows(
        "select format_type(atttypid, atttypmod), col_description(attrelid, attnum) is not null from pg_attribute "
        "where attrelid = 'fct_shipments'::regclass and attname in ('event_date', 'revenue') order by attname"
    ) == [("date", True), ("numeric(18,4)", True)]
    keys = "select pg_get_constraintdef(oid) from pg_constraint where conrelid = '{}'::regclass"
    assert schema.rows(keys.format("dim_carrier")) == [("PRIMARY KEY (carrier_key)",)]
    assert schema.rows(keys.format("daily_revenue")) == [("UNIQUE (event_date, carrier_id)",)]

    # A mistake in the project takes no published table away, and lets none out that was kept in.
    (models / "odd.yml").write_text("{")
    assert export(site.home, "bi").rows_sent == 0
    assert schema.rows("""select count(*), to_regclass('private') from "Order %s; --" """) == [(1, None)]


def test_an_emptied_schema_is_filled_again_and_what_is_not_waybills_is_left(site, schema, monkeypatch):
    settings, name = f"[exports.bi]\n{schema.section}timeout_seconds = 1\ntables = ", identifier(schema.name)
    site.configure(f"{settings}{SOME}")
    schema.execute(f"create schema {name}", "create table dim_carrier as select 1 as mine")
    assert "has a dim_carrier that Waybill did not make" in export(site.home, "bi").problem
    schema.execute("alter table dim_carrier rename to _mine")
    for damage in (
        "select",
        "truncate fct_shipments; delete from daily_revenue",
        "truncate _waybill_export, fct_shipments, daily_revenue, dim_carrier",
        "drop table fct_shipments; alter table dim_carrier alter carrier_key type text, drop column carrier_name",
    ):
        schema.execute(damage)
        assert export(site.home, "bi").problem is None
        assert schema.tables() == published(site.home, SOME)
    with monkeypatch.context() as patch:
        patch.setattr(Edition, "home_id", "0" * 12)
        assert "another home's export" in export(site.home, "bi").problem

    site.configure(f"{settings}{SOME[:2]}")
    schema.execute("create view _carriers as select * from dim_carrier")
    assert "Drop or change the view that uses it" in export(site.home, "bi").problem
    schema.execute("drop view _carriers")
    with closing((reader := schema.snapshot()).connection):
        reader.execute("select from dim_carrier")
        assert "End the transaction" in export(site.home, "bi").problem

    # The row that the night corrects is not where it was put.
    schema.execute("update fct_shipments set event_type = 'x' where shipment_id = 'S1'")
    site.run("2026-03-05")
    assert schema.tables() == published(site.home, SOME[:2])
    assert schema.rows("select mine from _mine") == [(1,)]


def test_each_failure_has_its_remedy_and_no_secret(site, schema, postgres, monkeypatch):
    def problem(address):
        monkeypatch.setenv("BI_URL", address)
        found = export(site.home, "bi").problem
        assert "s3cret" not in found
        return found

    site.configure(f"[exports.bi]\ndatabase = '${{BI_URL}}'\nschema = '{schema.name}'\ntables = {SOME}")
    server = f"127.0.0.1:{postgres.port}"
    postgres.execute("create role visitor login")
    assert "Check its address" in problem(f"postgresql://waybill:s3cret@127.0.0.1:{free_port()}/postgres")
    assert "Check its address" in problem(f"postgresql://waybill:s3cret@{server}/nothing")
    assert "must start with postgresql://" in problem("s3cret")
    assert "Check the user and the password" in problem(f"postgresql://nobody:s3cret@{server}/postgres")
    assert "USAGE and CREATE" in problem(f"postgresql://visitor:s3cret@{server}/postgres")

    monkeypatch.setenv("BI_URL", address := f"postgresql://waybill:s3cret@{server}/postgres")
    export(site.home, "bi")
    schema.execute(
        "create function no_room() returns trigger language plpgsql as $$ begin raise disk_full; end $$",
        "truncate fct_shipments",
        "create trigger no_room before insert on fct_shipments for each row execute function no_room()",
    )
    assert "Make room in the target" in problem(address)
