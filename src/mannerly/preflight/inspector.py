"""An inspection's requests: through the gate, each once, and only as many as a person will wait for."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from multidict import CIMultiDict

from mannerly.errors import Deferred, Denied, JobError, Unreachable
from mannerly.gate.oauth import Grant
from mannerly.gate.plan import Plan, SourcePlan, spellings_of
from mannerly.gate.request import Call
from mannerly.gate.send import hide_secrets
from mannerly.gate.session import Fetched, GateSession
from mannerly.gate.settings import Settings
from mannerly.gate.tokens import Token, Tokens
from mannerly.job import Job
from mannerly.model import PLAIN_GET, Purpose, RequestSpec, Response
from mannerly.parse import urls
from mannerly.rules import redirects
from mannerly.rules.limits import Limits
from mannerly.rules.reasons import Code, Reason
from mannerly.rules.site import Site
from mannerly.rules.verdict import judge
from mannerly.units import spoken_duration

if TYPE_CHECKING:
    from mannerly.render.page import Rendered
    from mannerly.render.session import SessionRenderer

TIME_LIMIT = 60.0
"""Seconds for one source."""
MAX_WAIT = 15.0
"""Seconds. An inspection waits for no longer backoff."""
JSON_FIRST = "application/json, */*;q=0.5"

_T = TypeVar("_T")


@contextmanager
def sessions(job: Job, store: str | None) -> Iterator[tuple[GateSession, GateSession]]:
    """Two sessions: one without a purpose reads only robots.txt, and one with a purpose all policy files."""
    settings = Settings(max_wait=MAX_WAIT)
    purposeful = job.model_copy(update={"purpose": job.purpose or Purpose.TRAIN})
    with (
        GateSession.visiting(job.model_copy(update={"purpose": None}), store, settings) as plain,
        GateSession(purposeful, plain.place, settings) as strict,
    ):
        try:
            yield plain, strict
        finally:  # nobody waits any longer for what is still in flight
            strict.close(at_once=True)
            plain.close(at_once=True)


class Inspector:
    """For one source. Every method may raise NotFetched."""

    def __init__(self, plan: Plan, source: SourcePlan, plain: GateSession, strict: GateSession) -> None:
        self.job, self.source, self.place = plan.job, source.source, plain.place
        self.asks_for_json = source.source.kind == "api"
        self.renders = bool(source.source.render)
        self._browser: SessionRenderer | None = None
        self._rendered: dict[str, Rendered] = {}
        self._gap = 0.0
        self._plan, self._source_plan, self._plain, self._strict = plan, source, plain, strict
        self._named: set[str] = set()
        self._sites: dict[str, Site] = {}
        self._deadline = time.monotonic() + TIME_LIMIT
        self._responses: dict[tuple[str, bool, RequestSpec], Response] = {}
        self._tokens = Tokens()

    def limits(self, url: str, site: Site) -> Limits:
        """The pace that a crawl would keep here. It also tells how many more requests there is time for."""
        budget = self._plan.budget_names.budget_of(urls.host(url))
        limits = Limits.from_json(self._plan.limits(self._source_plan, budget, site))
        self._gap = limits.gap
        return limits

    @property
    def is_short_of_time(self) -> bool:
        """Whether one more request would leave less than half of the time for a trial."""
        return time.monotonic() + self._gap > self._deadline - TIME_LIMIT / 2

    def name(self, url: str) -> None:
        """The user gave this URL, so its host may be a private one."""
        self._named.add(urls.site(urls.host(url)))

    def is_named(self, url: str) -> bool:
        return urls.site(urls.host(url)) in self._named or self._plan.names(urls.host(url))

    def permission(self, url: str) -> str | None:
        return self._source_plan.permission_for(urls.origin(url))

    def robots(self, url: str) -> Site:
        """With at least its robots.txt read, unless a permission stands in for that."""
        origin = urls.origin(url)
        if self.permission(url):
            return Site.of(origin, [], self.job)
        if origin not in self._sites:
            self._sites[origin] = self._probe(self._plain, url)
        return self._sites[origin]

    def policies(self, url: str) -> Site:
        """With tdmrep.json and the RSL files too."""
        self._require_time(url)
        return self._probe(self._strict, url)

    def close(self) -> None:
        if self._browser:
            self._browser.close()

    def rendered(self, url: str) -> "Rendered | None":
        """None unless it is a page for a browser. Raises UsageError if there is no Chromium."""
        from mannerly.render.page import Draft, Order, needs_browser
        from mannerly.render.session import SessionRenderer

        sent = self._hop(url)
        draft = Draft(url, sent.headers, sent.body)
        order = Order.of(
            self._source_plan, is_start=url in self._source_plan.starts, named=self.is_named(url)
        )
        if url not in self._rendered and sent.status == 200 and needs_browser(draft, order.how):
            self._browser = self._browser or SessionRenderer(self.job)
            self._rendered[url] = self._await(
                url, self._browser.render(draft, order, partial(self._submit, url))
            )
        page = self._rendered.get(url)
        if page and page.fault and not page.body:
            raise Unreachable(url, Code.RENDER.reason(why=page.fault).text)
        return page

    def hop(self, url: str, max_size: int | None = None, spec: RequestSpec | None = None) -> Response:
        """As a crawl would store it. Only sitemaps have a `max_size`."""
        response = self._hop(url, max_size, spec)
        is_plain = not (max_size or (spec and spec.body) or self.asks_for_json)
        if not (page := self.renders and is_plain and self.rendered(url)):
            return response
        if page.redirect:
            return Response(303, CIMultiDict(Location=page.redirect))
        return Response(200, page.headers, page.body)

    def _submit(self, page_url: str, call: Call) -> Future[Response]:
        home = self._source_plan.home
        if self.source.variables and urls.origin(call.url) in home and urls.origin(page_url) not in home:
            raise Denied(call.shown_url, "another site's page may not use the job's secrets")
        session = self._strict if self.job.purpose else self._plain
        return session.submit(replace(call, source=self.source.name))

    def _hop(self, url: str, max_size: int | None = None, spec: RequestSpec | None = None) -> Response:
        """One request, unless its response is known. A redirect that set a cookie may differ next time."""
        plan = self._source_plan
        spec = spec or (plan.start_spec if url in plan.starts else PLAIN_GET)
        key = urls.without_route(url), self.asks_for_json, spec
        known = self._responses.get(key)
        if known is None or ("Location" in known.headers and "Set-Cookie" in known.headers):
            self._require_time(url)
            session = self._strict if self.job.purpose else self._plain
            token = self._token(url)
            call = self._call(url, spec, token, max_size)
            try:
                self._responses[key] = self._await(url, session.submit(call))
            except JobError:
                raise Denied(url, "a contact is needed to ask this host") from None
            hide_secrets(self._responses[key], plan.secrets + spellings_of([token.value] if token else []))
        return self._responses[key]

    def get(self, url: str, max_size: int | None = None) -> Fetched:
        """After redirects."""
        hops, response = 0, self.hop(url, max_size)
        while target := judge(response, url, time.time()).location:
            if refusal := redirects.refusal(hops):
                raise Unreachable(url, refusal.text)
            url, hops, response = target, hops + 1, self.hop(target, max_size)
        return Fetched(url, response)

    def _call(self, url: str, spec: RequestSpec, token: Token | None, max_size: int | None) -> Call:
        headers = {"Accept": JSON_FIRST} if self.asks_for_json else {}
        headers |= {"Authorization": f"Bearer {token.value}"} if token else {}
        body = None
        if spec.content_type:
            headers["Content-Type"], body = (
                spec.content_type,
                self._source_plan.body_for(urls.origin(url), spec),
            )
        return Call(
            url,
            spec.method,
            headers,
            body,
            max_size,
            self.is_named(url),
            source=self.source.name,
            is_repeatable=True,
        )

    def _token(self, url: str) -> Token | None:
        plan, oauth = self._source_plan, self.source.oauth
        if not oauth or urls.origin(url) not in plan.home:
            return None
        if not (held := self._tokens.of(plan.id, oauth)):
            with closing(Grant(self.job, plan, oauth, self.place, MAX_WAIT)) as grant:
                self._await(oauth.token_url, grant.answered)
                self._tokens.keep(plan.id, oauth, held := grant.outcome())
        if isinstance(held, Reason):
            raise Unreachable(url, held.text)
        return self._tokens.take(plan.id)

    def _probe(self, session: GateSession, url: str) -> Site:
        return self._await(url, session.probe(url, source=self.source.name, named=self.is_named(url)))

    def _require_time(self, url: str) -> None:
        if time.monotonic() + self._gap > self._deadline:
            raise Deferred(url, f"at one request in {spoken_duration(self._gap)}, it would take too long")

    def _await(self, url: str, outcome: Future[_T]) -> _T:
        try:
            return outcome.result(max(self._deadline - time.monotonic(), 0))
        except TimeoutError:
            outcome.cancel()
            raise Unreachable(url, f"no answer within {spoken_duration(TIME_LIMIT)}") from None
