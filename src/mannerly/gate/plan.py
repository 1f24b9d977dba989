"""A job as a worker needs it at hand. The plan is replaced whenever the store's epoch rises."""

import html
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from urllib.parse import quote, quote_plus

from mannerly.identity.signatures import Signer
from mannerly.job import request_body, secrets
from mannerly.job.sending import OAuth
from mannerly.model import RequestSpec
from mannerly.parse.fields import Extractor
from mannerly.rules.limits import Limits
from mannerly.rules.naming import limits_of
from mannerly.rules.params import Params
from mannerly.rules.scope import Scope, root_of, url_patterns
from mannerly.rules.site import Site
from mannerly.rules.tasks import POLICY_ROLES, Role, Task
from mannerly.store import Database, budgets, jobs, policies, takedowns
from mannerly.store.jobs import StoredSource
from mannerly.store.packs import entries

MAX_SITES = 20_000
SHORTEST_SECRET = 8
"""A shorter value would match ordinary text."""

_NOT_PAGES = {*POLICY_ROLES, Role.OWN, Role.PART, Role.PROBE}


class SourcePlan:
    def __init__(self, stored: StoredSource) -> None:
        self.id, self.source = stored.id, stored.source
        self.revision, self.moves = stored.revision, stored.moves
        self.scope = Scope(self.source, self.moves)
        self.limits = limits_of(self.source)
        params = Params(self.source)
        self.secret_params, self.with_params = params.secret, params.add_to
        self.home = params.home
        """The origins that get its headers and parameters, and that its permission covers."""
        self.has_page_limit = bool(self.source.max_pages or self.source.max_pages_per_host)
        self.start_spec, self.variables = self.source.start_spec, self.source.variables

    @cached_property
    def extractor(self) -> Extractor | None:
        return self.source.extract.extractor() if self.source.extract else None

    @cached_property
    def starts(self) -> frozenset[str]:
        return frozenset(self.with_params(start) for start in self.source.start if "://" in start)

    @property
    def has_match(self) -> bool:
        return bool(self.source.extract and self.source.extract.match)

    @cached_property
    def is_item(self) -> Callable[[str], bool]:
        """Whether `match` takes a URL. Without one, it takes none."""
        return url_patterns(self.source.extract.match if self.source.extract else ())

    @cached_property
    def secrets(self) -> list[str]:
        """Each secret, in every spelling in which a site might send it back."""
        names = self.variables + (
            secrets.references(self.source.oauth.client_secret) if self.source.oauth else []
        )
        return spellings_of(secrets.expand(f"${{{name}}}") for name in names)

    def permission_for(self, origin: str) -> str | None:
        return self.source.permission if origin in self.home else None

    def oauth_for(self, origin: str, task: Task) -> OAuth | None:
        """The credentials for the token that this task is sent with. A session's calls have none."""
        oauth = self.source.oauth
        return oauth if oauth and origin in self.home and task.role not in _NOT_PAGES else None

    def body_for(self, origin: str, spec: RequestSpec) -> bytes:
        """As it is sent. Like headers, its secrets go only to the start URLs' origins."""
        return request_body.with_secrets(spec, self.variables if origin in self.home else ()).encode()

    def moved_starts(self, task: Task, url: str) -> list[str]:
        """The starts whose folder changes now that this task ends at `url`."""
        ways = (task.url,) if url == task.url else (task.url, task.trail.first)
        starts = {start for way in ways for start in self._starts_by_url.get(way, ())}
        return [start for start in starts if root_of(self.moves.get(start, start)) != root_of(url)]

    def move_starts(self, moves: dict[str, str]) -> None:
        """Note where starts have redirected, for `inspect`'s trial. A crawl does so through the store."""
        self.moves = self.moves | moves
        self.scope = Scope(self.source, self.moves)
        vars(self).pop("_starts_by_url", None)

    @cached_property
    def _starts_by_url(self) -> dict[str, list[str]]:
        """Each start under the URL by which it is asked for, and under the one to which it has moved."""
        starts = defaultdict(list)
        for start in self.source.start:
            for url in {self.with_params(start), self.moves.get(start, start)}:
                starts[url].append(start)
        return starts


class Plan:
    def __init__(self, db: Database, job_id: int, before: "Plan | None" = None) -> None:
        self.epoch = jobs.epoch(db)
        self.stored = jobs.load(db, job_id)
        self.job = self.stored.job
        self.sources = {source_id: SourcePlan(source) for source_id, source in self.stored.sources.items()}
        self.takedowns = takedowns.in_force(db)
        self.has_packs = entries.are_wanted(db)
        self.budget_names = budgets.names(db, job_id)
        self._sites: dict[int, tuple[int, Site]] = before._sites if before and before.job == self.job else {}
        self._limits: dict[tuple[int, Limits, Limits], str] = {}

    @cached_property
    def signer(self) -> Signer | None:
        return Signer.of(self.job.signing) if self.job.signing else None

    def names(self, host: str) -> bool:
        return any(source.scope.names(host) for source in self.sources.values())

    def will_render(self, task: Task) -> bool:
        """As far as can be told before its response."""
        source = self.sources.get(task.source_id)
        render = source and source.source.render
        return bool(render and not render.auto and task.role not in _NOT_PAGES)

    def site(self, db: Database, origin_id: int, origin: str, policy_id: int) -> Site:
        known = self._sites.get(origin_id)
        if known is None or known[0] != policy_id:
            if len(self._sites) >= MAX_SITES:
                del self._sites[next(iter(self._sites))]
            files = policies.newest(db, origin_id) if policy_id else []
            known = self._sites[origin_id] = policy_id, Site.of(origin, files, self.job)
        return known[1]

    def limits(self, source: SourcePlan, budget: str, site: Site | None) -> str:
        """A lane's limits, as JSON. `site` is None where a permission stands in for robots.txt."""
        key = source.id, self.budget_names.limits(budget), site.limits if site else _NO_LIMITS
        if key not in self._limits:
            self._limits[key] = (source.limits & key[1] & key[2]).to_json()
        return self._limits[key]


_NO_LIMITS = Limits()


def spellings_of(values: Iterable[str]) -> list[str]:
    """Each secret as a URL, JSON or HTML would spell it, the longest first."""
    spellings = {
        spelling
        for value in values
        if len(value) >= SHORTEST_SECRET
        for in_json in [json.dumps(value)[1:-1]]
        for spelling in (
            *(value, quote(value), quote(value, safe=""), quote_plus(value)),
            *(in_json, in_json.replace("/", "\\/"), html.escape(value)),
        )
    }
    return sorted(spellings, key=len, reverse=True)
