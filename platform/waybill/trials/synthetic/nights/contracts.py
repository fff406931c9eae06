"""The made-up carriers' tariffs and the euro's rates: as files, and as SQL that prices a parcel without them."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from waybill.trials.synthetic.histories import ChargeRow, File, PriceRow, RateRow, ZoneRow
from waybill.trials.synthetic.nights.carriers import Carrier
from waybill.trials.synthetic.nights.chance import draw

HANDLING_CENTS = 35
SETTINGS = """
[rating]
event = "delivered"
weight = "weight_kg"
destination = "to_postcode"
billed_weight = "billed_kg"

[columns.costs]
billed_kg = "number"

[columns.events]
weight_kg = "number"
to_postcode = "text"
"""
"""More columns of events can be added at its end."""

_BANDS_KG = (1, 2, 5, 10)
_FIRST_DIGITS_BY_ZONE = ((0, 2), (3, 5), (6, 8), (9, 9))
_CENTS_A_BAND, _CENTS_A_ZONE, _CENTS_A_FURTHER_KG = 95, 60, 45
_FUEL_PER_MILLE = (120, 135, 145, 130, 125)
"""By the week, over and over."""


@dataclass(frozen=True)
class Contracts:
    seed: int
    first_day: date
    fleet: tuple[Carrier, ...]

    def files(self, days: range) -> list[File]:
        """What those days bring: each weekday's rate, each Monday's fuel, and on day 0 the price lists."""
        dates = [self.first_day + timedelta(day) for day in range(days.start or -7, days.stop)]
        files = [
            File(f"exchange_rates/{dates[-1]}.csv", tuple(self._rate(day) for day in dates if day.weekday() < 5)),
            *(self.fuel(day) for day in dates if day.weekday() == 0),
            *(self._price_lists() if 0 in days else ()),
        ]
        return [file for file in files if file.rows]

    def fuel(self, day: date, more_per_mille: int = 0) -> File:
        """Of the week that has the day."""
        monday = day - timedelta(day.weekday())
        per_mille = _FUEL_PER_MILLE[monday.toordinal() // 7 % len(_FUEL_PER_MILLE)] + more_per_mille
        rows = (
            ChargeRow(each.carrier_id, monday, 2, "FUEL", "percent", Decimal(per_mille) / 10) for each in self.fleet
        )
        return File(f"tariffs/charges/fuel-{monday}.csv", tuple(rows))

    def fuel_per_mille(self, day: str) -> str:
        """SQL, as are the arguments."""
        week = f"({self.first_day.toordinal() - 1} + {day}) // 7"
        return f"{list(_FUEL_PER_MILLE)}[{week} % {len(_FUEL_PER_MILLE)} + 1]"

    def cost_cents(self, grams: str, day: str) -> str:
        """SQL, as are the arguments. It also reads base_cost_cents and postcode."""
        band = " + ".join(f"({grams} > {1000 * kg})::integer" for kg in _BANDS_KG[:-1])
        further_kg = f"greatest({grams} - {1000 * _BANDS_KG[-1]} + 999, 0) // 1000"
        freight = f"base_cost_cents + ({band}) * {_CENTS_A_BAND} + postcode // 30000 * {_CENTS_A_ZONE}"
        net = f"({freight} + {further_kg} * {_CENTS_A_FURTHER_KG} + {HANDLING_CENTS})"
        return f"({net} * (1000 + {self.fuel_per_mille(day)}) + 500) // 1000"

    def _rate(self, day: date) -> RateRow:
        """A slow swing of three cents, with some noise."""
        swing = abs(day.toordinal() % 100 - 50) * 6
        return RateRow(day, "EUR", Decimal(11_400 + swing + draw(self.seed, f"rate {day}", 40)).scaleb(-4))

    def _price_lists(self) -> list[File]:
        prices = (
            PriceRow(
                carrier.carrier_id,
                zone=str(zone + 1),
                up_to_weight=Decimal(kg),
                price=Decimal(carrier.base_cost_cents + band * _CENTS_A_BAND + zone * _CENTS_A_ZONE).scaleb(-2),
                step_weight=Decimal(1) if kg == _BANDS_KG[-1] else None,
                step_price=Decimal(_CENTS_A_FURTHER_KG).scaleb(-2) if kg == _BANDS_KG[-1] else None,
                currency=carrier.currency,
            )
            for carrier in self.fleet
            for zone in range(len(_FIRST_DIGITS_BY_ZONE))
            for band, kg in enumerate(_BANDS_KG)
        )
        zones = (
            ZoneRow(carrier.carrier_id, destination_from=str(first), destination_to=str(last), zone=str(zone))
            for carrier in self.fleet
            for zone, (first, last) in enumerate(_FIRST_DIGITS_BY_ZONE, start=1)
        )
        handling = Decimal(HANDLING_CENTS).scaleb(-2)
        charges = (ChargeRow(carrier.carrier_id, None, 1, "HANDLING", "add", handling) for carrier in self.fleet)
        return [
            File("tariffs/prices/contracts.csv", tuple(prices)),
            File("tariffs/zones/contracts.csv", tuple(zones)),
            File("tariffs/charges/contracts.csv", tuple(charges)),
        ]
