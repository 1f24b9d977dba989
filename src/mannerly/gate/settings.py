"""How one run goes, as opposed to what the job is."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mannerly.errors import UsageError
from mannerly.job.link_request import Request
from mannerly.parse.view import PageView

MOST_CONCURRENCY = 10_000
MOST_WORKERS = 1000

LinksFunction = Callable[[PageView], Iterable[str | Request | None] | str | Request | None]


@dataclass(frozen=True, slots=True)
class Settings:
    concurrency: int = 256
    """Requests in flight in each process, over all its hosts."""
    workers: int | None = None
    """Fetching processes. Unset, there is one, or on a cluster one for each of Dask's workers."""
    cluster: str | None = None
    revisit: float | None = None
    max_wait: float = 300.0
    max_time: float = math.inf
    tolerate: float = 0.0
    """The share of tasks that may be failed, refused or waiting in a complete run."""
    links: LinksFunction | None = None

    def __post_init__(self) -> None:
        for name, most in (("concurrency", MOST_CONCURRENCY), ("workers", MOST_WORKERS)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and 1 <= value <= most):
                raise UsageError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
        if not 0 <= self.tolerate <= 1:
            raise UsageError('tolerate must be a share of the tasks, like "1%".')
        if self.links is not None and not callable(self.links):
            raise UsageError("links must be a function of a page. For a CSS selector, use follow.")
        if self.links and (self.workers not in (None, 1) or self.cluster):
            raise UsageError(
                "A links function runs only in the process that gave it. Leave out workers and cluster; "
                "for more processes, run the same script several times on one store."
            )
