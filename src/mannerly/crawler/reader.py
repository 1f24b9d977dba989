"""Read one response for where it leads: links, entries, the next page, a redirect."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mannerly.crawler.callback import Chosen, LinksCallback
from mannerly.crawler.emptiness import emptiness
from mannerly.crawler.links import Linker
from mannerly.crawler.paging.api import ApiPager
from mannerly.crawler.paging.html import HtmlPager
from mannerly.crawler.paging.pager import Pager
from mannerly.crawler.seen import Seen
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import Headers
from mannerly.parse import media, rendered, urls
from mannerly.parse.entries import Entry
from mannerly.parse.html import Page, refresh_href
from mannerly.parse.media import Kind
from mannerly.parse.sitemaps import NO_SITEMAP, is_url_list, read_sitemap
from mannerly.parse.stand_ins import is_hollow, is_not_found, is_outage_notice, is_shell
from mannerly.rules import opt_outs, redirects
from mannerly.rules.reasons import Code, Note
from mannerly.rules.rights.directives import nofollow
from mannerly.rules.site import Site
from mannerly.rules.tasks import (
    GIVEN_ROLES,
    LEAF_ROLES,
    NO_TRAIL,
    ParseResult,
    Role,
    Task,
    Trail,
    is_named_sitemap,
)
from mannerly.rules.traps import TrapContext, trap
from mannerly.text import quotable

if TYPE_CHECKING:
    from mannerly.parse.feeds import Feed

MAX_TITLE = 2000
FEW_LINKS = 10
"""An outage notice has fewer. A start page with more may be a manual's chapter called "Maintenance"."""

_ABOUT_404 = re.compile(r"(?:/(?:status|errors?|codes?|http)/404|not.?found)[^/]*/?$", re.IGNORECASE)
"""The URL of a page that explains the error, as an API's manual has."""


class Reader:
    def __init__(
        self,
        plan: Plan,
        seen: Seen,
        task: Task,
        site: Site,
        named: bool,
        now: float,
        callback: LinksCallback | None = None,
    ) -> None:
        self._callback = callback
        self._plan, self._seen, self._task, self._site, self._now = plan, seen, task, site, now
        self._source_plan: SourcePlan = plan.sources[task.source_id]
        self._source = self._source_plan.source
        self._linker = Linker(plan, self._source_plan, task, site, named, now)
        self._parsed = self._linker.parsed

    def redirect(self, url: str, status: int = 303, *, sets_cookie: bool = False) -> ParseResult:
        task, before = self._task, self._task.trail
        self._parsed.redirect = url[: urls.MAX_URL_LENGTH + 1]
        if refusal := redirects.refusal(before.hops):
            self._parsed.flaw = refusal
            return self._parsed
        trail = before._replace(
            first=before.first or task.url, hops=before.hops + 1, cookie=before.cookie or sets_cookie
        )
        self._linker.lead_to(url, task.role, task.page, trail, spec=redirects.spec_after(task.spec, status))
        return self._parsed

    def body(self, headers: Headers, body: bytes) -> ParseResult:
        """A page past a parser's limits gives a flaw, and whatever was read before it."""
        try:
            self._apply_opt_out(headers, body, self._read(headers, body))
        except ValueError as error:
            self._parsed.flaw, self._parsed.gives_rows = Code.UNREADABLE.reason(why=error), False
        return self._parsed

    @property
    def awaits_callback(self) -> bool:
        """After `body`: whether the page is one for the user's function."""
        return bool(self._callback) and self._parsed.is_page and self._task.role not in LEAF_ROLES

    def add_chosen(self, chosen: Iterable[Chosen]) -> None:
        """After `body`: add what the user's function picked to the result."""
        onward = self._parsed.onward
        for href, spec in chosen:
            url = urls.resolve(href, self._task.url)
            if onward and (url, spec.body) == (onward.url, onward.spec.body):
                onward.spec = onward.spec._replace(context=spec.context or onward.spec.context)
            elif url:
                self._linker.add(url, Role.CHOSEN, spec=spec)

    def _read(self, headers: Headers, body: bytes) -> Page | None:
        """Returns the page, if it is HTML."""
        task, content_type = self._task, headers.get("Content-Type", "")
        kind = media.kind_of(content_type, body)
        reading = self._source_plan, task, headers, body, self._linker
        if kind is Kind.TEXT and task.role is Role.START and is_url_list(body):
            kind = Kind.SITEMAP
        if self._source.kind != "api" and (moved := self._refresh_in(headers)):
            self.redirect(moved, sets_cookie="Set-Cookie" in headers)
        elif self._source.kind == "api":
            self._parsed.gives_rows = True
            ApiPager(*reading).read(kind)
        elif kind is Kind.FEED:
            from mannerly.parse.feeds import read_feed

            self._feed(read_feed(body, task.url, content_type), Pager(*reading))
        elif kind is Kind.SITEMAP or is_named_sitemap(task):
            self._sitemap(sitemap := read_sitemap(body, task.url))
            self._note_loss(sitemap.loss, is_certain=sitemap.loss != NO_SITEMAP or bool(task.trail.indexes))
        elif kind is Kind.HTML:
            self._page(page := Page(body, task.url, content_type), headers, HtmlPager(*reading))
            if rendered.FAULT in headers:
                self._parsed.flaw = Code.RENDER.reason(why=headers[rendered.FAULT])
            return page
        else:
            self._parsed.gives_rows = True
            if task.role not in LEAF_ROLES and kind is Kind.JSON and body.strip():
                ApiPager(*reading).read_undeclared()
            elif task.role not in LEAF_ROLES:
                Pager(*reading).read_file()
        return None

    def _apply_opt_out(self, headers: Headers, body: bytes, page: Page | None) -> None:
        """Such a page gives no rows. It still leads on, and a revisit sees whether that was lifted."""
        job, task, parsed = self._plan.job, self._task, self._parsed
        if not (job.purpose and parsed.gives_rows) or self._source_plan.permission_for(self._site.origin):
            return
        if note := opt_outs.of_page(job, task.url, headers, body, page, self._now, task.trail):
            parsed.gives_rows, parsed.note = False, note

    def _refresh_in(self, headers: Headers) -> str | None:
        href = refresh_href(headers.get("Refresh", ""))
        url = href and urls.resolve(href, self._task.url)
        return url if url and url != self._task.url else None

    def _note_loss(self, why: str | None, *, is_certain: bool) -> None:
        """What the user gave, or an index lists, is wanted whole. A line in robots.txt may just be stale."""
        task = self._task
        if why and task.role is not Role.ITEM:
            is_wanted = task.role not in (Role.LINK, Role.SITEMAP) or (
                is_certain and task.role is Role.SITEMAP
            )
            self._parsed.note = (Note.LOSS if is_wanted else Note.DOUBT).saying(why)

    def _feed(self, feed: "Feed", pager: Pager) -> None:
        """The entries of a feed that the user gave are wanted for themselves. Others are mere links."""
        role = self._task.role
        is_given = role in (*GIVEN_ROLES, Role.START_SITEMAP)
        if is_given or role not in LEAF_ROLES:
            for entry in feed.entries:
                trail = opt_outs.trail_with_terms(entry.url, entry.terms)
                self._linker.add(entry.url, Role.ITEM if is_given else Role.LINK, trail, entry.lastmod)
            self._note_loss(feed.loss, is_certain=True)
        if is_given:
            pager.read_feed(feed.next_url, [entry.url for entry in feed.entries])

    def _sitemap(self, entries: Iterable[Entry]) -> None:
        """A start's entries are wanted in any folder, even where an index lists a sitemap as a page."""
        task = self._task
        if task.role is Role.ITEM:
            return
        is_given = task.role in (*GIVEN_ROLES, Role.START_SITEMAP, Role.ENTRY)
        role, index_role = (Role.ENTRY, Role.START_SITEMAP) if is_given else (Role.LINK, Role.SITEMAP)
        below, site = Trail(indexes=task.trail.indexes + 1), urls.site(urls.host(task.url))
        for entry in entries:
            if not entry.is_sitemap:
                self._linker.add(entry.url, role, lastmod=entry.lastmod)
            elif urls.site(urls.host(entry.url)) == site or self._source_plan.scope.has_host(entry.url):
                self._linker.add(entry.url, index_role, below)
            else:
                self._parsed.outside += 1
                if not self._source_plan.scope.excludes(entry.url):
                    why = f'it lists a part on another host; add hosts = ["{urls.host(entry.url)}"]'
                    self._note_loss(why, is_certain=False)

    def _page(self, page: Page, headers: Headers, pager: HtmlPager) -> None:
        task, source = self._task, self._source
        if page.refresh:
            self.redirect(page.refresh, sets_cookie="Set-Cookie" in headers)
            return
        if is_not_found(page) and (task.trail.hops or not _ABOUT_404.search(task.url)):
            self._parsed.flaw = Code.SOFT_404.reason()
            return
        if task.role is Role.START and page.link_count < FEW_LINKS and is_outage_notice(page):
            self._parsed.flaw = Code.ODD_PAGE.reason(
                why=f"it tells of an outage ({quotable(page.title or '')})"
            )
            return
        self._parsed.gives_rows, self._parsed.title = True, page.title and page.title[:MAX_TITLE]
        if page.is_rendered:
            self._parsed.note = emptiness(self._source_plan, task, page, headers)
        elif is_shell(page) or (task.role is Role.START and is_hollow(page)):
            self._parsed.note = Note.SHELL.saying("it is an empty shell for a script")
        if task.role in LEAF_ROLES or (self._callback and not (source.follow or source.next)):
            return
        traps = TrapContext(task, page, self._now)
        chosen = [href for selector in source.follow_selectors for href in page.select_hrefs(selector)]
        next_url = pager.read(page, chosen, traps)
        if self._parsed.flaw:
            return
        if source.follow or self._callback:
            self._take(page, chosen, Role.CHOSEN, traps, next_url)
            return
        if not nofollow(headers, page.metas, self._plan.job.agent):
            self._take(page, page.hrefs(), Role.LINK, traps, next_url)
        if task.role is Role.START and urls.folder(task.url) == "/" and source.depth != 0:
            for sitemap in self._site.robots.sitemaps:
                if url := urls.resolve(sitemap, urls.origin(task.url)):
                    self._linker.add(url, Role.SITEMAP)

    def _take(
        self, page: Page, hrefs: list[str], role: Role, traps: TrapContext, next_url: str | None
    ) -> None:
        # Under a depth limit, a link that was too deep on one page may be near enough on another.
        remember = self._source.depth is None
        fresh, outside = self._seen.sift(self._task.source_id, page.base, hrefs)
        self._parsed.outside += outside
        for href, key in fresh:
            url = page.resolve(href)
            if url and url != next_url:
                trail = traps.trail_to(url)
                is_inside = self._linker.add(url, role, trail)
                # A link that was dropped, or that came by way of a trap, may fare better on another page.
                if (
                    remember
                    and key
                    and not self._parsed.flaw
                    and (trail is NO_TRAIL or not trap(url, 0, trail))
                ):
                    self._parsed.seen[key] = is_inside
