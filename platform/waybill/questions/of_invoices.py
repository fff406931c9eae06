"""The questions that cost lines raise when they meet earlier ones."""

from waybill.questions.model import Kind

KINDS: list[Kind] = []
