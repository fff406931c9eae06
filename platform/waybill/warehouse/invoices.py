"""Which invoices and currencies each reading of the cost feed has, so that no night looks through all of them."""

from collections.abc import Collection

from waybill.core.columns import X12_MARK
from waybill.core.sqltext import literal
from waybill.warehouse import contents, raw
from waybill.warehouse.writer import Writer

_COLUMNS = {"reading_id": "bigint", "event_date": "date"} | dict.fromkeys(
    ("invoice_id", "shipment_id", X12_MARK), "varchar"
)
_LIVE = """(
    select reading_id, standing, each_file, reissues, coalesce(invoices.invoice_id, files.invoice_id) as invoice_id,
        first_date, last_date, is_marked, is_rebill
    from working.invoices as invoices inner join finance.cost_files as files using (reading_id)
    where is_live
)"""


def _catch_up(writer: Writer) -> None:
    """A reading never changes, so each is looked through once. The dates are those of the lines that name a parcel."""
    warehouse = writer.warehouse
    warehouse.execute(
        "create table if not exists working.invoices (reading_id bigint, invoice_id varchar, "
        "first_date date, last_date date, is_marked boolean, is_rebill boolean)"
    )
    is_new = "row_count > 0 and reading_id not in (select reading_id from working.invoices)"
    if files := raw.files(warehouse, writer.home, "costs", is_new):
        warehouse.execute(
            f"""
            insert into working.invoices
            select reading_id, invoice_id,
                min(coalesce(event_date, date '1900-01-01')) filter (shipment_id is not null),
                max(coalesce(event_date, date '1900-01-01')) filter (shipment_id is not null),
                count(*) filter ({X12_MARK} in ('RB', 'PD', 'CA', 'BD')) > 0,
                count(*) filter ({X12_MARK} in ('RB', 'PD')) > 0
            from {raw.scan(files, _COLUMNS)} group by all
            """
        )


def met_by(writer: Writer, reading_ids: Collection[int]) -> set[int]:
    """The live readings with lines that these may replace, or be replaced by.

    A rebill under a new number may be of any invoice, and a file with a correction may have the original too.
    """
    _catch_up(writer)
    return set(
        writer.warehouse.column(
            f"""
            with own as (from {_LIVE} where reading_id in (select unnest(?::bigint[])))
            select other.reading_id from own inner join {_LIVE} as other using (invoice_id)
            where own.reading_id != other.reading_id or own.is_marked
            union
            select other.reading_id from own inner join {_LIVE} as other
                on own.first_date <= other.last_date and other.first_date <= own.last_date
            where own.invoice_id is null and other.invoice_id is null and own.reading_id != other.reading_id
                and (own.each_file is null or other.each_file is null)
            union
            select reading_id from finance.cost_files where is_live and exists (
                from own anti join {_LIVE} as other
                    on own.invoice_id = other.invoice_id and other.standing < own.standing
                where is_rebill
            )
            """,
            list(reading_ids),
        )
    )


def able_to_replace(writer: Writer, since: int) -> list[int]:
    """The live readings from a standing on that may replace a whole invoice, by its mark or by a setting."""
    _catch_up(writer)
    return writer.warehouse.column(
        f"""
        select distinct reading_id from {_LIVE}
        where standing >= ? and invoice_id is not null and (
            is_marked or reissues = 'whole' or (reading_id, invoice_id) in (
                select (reading_id, invoice_id) from finance.reissued_invoices where reissue = 'whole'
            )
        )
        """,
        since,
    )


def readings_with(writer: Writer, invoice_ids: Collection[str]) -> list[int]:
    _catch_up(writer)
    return writer.warehouse.column(
        f"select distinct reading_id from {_LIVE} where invoice_id in (select unnest(?::varchar[]))", list(invoice_ids)
    )


def foreign_days(writer: Writer) -> str:
    """A query for each reading's currencies other than the home's, with the dates of their usable lines."""
    warehouse, own = writer.warehouse, literal(writer.settings.currency)
    contents.catch_up(writer)
    warehouse.execute(
        "create table if not exists working.line_days (reading_id bigint, currency varchar, event_date date)"
    )
    unseen = (
        f"select reading_id from raw.contents where currency != {own} except select reading_id from working.line_days"
    )
    if files := raw.files(warehouse, writer.home, "costs", f"reading_id in ({unseen})"):
        columns = {"reading_id": "bigint", "currency": "varchar", "event_date": "date", "reason": "varchar"}
        warehouse.execute(
            "insert into working.line_days select distinct reading_id, currency, event_date "
            f"from {raw.scan(files, columns)} where reason is null"
        )
    return (
        "select distinct reading_id, currency, coalesce(event_date, landed_on) as event_date "
        f"from working.line_days inner join finance.cost_files using (reading_id) where currency != {own}"
    )


def numbered_like_parcels(writer: Writer, reading_ids: Collection[int], since_version: int) -> list[str]:
    """These readings' invoice numbers that are the id of any fact, and any others that are that of a newer one."""
    _catch_up(writer)
    warehouse, aliases = writer.warehouse, contents.carrier_aliases(writer)
    own = f"reading_id in ({', '.join(map(str, reading_ids)) or 0})"
    spellings = warehouse.column(f"select distinct carrier_id from raw.contents where {own} and carrier_id is not null")
    carriers = ", ".join(literal(aliases.get(spelling, spelling)) for spelling in spellings) or "null"
    found: list[str] = []
    for readings, facts in (
        (own, f"published.added_rows where carrier_id in ({carriers})"),
        (f"not {own}", f"published.change_log where version > {since_version}"),
    ):
        numbers = f"select invoice_id from working.invoices where invoice_id is not null and {readings}"
        if warehouse.value(f"select exists ({numbers})"):
            found += warehouse.column(f"select distinct shipment_id from {facts} and shipment_id in ({numbers})")
    return found
