"""Where a file has two readings that give different numbers, it waits, and a person is asked.

To add a kind of question, write its detector, its text and its answers as a `Kind`, and list it in `kinds.py`.
"""

from waybill.questions.answering import answer
from waybill.questions.asking import OF_COSTS, OF_FACTS, ask, reconsider
from waybill.questions.listing import Question, open_questions
from waybill.questions.notices import note_money_left_out

__all__ = ["OF_COSTS", "OF_FACTS", "Question", "answer", "ask", "note_money_left_out", "open_questions", "reconsider"]
