"""The made-up carriers: their names, sizes, rates and habits."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from waybill.trials.synthetic.histories import CarrierRow
from waybill.trials.synthetic.nights.chance import draw

SLOTS = 16_384
"""Each parcel falls into one slot, and a carrier owns slots in proportion to its size."""

_MATERIALS = ("Paper", "Velvet", "Clockwork", "Marzipan", "Origami", "Tweed", "Porcelain", "Licorice", "Cobweb", "Fog")
_ANIMALS = (
    *("Heron", "Yak", "Otter", "Gecko", "Walrus", "Dodo", "Newt", "Lemur", "Puffin", "Tapir"),
    *("Wombat", "Ibis", "Okapi", "Shrew", "Marmot", "Quail", "Sloth", "Toucan", "Vole", "Narwhal"),
)
_TRADES = ("Parcels", "Couriers", "Freight")
_SERVICE_LEVELS = ("ground", "express", "ground", "economy")
_LATENESS = (7, 10, 16, 5, 13, 9, 15, 8)
MOST_CARRIERS = len(_MATERIALS) * len(_ANIMALS)


@dataclass(frozen=True)
class Carrier:
    carrier_id: str
    name: str
    service_level: str
    slots: range
    base_cost_cents: int
    markup_percent: int
    lateness: float
    """Its share of late events, relative to the whole network's."""
    currency: str = "USD"
    """Of its tariff and its invoices."""

    def record(self, synced: datetime) -> CarrierRow:
        return CarrierRow(self.carrier_id, self.name, self.service_level, _fivetran_synced=synced)


def make_fleet(seed: int, count: int, in_euros: Container[int] = ()) -> tuple[Carrier, ...]:
    """Largest first, and `in_euros` has places in that order. Ids and names are the same for every seed."""
    if not 3 <= count <= MOST_CARRIERS:
        raise ValueError(f"carriers must be from 3 to {MOST_CARRIERS}, not {count}.")
    sizes = list(accumulate((1_000_000 // (rank + 3) for rank in range(count)), initial=0))
    slots = [range(SLOTS * sizes[rank] // sizes[-1], SLOTS * sizes[rank + 1] // sizes[-1]) for rank in range(count)]
    lateness = [_LATENESS[rank % len(_LATENESS)] for rank in range(count)]
    usual_lateness = sum(len(owned) * late for owned, late in zip(slots, lateness, strict=True)) / SLOTS
    fleet = []
    for rank in range(count):
        lap, place = divmod(rank, len(_ANIMALS))
        animal = _ANIMALS[place]
        fleet.append(
            Carrier(
                carrier_id=f"{animal.upper()}{lap + 1 if lap else ''}",
                name=f"{_MATERIALS[(place + lap) % len(_MATERIALS)]} {animal} {_TRADES[rank % len(_TRADES)]}",
                service_level=_SERVICE_LEVELS[rank % len(_SERVICE_LEVELS)],
                slots=slots[rank],
                base_cost_cents=380 + draw(seed, f"cost {rank}", 420),
                markup_percent=118 + draw(seed, f"markup {rank}", 30),
                lateness=lateness[rank] / usual_lateness,
                currency="EUR" if rank in in_euros else "USD",
            )
        )
    return tuple(fleet)
