"""The only part of a build that asks the sites anything: their policy files, through the gate."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from functools import cached_property, lru_cache
from itertools import islice

from mannerly.corpus import policy
from mannerly.corpus.policy import Policy
from mannerly.corpus.recipe import Recipe
from mannerly.errors import JobError, NotFetched
from mannerly.gate.plan import SourcePlan
from mannerly.gate.request import Call
from mannerly.gate.session import GateSession
from mannerly.gate.settings import Settings
from mannerly.job import Source
from mannerly.parse import urls
from mannerly.rules import policy_history
from mannerly.rules.rights import Rsl
from mannerly.rules.site import PolicyFile, Site
from mannerly.store import Database, overview, policies
from mannerly.store.jobs import StoredJob
from mannerly.store.overview import Holding
from mannerly.store.pages import StoredPage

ORIGINS_AT_ONCE = 1000
CACHED = 256
"""Origins whose policy files, and RSL files, stay in memory."""

ARCHIVED, OFFLINE, FAILED = "the page comes from an archive", "built offline", "it could not be fetched"
PERMITTED = "policy files, since the job has a written permission"
NO_RSL = "an RSL file that robots.txt names could not be read"


class Permissions(ExitStack):
    def __init__(
        self, db: Database, place: str, stored: StoredJob, recipe: Recipe, settings: Settings
    ) -> None:
        super().__init__()
        self.failures: dict[str, str] = {}
        """What could not be read, by origin or URL, and why."""
        self._db, self._place, self._recipe, self._settings = db, place, recipe, settings
        self._job = stored.job.model_copy(update={"purpose": recipe.purpose})
        self._sources = {entry.source.name: SourcePlan(entry) for entry in stored.sources.values()}
        self._fresh_since = db.now() - self._job.robots.refresh
        self._refreshed: set[str] = set()
        self._stored = lru_cache(CACHED)(self._read_store)
        self._linked = lru_cache(CACHED)(self._fetch_rsl)

    def refresh(self, progress: Callable[[int, int], None]) -> None:
        """Read every policy file that is missing or stale."""
        due = {holding.origin: (source, holding) for source, holding in self._due()}
        waiting, done = iter(due.values()), 0
        asked: dict[Future[Site], str] = {}
        while done < len(due):
            progress(done, len(due))
            for source, holding in islice(waiting, ORIGINS_AT_ONCE - len(asked)):
                asked[self._session.probe(holding.origin, source=source.name, named=holding.named)] = (
                    holding.origin
                )
            for answered in wait(asked, timeout=1, return_when=FIRST_COMPLETED).done:
                origin, done = asked.pop(answered), done + 1
                try:
                    answered.result()
                    self._refreshed.add(origin)
                except NotFetched as error:
                    self.failures[origin] = error.reason
        self._stored.cache_clear()

    def policy(self, source: Source, page: StoredPage) -> Policy:
        origin = urls.origin(page.url)
        # An archive's permission is for its download, and says nothing of the sites in it.
        if source.kind != "warc" and self._sources[source.name].permission_for(origin):
            return Policy(unchecked=(PERMITTED,))
        history, gaps, unread_rsl = self._stored(origin)
        unchecked = tuple(f"{gap} ({self.why_unread(source)})" for gap in gaps)
        if unread_rsl:
            unchecked += (NO_RSL,)
            if self._may_ask(source):
                self.failures |= dict.fromkeys(unread_rsl, "no RSL file was read there")
        then = policy_history.at_fetch(history, page.fetched_at, page.robots_id)
        return Policy(then, policy_history.newest(history), unchecked)

    def rsl(self, source: Source, url: str) -> Rsl | None:
        """An RSL file that a page names. None if it went unread."""
        return self._linked(source.name, url) if self._may_ask(source) else None

    def why_unread(self, source: Source) -> str:
        """Why a file of this source's went unread."""
        return FAILED if self._may_ask(source) else ARCHIVED if source.kind == "warc" else OFFLINE

    def _may_ask(self, source: Source) -> bool:
        return source.kind != "warc" and not self._recipe.offline

    def _due(self) -> Iterator[tuple[Source, Holding]]:
        for plan in self._sources.values():
            for holding in overview.holdings(self._db, plan.id) if self._may_ask(plan.source) else ():
                if not plan.permission_for(holding.origin) and self._stored(holding.origin)[1]:
                    yield plan.source, holding

    def _read_store(self, origin: str) -> tuple[list[PolicyFile], list[str], tuple[str, ...]]:
        """Every version of an origin's files, what is missing or stale, and the RSL files not to be had."""
        origin_id = overview.origin_id(self._db, origin)
        history = policies.history(self._db, origin_id) if origin_id else []
        site = Site.of(origin, policy_history.newest(history), self._job)
        gaps = [] if origin in self._refreshed else policy.gaps(site, self._fresh_since, self._recipe.purpose)
        return history, gaps, site.unread_rsl

    def _fetch_rsl(self, source: str, url: str) -> Rsl | None:
        if url in self.failures:
            return None
        named = self._sources[source].scope.names(urls.host(url)) or urls.origin(url) in self._named_origins
        try:
            response = self._session.get(Call(url, named=named, source=source)).response
        except (NotFetched, JobError) as error:
            self.failures[url] = error.reason if isinstance(error, NotFetched) else str(error)
            return None
        if response.status == 200 and (rsl := Rsl.parse(response.body)).is_rsl:
            return rsl
        self.failures[url] = "it is no RSL file" if response.status == 200 else f"HTTP {response.status}"
        return None

    @cached_property
    def _named_origins(self) -> set[str]:
        held = (
            holding for plan in self._sources.values() for holding in overview.holdings(self._db, plan.id)
        )
        return {holding.origin for holding in held if holding.named}

    @cached_property
    def _session(self) -> GateSession:
        """Opened only when there is something to ask, and without the sources' credentials."""
        sources = tuple(
            source.model_copy(update={"headers": {}, "params": {}}) for source in self._job.source
        )
        job = self._job.model_copy(update={"source": sources})
        return self.enter_context(GateSession(job, self._place, self._settings))
