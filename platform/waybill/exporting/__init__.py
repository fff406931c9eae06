"""Keeps copies of the published tables in folders and in PostgreSQL.

`tables` says what is exported, `edition` what a target lacks of it, and `folder` and `postgres` send that. A target
holds its own state, so nothing in the home is needed to go on from where it stands. Each export is a process
(`worker`), which reads the catalog as any reader does.
"""

from waybill.exporting.outcomes import Outcome, last_outcome
from waybill.exporting.processes import bring_up_to_date

__all__ = ["Outcome", "bring_up_to_date", "last_outcome"]
