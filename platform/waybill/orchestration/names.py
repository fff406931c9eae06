"""What a home's definitions are called. A prefix lets them stand beside a team's own, or beside another home's."""

import re
from dataclasses import dataclass

import dagster as dg

_JOB = re.compile(
    r"`(nightly_load|rebuild|capture_reports|pause|resume|accept|answer|withdraw|restore|resolve|signoff|close"
    r"|draft_statement|claim|write_off|apply_credit|journal_file)`"
)


@dataclass(frozen=True)
class Names:
    prefix: tuple[str, ...] = ()

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, name])

    def of(self, name: str) -> str:
        """A job, schedule, sensor, group or resource."""
        return re.sub(r"\W", "_", "_".join([*self.prefix, name]), flags=re.ASCII)

    def step(self, step: str) -> str:
        """Never the bare word, since an asset of the user's own may be called `finance`."""
        return self.of(step) if self.prefix else f"waybill_{step}"

    def say(self, advice: str) -> str:
        """With each job that it names under its name here."""
        return _JOB.sub(lambda job: f"`{self.of(job[1])}`", advice)
