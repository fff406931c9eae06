"""The question that a tariff raises when it meets the costs that its carrier's events state."""

from collections.abc import Iterator

from waybill.core.doubts import Doubt
from waybill.core.wording import counted, listed, money
from waybill.questions.model import Answer, Case, Kind, Trial
from waybill.transform import reference
from waybill.warehouse import contents, raw


def _costed_twice(trial: Trial, kind: str) -> Iterator[Doubt]:
    """A carrier's first prices wait. Once some have counted, it is the events that bring the doubt."""
    for carrier, files in reference.costed_twice(trial.writer).items():
        prices = [reading_id for reading_id, event_type in files if event_type is None]
        events = sorted({reading_id for reading_id, event_type in files if event_type})
        types = sorted({event_type for _, event_type in files if event_type})
        if set(prices) <= trial.new.keys():
            waiting = prices
        else:
            waiting = events = [reading_id for reading_id in events if reading_id in trial.new]
        for place, reading_id in enumerate(waiting):
            doubt = Doubt(kind=kind, subject=carrier, reading_id=reading_id, details={"types": types})
            yield doubt if place else _with_evidence(trial, doubt, events, types)


def _with_evidence(trial: Trial, doubt: Doubt, readings: list[int], types: list[str]) -> Doubt:
    writer, home_currency = trial.writer, trial.writer.settings.currency
    spellings = [name for name, shown in contents.carrier_aliases(writer).items() if shown == doubt.subject]
    files = raw.files(writer.warehouse, writer.home, "events", f"list_contains({readings}, reading_id)")
    found = writer.warehouse.rows(
        f"""
        select coalesce(currency, ?), sum(abs(carrier_cost)), count(*),
            min((reading_id, line, shipment_id, event_type, carrier_cost))
        from {raw.scan(files, raw.columns(writer.warehouse, "events"))}
        where reason is null and carrier_cost != 0 and list_contains(?, carrier_id) and list_contains(?, event_type)
        group by all order by 4
        """,
        *(home_currency, [doubt.subject, *spellings], types),
    )
    currency, _, _, (reading_id, line, shipment_id, event_type, cost) = found[0]
    others = sum(count for _, _, count, _ in found) - 1
    place = (
        f"line {line}" if reading_id == doubt.reading_id else f"beside line {line} of {trial.files[reading_id].path}"
    )
    example = f"{place}: {shipment_id} costs {money(cost)} {currency} on {event_type}"
    stakes = {currency: stake for currency, stake, _, _ in found}
    return doubt.model_copy(
        update={
            "examples": (example + (f" ({counted(others, 'more is', 'more are')} alike)" if others else ""),),
            "stake": stakes.pop(home_currency, doubt.stake),
            "foreign_stakes": stakes,
        }
    )


def _types(case: Case) -> str:
    return listed(sorted({name for doubt in case.doubts for name in doubt.details["types"]}), 8)


def _answers(case: Case) -> list[Answer]:
    effects = {
        "tariff": f"The tariff gives the cost, and {case.subject}'s costs on other event types are ignored.",
        "stated": f"The costs on {_types(case)} stand, and {case.subject}'s parcels are not priced.",
        "both": f"The costs on {_types(case)} are extra charges, and count beside the tariff's.",
    }
    return [Answer(name, effect, {"rating": {"cost_from": {case.subject: name}}}) for name, effect in effects.items()]


KINDS = [
    Kind(
        "costed_twice",
        ("events", "prices"),
        _costed_twice,
        lambda case: (
            f"{case.subject} has a tariff, and its events also state costs on {_types(case)}. If those are the price "
            "of the parcel, it would be costed twice. Which counts?"
        ),
        _answers,
        is_of_a_source=False,
    )
]
