"""Which carriers, event types and currencies each reading has. It never changes, so it is looked through once."""

from waybill.core.columns import FEEDS
from waybill.warehouse import raw
from waybill.warehouse.writer import Writer

_COLUMNS = {
    **{"reading_id": "bigint", "line": "bigint", "carrier_id": "varchar", "event_type": "varchar", "reason": "varchar"},
    **{"revenue": "decimal(18, 4)", "carrier_cost": "decimal(18, 4)", "currency": "varchar"},
}


def catch_up(writer: Writer) -> None:
    warehouse = writer.warehouse
    is_new = "row_count > 0 and reading_id not in (select reading_id from raw.contents)"
    if warehouse.recall(f"select 1 from raw.files where {is_new} limit 1"):
        files = raw.files(warehouse, writer.home, None, is_new)
        warehouse.execute(
            f"""
            insert into raw.contents
            select reading_id, if(is_usable, carrier_id, null), if(is_usable, event_type, null), first_line,
                is_usable and has_revenue, is_usable and has_cost, if(is_usable, currency, null)
            from (
                select reading_id, carrier_id, event_type, currency, reason is null as is_usable,
                    min(line) as first_line,
                    count(nullif(revenue, 0)) > 0 as has_revenue, count(nullif(carrier_cost, 0)) > 0 as has_cost
                from {raw.scan(files, _COLUMNS)} group by all
            )
            qualify is_usable or row_number() over (partition by reading_id, is_usable) = 1
            """
        )


def carrier_aliases(writer: Writer) -> dict[str, str]:
    """Each delivered spelling of a carrier that is not the one that readers see, with that one.

    Ids that differ only in letter case go by the spelling that landed first, unless an alias respells them. A tariff's
    comes last, since it may be only the name of a folder.
    """
    state = writer.warehouse.recall(
        "select (select count(*) from raw.files), sum(hash(delivery_id)) from raw.deliveries where is_withdrawn"
    )
    key = (carrier_aliases, *state, *writer.settings.carrier_aliases.items())
    if key not in writer.opened:
        catch_up(writer)
        spellings = writer.warehouse.column(
            """
            select carrier_id from raw.contents inner join raw.reading_states using (reading_id)
            where carrier_id is not null group by carrier_id
            order by min((list_contains(?, feed), is_withdrawn or not is_latest, delivery_id, first_line))
            """,
            [name for name, feed in FEEDS.items() if feed.is_all_or_nothing],
        )
        writer.opened[key] = _joined(spellings, writer.settings.carrier_aliases)
    return dict(writer.opened[key])


def _joined(spellings: list[str], written: dict[str, str]) -> dict[str, str]:
    aliases = {name.casefold(): target for name, target in written.items()}
    first = {spelling.casefold(): spelling for spelling in reversed(spellings)}

    def shown(spelling: str) -> str:
        if (target := aliases.get(spelling.casefold())) is None:
            return first.get(spelling.casefold(), spelling)
        return target if target.casefold() == spelling.casefold() else shown(target)

    return {spelling: shown(spelling) for spelling in sorted(spellings) if shown(spelling) != spelling}


def readings_with(writer: Writer, spellings: list[str]) -> list[int]:
    catch_up(writer)
    return writer.warehouse.column(
        "select distinct reading_id from raw.contents where list_contains(?::varchar[], carrier_id)", spellings
    )


def priced_types(writer: Writer) -> list[list[str]]:
    """The event types that have revenue, and those that have a cost, in the files that count or wait."""
    catch_up(writer)
    [lists] = writer.warehouse.recall(
        """
        select list(distinct event_type) filter (has_revenue), list(distinct event_type) filter (has_cost)
        from raw.contents inner join raw.reading_states using (reading_id)
        where is_live or (is_waiting and is_latest and not is_withdrawn and not is_replaced)
        """
    )
    return [sorted(names or ()) for names in lists]


def types_priced_alike(writer: Writer) -> list[str]:
    """Those that have revenue, if several have, and likewise those that have a cost."""
    return sorted({name for names in priced_types(writer) if len(names) > 1 for name in names})


def newly_priced_types(writer: Writer) -> list[tuple[str, int]]:
    """Those whose first money came in this run, each with the reading that brought it."""
    catch_up(writer)
    return writer.warehouse.rows(
        """
        select event_type, min(reading_id) from raw.contents inner join raw.readings using (reading_id)
        where has_revenue or has_cost group by event_type having min(run_id) = ? order by event_type
        """,
        writer.run_id,
    )
