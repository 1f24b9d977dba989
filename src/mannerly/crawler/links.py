"""From an href on a page to a task: out of scope, stored with the reason why it is not sent, or queued."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from hashlib import sha256

from mannerly.errors import UsageError
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.settings import LinksFunction
from mannerly.job.link_request import Request, spec_of
from mannerly.model import PLAIN_GET, Headers, RequestSpec, TaskState
from mannerly.parse import urls
from mannerly.parse.view import PageView
from mannerly.rules.reasons import Code, code_of
from mannerly.rules.site import Site
from mannerly.rules.tasks import NO_TRAIL, Ending, Link, ParseResult, Role, Task, Trail
from mannerly.rules.traps import trap

MAX_LINKS = 100_000
"""From one page or file."""

GENERATION = 60_000
LONGEST_HREF = 300

Chosen = tuple[str, RequestSpec]
"""An href that a user's function gave, and how to ask for it."""


class Linker:
    """Gathers the links of one task's response into `parsed`."""

    def __init__(
        self, plan: Plan, source: SourcePlan, task: Task, site: Site, named: bool, now: float
    ) -> None:
        self.parsed = ParseResult()
        self._plan, self._source, self._task, self._site, self._now = plan, source, task, site, now
        self._home, self._is_named = f"{site.origin}/", named
        self._named_host = urls.site(urls.host(task.url)) if named else None
        self._knows_rules = not source.permission_for(site.origin)

    def add(
        self,
        url: str,
        role: Role,
        trail: Trail = NO_TRAIL,
        lastmod: float | None = None,
        spec: RequestSpec = PLAIN_GET,
    ) -> bool:
        """Take a link one step deeper, unless it is out of scope. A sitemap or feed is no step."""
        depth = self._task.depth + (role in (Role.LINK, Role.CHOSEN))
        link = Link(url, role, depth, trail=trail, lastmod=lastmod, spec=spec)
        if not self._is_wanted(link):
            self.parsed.outside += 1
            return False
        if len(self.parsed.links) < MAX_LINKS:
            self.parsed.links.append(self._judged(link))
        else:
            self.parsed.flaw = Code.TOO_MANY_LINKS.reason(count=MAX_LINKS)
        return True

    def lead_to(
        self,
        url: str,
        role: Role,
        page: int,
        trail: Trail,
        *,
        deeper: bool = False,
        spec: RequestSpec = PLAIN_GET,
    ) -> None:
        """Take a redirect's target or a listing's next page, unless it is out of scope."""
        link = Link(url, role, self._task.depth + deeper, page=page, trail=trail, spec=spec)
        parsed, has_items = self.parsed, self._source.source.kind == "api" or bool(trail.items)
        if self._is_wanted(link):
            parsed.onward = self._judged(link)
            is_no_loss = not has_items or (code_of(link.reason) == Code.DOWNLOAD and bool(trail.shape))
            if link.state is TaskState.SKIPPED and page and is_no_loss:  # a calendar, or a picture
                link.page, parsed.ending = 0, Ending.OUT_OF_SCOPE
        elif role is Role.START or (has_items and page and not self._source.scope.excludes(url)):
            link.state, parsed.onward = TaskState.SKIPPED, link
            what = "the next page is on" if page else "the start URL redirects to"
            link.reason = Code.OTHER_HOST.reason(what=what, host=urls.host(url))
        else:
            parsed.outside += 1
            parsed.ending = Ending.OUT_OF_SCOPE if page else None

    def _is_wanted(self, link: Link) -> bool:
        limit = self._source.source.depth
        is_home = link.url.startswith(self._home)
        link.named = self._is_named if is_home else self._named_host == urls.site(urls.host(link.url))
        is_near = limit is None or link.depth <= limit
        return is_near and self._source.scope.holds(
            link.url, link.role, paging=bool(link.page), named=link.named
        )

    def _judged(self, link: Link) -> Link:
        plan, url = self._plan, self._source.with_params(link.url)
        link.url = url[: urls.MAX_URL_LENGTH + 1]
        if takedown := plan.takedowns.covering(url):
            link.state, link.reason = TaskState.REMOVED, takedown.as_reason()
        elif why := trap(url, link.depth, link.trail):
            link.state, link.reason = TaskState.SKIPPED, Code.TRAP.reason(why=why)
        elif not link.named and urls.is_private(host := urls.host(url)) and not self._may_be_named(host):
            link.state, link.reason = TaskState.SKIPPED, Code.PRIVATE_ADDRESS.reason()
        elif download := self._source.scope.unwanted_download(url):
            link.state, link.reason = TaskState.SKIPPED, download
        elif (
            self._knows_rules
            and url.startswith(self._home)
            and (rule := self._site.denial(url, plan.job.agent, plan.job.purpose, self._now))
        ):
            link.state, link.reason = TaskState.DENIED, Code.DENIED.reason(rule=rule)
        return link

    def _may_be_named(self, host: str) -> bool:
        """Only the store knows a URL list's hosts. Its lanes tell the fetcher, which bars any other."""
        return bool(self._source.source.urls) or self._plan.names(host)


class Seen:
    """Holds at most two generations. What is in use moves to the young one."""

    def __init__(self) -> None:
        self._young: dict[str, bool] = {}
        self._old: dict[str, bool] = {}

    def sift(self, source_id: int, base: str, hrefs: list[str]) -> tuple[list[tuple[str, str | None]], int]:
        """The hrefs to look at, each with its key if it has one; and how many others are out of scope."""
        at_root = f"{source_id} {urls.origin(base)} "
        in_folder = f"{at_root}{urls.folder(base)} "
        young, old = self._young, self._old
        fresh: list[tuple[str, str | None]] = []
        outside = 0
        for href in hrefs:
            if href.startswith(("/", "https://", "http://")):
                key = at_root + href
            elif href[0].isalnum() or href[0] == ".":
                key = in_folder + href
            else:  # where "?page=2" leads depends on the whole of the base
                fresh.append((href, None))
                continue
            is_inside = young.get(key)
            if is_inside is None and (is_inside := old.get(key)) is not None:
                young[key] = is_inside
            if is_inside is None:
                fresh.append((href, key if len(href) <= LONGEST_HREF else None))
            elif not is_inside:
                outside += 1
        return fresh, outside

    def remember(self, hrefs: Mapping[str, bool]) -> None:
        """Each key says whether its link is in scope. Call this only after the links are committed."""
        self._young.update(hrefs)
        if len(self._young) >= GENERATION:
            self._young, self._old = {}, self._young


class LinksCallback:
    """A fault in the function is no fault of the page: it is kept, to be raised once the run has stopped."""

    def __init__(self, function: LinksFunction) -> None:
        self._function = function
        self.failure: BaseException | None = None

    def choose(
        self, task: Task, status: int, headers: Headers, body: bytes, fetched_at: float
    ) -> list[Chosen]:
        at = datetime.fromtimestamp(fetched_at, UTC)
        page = PageView(task.url, status, headers, body, at, task.spec.context_values())
        try:
            return _checked(self._function(page))
        except BaseException as error:
            error.add_note(
                f"While choosing the links of {task.url}. Fix the function and call again: "
                "the stored pages are not fetched twice."
            )
            self.failure = error
            return []


def digest_of(function: LinksFunction) -> str:
    """The same in every process that runs the same script."""
    parts: list[object] = [getattr(function, "__qualname__", type(function).__qualname__)]
    if code := getattr(function, "__code__", None):
        parts += [
            code.co_code,
            code.co_names,
            [value for value in code.co_consts if isinstance(value, str | int)],
        ]
    return sha256(repr(parts).encode()).hexdigest()


def _checked(chosen: object) -> list[Chosen]:
    """None is passed over, since that is what `page.first` gives for no match."""
    many = chosen if isinstance(chosen, Iterable) and not isinstance(chosen, str | bytes) else [chosen]
    hrefs: dict[Chosen, None] = {}
    for href in many:
        if isinstance(href, str):
            hrefs[href, PLAIN_GET] = None
        elif isinstance(href, Request):
            if href.url is not None:
                hrefs[href.url, spec_of(href)] = None
        elif href is not None:
            raise UsageError(
                f"The links function gave {type(href).__name__} where a URL belongs. "
                'Return or yield strings, like page.all("a::attr(href)"), or mannerly.Request objects.'
            )
    return list(hrefs)
