"""Says when a file of prices takes the place of another's, since two price lists may only have failed to differ."""

from collections.abc import Iterator

from waybill.core.wording import listed
from waybill.landing.formats.wording import shown
from waybill.warehouse import raw
from waybill.warehouse.raw import Rows
from waybill.warehouse.writer import Writer


def notices(writer: Writer, new: Rows, path: str) -> Iterator[str]:
    warehouse = writer.warehouse
    stored = raw.scan(raw.files(warehouse, writer.home, "prices"), raw.columns(warehouse, "prices"))
    edition = "(lower(carrier_id), coalesce(service, ''), coalesce(valid_from::varchar, ''))"
    for other, carriers in warehouse.rows(
        f"""
        select path, list(distinct carrier order by carrier) from (
            select arg_max(path, delivery_order) as path, min(carrier_id) as carrier
            from {stored} inner join raw.reading_states using (reading_id)
            where is_live and reason is null
                and {edition} in (select {edition} from {new.relation} where reason is null)
            group by {edition}
        )
        where path != ? group by path order by path
        """,
        path,
    ):
        yield (
            f"{path} replaces the prices of {listed(map(shown, carriers))} in {other}, which have the same service and "
            "valid_from. If both should stand, give each a service or valid_from of its own."
        )
