"""A budget is a host, port and "www." aside, unless a job names one for it."""

from collections.abc import Sequence
from typing import NamedTuple

from mannerly.job import Job, NamedBudget, Source
from mannerly.parse import urls
from mannerly.rules.limits import Limits


def limits_of(table: Source | NamedBudget) -> Limits:
    quotas, hours = (table.quota,) if table.quota else (), (table.hours,) if table.hours else ()
    return Limits(table.rate, table.burst, table.per_host, quotas, hours)


class Naming(NamedTuple):
    """What one job says of a named budget."""

    name: str
    hosts: Sequence[str]
    limits: Limits
    job_id: int


class BudgetNames:
    """A host spelt out beats a wildcard, a longer wildcard a shorter, and then the earlier in `namings`."""

    def __init__(self, namings: Sequence[Naming] = (), job_id: int | None = None) -> None:
        self._limits: dict[str, Limits] = {}
        for name, _, limits, _ in namings:
            self._limits[name] = limits.against(self._limits.get(name, limits))
        self._limits |= {naming.name: naming.limits for naming in namings if naming.job_id == job_id}
        patterns = [(host.removesuffix("."), naming.name) for naming in namings for host in naming.hosts]
        patterns.sort(key=lambda entry: ("*" in entry[0], -len(urls.site(entry[0]))))
        self._patterns = [(urls.glob(pattern), name) for pattern, name in patterns]

    def budget_of(self, host: str) -> str:
        """A host and its "www." twin never part, so `*.shop.example` takes in shop.example too."""
        site = urls.site(host)
        return next((name for fits, name in self._patterns if fits(site) or fits(f"www.{site}")), site)

    def limits(self, budget: str) -> Limits:
        """The job's own for a budget that it names, and else the strictest of those that do."""
        return self._limits.get(budget) or Limits()


def loosening(job: Job, source: Source, host: str, before: BudgetNames, after: BudgetNames) -> str | None:
    """How new names would ease a job's limits at a host, if they would."""
    old, new = before.budget_of(host), after.budget_of(host)
    if old != new and old in job.budget:
        return f"take {host} out of the budget {old!r}"
    was, becomes = limits_of(source) & before.limits(old), limits_of(source) & after.limits(new)
    if was.is_stricter_than(becomes):
        return f"loosen the limits at {host} from {was} to {becomes}"
    return None
