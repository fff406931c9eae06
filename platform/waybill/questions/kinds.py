"""Every kind of question, in the order in which they are asked."""

from waybill.questions import of_carriers, of_facts, of_files, of_invoices, of_tariffs, of_totals
from waybill.questions.model import Kind

KINDS: dict[str, Kind] = {
    kind.name: kind
    for module in (of_files, of_facts, of_invoices, of_carriers, of_tariffs, of_totals)
    for kind in module.KINDS
}
