"""Every kind of question, in the order in which they are asked."""

from waybill.questions import of_facts, of_files, of_invoices

KINDS = {kind.name: kind for module in (of_files, of_facts, of_invoices) for kind in module.KINDS}
