"""What one origin's policy files say to one job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mannerly.job import Job
from mannerly.model import Purpose
from mannerly.parse import urls
from mannerly.rules import rights
from mannerly.rules.limits import Limits
from mannerly.rules.robots import Robots
from mannerly.rules.tasks import Role
from mannerly.units import DAY, MINUTE

MAX_RSL_FILES = 5
FORBIDDEN = (401, 403)
LONGEST_KEPT = 30 * DAY  # RFC 9309 §2.3.1.4
ASK_AGAIN_AFTER = 10 * MINUTE


class PolicyFile(NamedTuple):
    id: int
    kind: Role
    url: str
    fetched_at: float
    status: int
    body: bytes | None
    """None where the site has no such file."""
    kept_since: float | None = None
    """Since when these rules stand in for a file that has nothing readable."""


@dataclass(frozen=True, slots=True)
class Site:
    origin: str
    policy: rights.SitePolicy
    robots_id: int | None
    fetched: dict[str, float]
    """When each policy file was fetched, by URL."""
    limits: Limits
    closed: str | None
    """Why nothing at all may be asked for."""
    has_kept_rules: bool = False
    unread_rsl: tuple[str, ...] = ()
    """The RSL files that robots.txt names, and that cannot be had or are past the limit."""

    @classmethod
    def of(cls, origin: str, files: Sequence[PolicyFile], job: Job) -> "Site":
        """`files` has one version of each."""
        file = next((file for file in files if file.kind is Role.ROBOTS), None)
        if file and file.status in FORBIDDEN and job.robots.forbidden == "pause":
            file, files = None, ()  # another job took the refusal for a missing file; this one must ask
        robots = Robots.parse((file and file.body) or b"", job.agent)
        tdmrep = next((file.body for file in files if file.kind is Role.TDMREP), None)
        licenses = _license_urls(origin, robots)
        rsl = {file.url: rights.Rsl.parse(file.body or b"") for file in files if file.url in licenses}
        unread = [url for url, one in rsl.items() if not one.is_rsl] + [*robots.licenses[MAX_RSL_FILES:]]
        closed = None
        if file and file.body is None and job.robots.missing == "deny":
            closed = f'robots.txt is missing (HTTP {file.status}), and robots.missing is "deny"'
        return cls(
            origin,
            rights.SitePolicy(robots, rights.TdmRep.parse(tdmrep) if tdmrep else None, tuple(rsl.values())),
            file.id if file else None,
            {file.url: file.fetched_at for file in files},
            Limits(hours=robots.hours, delay=robots.delay),
            closed,
            bool(file and file.kept_since),
            tuple(unread),
        )

    @property
    def robots(self) -> Robots:
        return self.policy.robots

    def lifetime(self, refresh: float, limits: Limits) -> float:
        """A policy file must outlast the gaps after it, or it would be all that is ever fetched."""
        return max(min(refresh, ASK_AGAIN_AFTER) if self.has_kept_rules else refresh, 4 * limits.gap)

    def is_fresh(self, url: str, since: float) -> bool:
        return self.fetched.get(url, 0.0) > since

    def stale_file(self, since: float, purpose: Purpose | None) -> tuple[Role, str] | None:
        """The first policy file that must be read before a page is, unless it was fetched after `since`."""
        wanted = [(Role.ROBOTS, f"{self.origin}/robots.txt")]
        if purpose:
            wanted.append((Role.TDMREP, f"{self.origin}/.well-known/tdmrep.json"))
            wanted += [(Role.RSL, url) for url in _license_urls(self.origin, self.robots)]
        return next((file for file in wanted if not self.is_fresh(file[1], since)), None)

    def denial(self, url: str, agent: str, purpose: Purpose | None, now: float) -> str | None:
        """Why this URL may not be requested, if it may not."""
        if self.closed:
            return self.closed
        if not self.robots.allows(url):
            return str(self.robots.ruling(url))
        return self.opt_out(url, agent, purpose, now)

    def opt_out(self, url: str, agent: str, purpose: Purpose | None, now: float) -> str | None:
        if purpose:
            verdict = rights.judge(purpose, rights.signals(url, agent=agent, site=self.policy, now=now))
            if not verdict.allowed:
                return f"opt-out: {verdict}"
        return None


def rules_to_keep(files: Sequence[PolicyFile], agent: str, now: float) -> PolicyFile | None:
    """The known robots.txt, if it may stand in for one that has nothing readable."""
    known = next((file for file in files if file.kind is Role.ROBOTS), None)
    if not (known and known.body) or Robots.parse(known.body, agent).is_unreadable:
        return None
    kept_since = known.kept_since or now
    return known._replace(kept_since=kept_since) if now - kept_since <= LONGEST_KEPT else None


def _license_urls(origin: str, robots: Robots) -> list[str]:
    found = (urls.resolve(url, f"{origin}/") for url in robots.licenses[:MAX_RSL_FILES])
    return [url for url in found if url]
