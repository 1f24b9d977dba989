"""From an href on a page to a task: out of scope, stored with the reason why it is not sent, or queued."""

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import PLAIN_GET, RequestSpec, TaskState
from mannerly.parse import urls
from mannerly.rules.reasons import Code, code_of
from mannerly.rules.site import Site
from mannerly.rules.tasks import NO_TRAIL, Ending, Link, ParseResult, Role, Task, Trail
from mannerly.rules.traps import trap

MAX_LINKS = 100_000
"""From one page or file."""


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
