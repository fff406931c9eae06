"""The night in a home where every parcel is priced from a tariff in euros, and then a corrected week of fuel."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from waybill.core.home import Home
from waybill.trials.bench import homes, workload
from waybill.trials.bench.plan import Plan
from waybill.trials.bench.results import Result
from waybill.trials.bench.scratch import Scratch
from waybill.warehouse.reader import read_published

log = logging.getLogger(__name__)


def nights(plan: Plan, scratch: Scratch) -> Iterator[Result]:
    generator, size = replace(workload.generator(plan.size), priced=True), str(plan.size)
    with scratch.trial("priced") as folder:
        home = homes.open_home(folder, plan)
        home.settings_file.write_text(home.settings_file.read_text() + generator.settings_toml)
        log.info("Generating and pricing the history: %s", size)
        generator.write_history(home.inbox)
        homes.load_untimed(home, generator.history_clock)
        generator.write_night(home.inbox)
        homes.warm_up(home)
        log.info("Running Waybill's priced night")
        usage = homes.timed(home, generator.night_clock, "run")
        generator.write_invoice(home.inbox)
        homes.load_untimed(home, generator.night_clock)
        yield Result("priced", "Waybill, the night, priced and converted", size, usage, _mispriced(home), True)

        day = plan.size.days // 2
        generator.write_fuel_week(home.inbox, day)
        log.info("Running Waybill's new week of fuel")
        usage = homes.timed(home, generator.night_clock, "run")
        rows_off = _wrongly_restated(home, generator.first_day + timedelta(day))
        yield Result("fuel-week", "Waybill, a new week of fuel", size, usage, rows_off, True)


def _mispriced(home: Home) -> int:
    """Parcels without a cost, and those that differ from an invoice which the generator has priced on its own."""
    with read_published(home) as reader:
        return int(
            reader.value(
                "select (select count(*) from fct_shipments where event_type = ? and carrier_cost is null) "
                "+ (select count(*) from disputes)",
                _rated_event(home),
            )
        )


def _wrongly_restated(home: Home, day: date) -> int:
    """Facts that the last version changed outside the week of that day, and that week's parcels which it left."""
    monday = day - timedelta(day.weekday())
    with read_published(home) as reader:
        return int(
            reader.value(
                """
                with restated as (
                    select count(*) as changed,
                        count(*) filter (event_date between $1 and $2 and event_type = $3) as meant
                    from changed_shipments
                )
                select changed - 2 * meant + (
                    select count(*) from fct_shipments where event_date between $1 and $2 and event_type = $3
                )
                from restated
                """,
                *(monday, monday + timedelta(6), _rated_event(home)),
            )
        )


def _rated_event(home: Home) -> str:
    rating = home.settings().rating
    assert rating
    return rating.event
