"""Decides whether the candidate becomes a version. Every way of publishing goes through here."""

from dataclasses import dataclass

from waybill.core.wording import listed
from waybill.publishing import holds, own_models, versions
from waybill.transform import candidate, checks, upgrade
from waybill.transform.builds import out_of_date
from waybill.warehouse import compaction, files
from waybill.warehouse.writer import Outcome, Writer


@dataclass(frozen=True)
class Publication:
    outcome: Outcome
    version: int
    """What readers see once the run has written its catalog."""
    reasons: tuple[str, ...] = ()


def publish(writer: Writer) -> Publication:
    outcome, reasons = _publish(writer)
    writer.record_outcome(outcome, "\n".join(reasons) or None)
    if outcome in ("published", "unchanged"):
        own_models.discard(writer)
        compaction.compact(writer.warehouse, writer.home, writer.published_version, writer.today)
        files.remove_retired(writer.warehouse, writer.home)
    return Publication(outcome, writer.published_version, tuple(reasons))


def _publish(writer: Writer) -> tuple[Outcome, list[str]]:
    if failed := checks.failed(writer, "block"):
        return "blocked", [str(result) for result in failed]
    is_new = candidate.has_new_inputs(writer)
    stale = out_of_date(writer, candidate.CANDIDATE) if candidate.is_pending(writer) else None
    if unbuilt := (is_new and stale) or ([] if own_models.is_built(writer) else ["the models of project/"]):
        return "blocked", [
            f"the candidate has not been built and checked for the present inputs: {listed(unbuilt)} must run first. "
            "Materialize every asset, or run `waybill run`."
        ]
    is_built = stale == []
    makes_version = is_built and versions.changes_something(writer)
    if (is_built or own_models.is_pending(writer)) and (reasons := holds.reasons_to_hold(writer)):
        # Nothing is settled under a hold, so that causes come from the net difference once it is lifted.
        is_news = makes_version or own_models.is_pending(writer) or upgrade.is_due(writer)
        return ("held", reasons) if is_news else ("unchanged", [])
    show_own_models = own_models.export(writer)
    if makes_version:
        versions.add_version(writer, show_own_models)
        return "published", []
    with writer.warehouse.transaction():
        if is_built:
            versions.settle(writer)
        show_own_models()
    return "unchanged", []
