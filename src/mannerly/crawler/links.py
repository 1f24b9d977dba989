"""From a URL on a page to a task: out of scope, kept with the reason why it is not sent, or queued."""

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import TaskState
from mannerly.parse import urls
from mannerly.rules.site import Site
from mannerly.rules.tasks import NO_TRAIL, Ending, Finds, Link, Role, Task, Trail
from mannerly.rules.traps import trap
from mannerly.store.frontier import TRAP

MAX_LINKS = 100_000
"""From one page or file."""


class Linker:
    """Gathers the links of one task's answer into `finds`."""

    def __init__(
        self, plan: Plan, source: SourcePlan, task: Task, site: Site, named: bool, now: float
    ) -> None:
        self.finds = Finds()
        self._plan, self._source, self._task, self._site, self._now = plan, source, task, site, now
        self._named_host = urls.site(urls.host(task.url)) if named else None
        self._known_origin = None if source.permission_for(site.origin) else f"{site.origin}/"

    def add(self, url: str, role: Role, trail: Trail = NO_TRAIL, lastmod: float | None = None) -> bool:
        """Take a link one step deeper, unless it is out of scope. A sitemap or feed is no step."""
        depth = self._task.depth + (role in (Role.LINK, Role.CHOSEN))
        link = Link(url, role, depth, trail=trail, lastmod=lastmod)
        if not self._is_wanted(link):
            self.finds.outside += 1
            return False
        if len(self.finds.links) < MAX_LINKS:
            self.finds.links.append(self._judged(link))
        else:
            self.finds.flaw = f"it has more than {MAX_LINKS:,} links; the first were taken"
        return True

    def lead_to(self, url: str, role: Role, page: int, trail: Trail, *, deeper: bool = False) -> None:
        """Take a redirect's target or a listing's next page, unless it is out of scope."""
        link = Link(url, role, self._task.depth + deeper, page=page, trail=trail)
        finds, is_api = self.finds, self._source.source.kind == "api"
        if self._is_wanted(link):
            finds.onward = self._judged(link)
            if link.state is TaskState.SKIPPED and page and not is_api:  # a trap, or a picture
                link.page, finds.ending = 0, Ending.OUT_OF_SCOPE
        elif role is Role.START or (is_api and page and not self._source.scope.excludes(url)):
            link.state, finds.onward = TaskState.SKIPPED, link
            what = "the next page is on" if page else "the start URL redirects to"
            link.reason = f'{what} another host. Start there, or add hosts = ["{urls.host(url)}"]'
        else:
            finds.outside += 1
            finds.ending = Ending.OUT_OF_SCOPE if page else None

    def _is_wanted(self, link: Link) -> bool:
        limit = self._source.source.depth
        link.named = self._named_host == urls.site(urls.host(link.url))
        is_near = limit is None or link.depth <= limit
        return is_near and self._source.scope.holds(
            link.url, link.role, paging=bool(link.page), named=link.named
        )

    def _judged(self, link: Link) -> Link:
        plan, url = self._plan, self._source.with_params(link.url)
        link.url, host = url[: urls.MAX_URL_LENGTH + 1], urls.host(url)
        if takedown := plan.takedowns.covering(url):
            link.state, link.reason = TaskState.REMOVED, str(takedown)
        elif why := trap(url, link.depth, link.trail):
            link.state, link.reason = TaskState.SKIPPED, TRAP + why
        elif urls.is_private(host) and not link.named and not self._may_be_named(host):
            link.state, link.reason = TaskState.SKIPPED, "a private address that the job does not name"
        elif why := self._source.scope.unwanted_download(url):
            link.state, link.reason = TaskState.SKIPPED, why
        elif self._known_origin and url.startswith(self._known_origin):
            link.reason = self._site.denial(url, plan.job.agent, plan.job.purpose, self._now)
            if link.reason:
                link.state = TaskState.DENIED
        return link

    def _may_be_named(self, host: str) -> bool:
        """Only the store knows a URL list's hosts. Its lanes tell the fetcher, which bars any other."""
        return bool(self._source.source.urls) or self._plan.names(host)
