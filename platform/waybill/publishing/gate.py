"""Decides whether the candidate becomes a version. Every way of publishing goes through here."""

from dataclasses import dataclass

from waybill.core.wording import listed
from waybill.publishing import holds, versions
from waybill.transform import candidate, checks
from waybill.transform.builds import out_of_date
from waybill.warehouse import catalog
from waybill.warehouse.writer import Outcome, Writer


@dataclass(frozen=True)
class Publication:
    outcome: Outcome
    version: int
    """What readers see now."""
    reasons: tuple[str, ...] = ()


def publish(writer: Writer) -> Publication:
    outcome, reasons = _decide(writer)
    if outcome == "published":
        versions.add_version(writer)
        catalog.write(writer)
    writer.record_outcome(outcome, "\n".join(reasons) or None)
    return Publication(outcome, writer.published_version, tuple(reasons))


def _decide(writer: Writer) -> tuple[Outcome, list[str]]:
    if failed := checks.failed(writer, "block"):
        return "blocked", [str(result) for result in failed]
    if stale := out_of_date(writer, candidate.CANDIDATE):
        if not candidate.has_new_inputs(writer):
            return "unchanged", []
        return "blocked", [
            f"the candidate has not been built and checked for the present inputs: {listed(stale)} must run first. "
            "Materialize every asset, or run `waybill run`."
        ]
    changes_something = versions.changes_something(writer)
    if reasons := holds.reasons_to_hold(writer):
        # Nothing is settled under a hold, so that causes come from the net difference once it is lifted.
        return ("held", reasons) if changes_something else ("unchanged", [])
    if not changes_something:
        versions.settle_unchanged(writer)
        return "unchanged", []
    return "published", []
