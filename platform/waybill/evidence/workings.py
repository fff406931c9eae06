"""How one shipment's amounts were reached: its price from the tariff, and each conversion, with every rate's line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count, takewhile
from typing import Any

from waybill.core.decimals import number
from waybill.core.home import Home
from waybill.core.wording import counted, money
from waybill.transform import reference
from waybill.transform.project import load_project
from waybill.warehouse import Warehouse

_PRICED = """
    with parcels as (
        select facts.cost, facts.cost_currency, facts.event_type, {{ parcel_columns('facts') }}
        from (select *, coalesce(original_carrier_cost, carrier_cost) as cost from standing) as facts
    )
    select priced from (
        {{ priced('parcels', {'prices': 'tariff_prices', 'zones': 'tariff_zones', 'charges': 'tariff_charges'}) }}
    ) as priced
    where event_type = ? order by event_date
"""


@dataclass(frozen=True)
class PriceStep:
    name: str
    working: str
    amount: Decimal | None = None
    total: Decimal | None = None
    place: str | None = None
    """The file and line."""


@dataclass(frozen=True)
class Price:
    event_type: str
    event_date: date
    carrier_id: str | None
    steps: list[PriceStep]
    conclusion: str


@dataclass(frozen=True)
class Conversion:
    subject: str
    day: date
    original: Decimal
    currency: str
    converted: Decimal | None
    rate: Decimal | None
    per: Decimal | None
    rate_date: date | None
    place: str | None


def find_standing_rows(reader: Warehouse, of_shipment: str) -> None:
    """The shipment's facts, with all that the log keeps of them, as the table `standing` that the others read."""
    reader.execute(
        f"""
        create temporary table standing as
        with log as materialized (from published.change_log where {of_shipment})
        from (from log where sign = 1) anti join (from log where sign = -1) using (added_version, reading_id, line)
        """
    )


def prices(reader: Warehouse, home: Home, stated_costs: set[Decimal]) -> list[Price]:
    """By the rules' own macro, under the settings of the last version. `stated_costs` are those that files give it."""
    run = json.loads(reader.value("select any_value(settings) from published.basis") or "{}")
    rating = run.get("rating")
    if not (rating and reader.rows("from standing where event_type = ?", rating["event"])):
        return []
    from waybill.transform import dbt_runner

    run["tariffs"] = reference.tariffs(reader, home, run["currency"], run["carrier_aliases"])
    query = dbt_runner.render(home, load_project(home), _PRICED, {"WAYBILL_RUN": json.dumps(run)})
    paths = dict(reader.rows("select reading_id, path from raw.reading_states"))
    found = []
    for row in reader.column(query, rating["event"]):
        is_stated = row["cost"] in stated_costs or rating["cost_from"].get(row["carrier_id"]) == "stated"
        steps, conclusion = list(_steps(row, paths)), _conclusion(row, is_stated, run["currency"])
        found.append(Price(row["event_type"], row["event_date"], row["carrier_id"], steps, conclusion))
    return found


def _steps(row: dict[str, Any], paths: dict[int, str]) -> Iterator[PriceStep]:
    def place(step: str, suffix: str = "") -> str:
        return f"{paths[row[f'{step}_reading_id{suffix}']]}:{row[f'{step}_line{suffix}']}"

    if row["zone_line"] is not None:
        route = " ".join(f"{word} {row[end]}" for word, end in (("from", "origin"), ("to", "destination")) if row[end])
        yield PriceStep("zone", f"{route or 'any route'} is zone {row['rated_zone']}", place=place("zone"))
    elif row["rated_zone"]:
        yield PriceStep("zone", f"{row['rated_zone']}, as the event states")
    if row["tariff_cost"] is None:
        return
    weight = number(row["weight"])
    if row["volume_divisor"] and row["volume"]:
        by_volume = f"{number(row['volume'])} / {number(row['volume_divisor'])}"
        weight = f"the greater of {weight} and {by_volume} = {number(round(row['volume'] / row['volume_divisor'], 6))}"
    yield PriceStep("weight", weight)
    band = f"up to {number(row['up_to_weight'])}" + (f", for the service {row['service']}" if row["service"] else "")
    yield PriceStep("band", band, row["band_price"], row["band_price"], place("price"))
    total = row["base_price"]
    if row["step_count"]:
        steps = f"{counted(row['step_count'], 'started step')} of {number(row['step_weight'])}"
        yield PriceStep(
            "beyond", f"{steps} at {money(row['step_price'])}", total - row["band_price"], total, place("price")
        )
    for suffix in takewhile(lambda suffix: row.get(f"charge_kind{suffix}"), map("_{}".format, count(1))):
        code, kind, value, amount = (row[f"charge_{name}{suffix}"] for name in ("code", "kind", "value", "amount"))
        workings = {"percent": f"{number(value)}% of {money(total)}", "minimum": f"at least {money(value)}"}
        total += amount
        yield PriceStep(code, workings.get(kind, f"add {money(value)}"), amount, total, place("charge", suffix))


def _conclusion(row: dict[str, Any], is_stated: bool, own_currency: str) -> str:
    cost = None if row["cost"] is None else f"{money(row['cost'])} {row['cost_currency'] or own_currency}"
    price = None if row["tariff_cost"] is None else f"{money(row['tariff_cost'])} {row['tariff_currency']}"
    said = f"The tariff gives {price}." if price else f"It has no price, since {row['unrated']}."
    if is_stated:
        return f"{said} " + (f"Its own cost of {cost} counts." if cost else "Only the carrier's stated costs count.")
    if cost == price or row["cost"] == row["tariff_cost"] == 0:
        return said
    return f"{said} But its published cost is {cost or 'blank'}, so run `waybill verify`."


def conversions(reader: Warehouse) -> list[Conversion]:
    """Of its facts, and of the invoice lines that count."""
    amounts = [
        "select event_type || ', revenue', event_date, original_revenue, currency, revenue from standing",
        "select event_type || ', cost', event_date, original_carrier_cost, cost_currency, carrier_cost from standing",
    ]
    if "original_amount" in reader.column("describe cost_line_fates"):  # An earlier release's lacks it.
        amounts.append(
            "select path || ':' || line, event_date, original_amount, currency, amount from cost_line_fates "
            "where fate = 'current' and original_amount != 0 "
            "and currency != (select settings ->> 'currency' from published.basis)"
        )
    columns = "subject, day, original, currency, converted"
    reader.execute(f"create temporary table foreign_amounts ({columns}) as {' union all '.join(amounts)}")
    currencies = reader.column("select distinct currency from foreign_amounts where currency is not null")
    if not currencies:
        return []
    rows = reader.rows(
        f"""
        select amounts.*, rate, per, rate_date, path || ':' || line
        from (from foreign_amounts where currency is not null) as amounts
        left join (from exchange_rates_by_day where currency in ({", ".join("?" * len(currencies))}))
            using (currency, day)
        left join raw.reading_states using (reading_id)
        order by day, subject
        """,
        *currencies,
    )
    return [Conversion(*row) for row in rows]
