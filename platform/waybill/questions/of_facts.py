"""The questions that rows raise when they meet other rows."""

from waybill.questions.model import Kind

KINDS: list[Kind] = []
