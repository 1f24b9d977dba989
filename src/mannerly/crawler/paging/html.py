"""An HTML page as one page of a listing: its items, its pager, and its signs of more."""

from mannerly.crawler.paging.pager import Pager
from mannerly.job.template import toml_value
from mannerly.parse import pagers, rendered, urls
from mannerly.parse.html import Page
from mannerly.rules.listing import ListingPage
from mannerly.rules.reasons import Note
from mannerly.rules.tasks import Role
from mannerly.rules.traps import TrapContext
from mannerly.text import quotable


class HtmlPager(Pager):
    def read(self, page: Page, chosen: list[str], traps: TrapContext) -> str | None:
        """`chosen` are the hrefs that `follow` takes. Returns the next page's URL, which is dealt with."""
        task, source = self._task, self._source
        next_url, is_start = self._stated_next(page), task.role is Role.START
        may_list = task.page or is_start or self._each or (source.follow and not self._plan.is_item(task.url))
        if not (next_url or may_list):
            return None
        followed = [url for url in map(page.resolve, chosen) if url]
        items = [urls.identity(url) for url in followed if url != next_url]
        items += self._extractor.items(page) if self._extractor else []
        if items:
            return self._with_items(page, ListingPage(next_url, items, self._body), chosen)
        if self._has_other_shape(page):
            self._reject_page(f"it has no items and another shape ({quotable(page.title or 'no title')})")
        elif not (next_url or task.page or is_start):
            return None
        elif task.trail.items or (source.follow and is_start and not followed):
            self._turn_page(ListingPage(next_url, items, self._body))
        elif task.page or not source.follow or next_url in followed:  # else a post that points to the next
            self._turn_page(ListingPage(next_url, None, self._body), traps)
        return next_url

    def _stated_next(self, page: Page) -> str | None:
        if self._source.next and not self._source.takes_one_page:
            return pagers.choose_next(page, self._source.next, self._task.trail.head or None)
        href = page.next_href()
        return (href and page.resolve(href)) or self._next_in_headers()

    def _with_items(self, page: Page, found: ListingPage, chosen: list[str]) -> str | None:
        task, source = self._task, self._source
        if not (found.next_url or source.takes_one_page):
            self._find_pager(page, found, chosen)
        # Otherwise it may be an item's page, on which `follow` matches too.
        is_listing = (
            found.next_url or task.page or task.role is Role.START or self._each or self._plan.has_match
        )
        if not is_listing:
            return None
        found.shape = pagers.shape_of(page)
        self._parsed.items = f"{found.digest} {found.shape}"
        if not (found.next_url or source.takes_one_page):
            self._note_signs(page, found)
        if found.next_url or found.has_more or task.page or task.role is Role.START:
            self._turn_page(found)
        return found.next_url

    def _find_pager(self, page: Page, found: ListingPage, chosen: list[str]) -> None:
        before = self._task.trail
        link = pagers.find_next_link(page, chosen)
        pin = f"next = {toml_value(link.selector)}" if link and link.selector else "`next`"
        if self._source.next:
            if link and link.url != before.head:
                self._note_more(found, f"`next` misses the link {quotable(link.label)!r}; set {pin}")
        elif link:
            found.next_url, found.pager = link.url, link.selector or before.pager
            if not self._task.page:
                self._parsed.note = Note.PAGER.saying(pin if link.selector else "a row of page numbers")
        elif before.pager:
            found.next_url, found.pager = pagers.choose_next(page, before.pager, before.head), before.pager

    def _note_signs(self, page: Page, found: ListingPage) -> None:
        head = self._task.trail.head_of(self._task.url)
        is_from_start = head in self._plan.starts and not pagers.starts_midway(head)
        seen = self._task.trail.items + len(found.items or ()) if is_from_start else None
        how = self._source.render if page.is_rendered else None
        signs = [] if found.has_more else pagers.signs_of_more(page, seen)
        if how and rendered.CLICKED in self._headers and rendered.LACK not in self._headers:
            signs = [sign for sign in signs if sign.kind != "button"]  # it stays when no more comes
        if signs:
            what = "has the button" if signs[0].kind == "button" else "says"
            key = "`render.click` or `next`" if how else "`next`"
            self._note_more(found, f"it {what} {quotable(signs[0].text)!r}; set {key}")
        elif how and rendered.MORE in self._headers:
            self._note_more(found, "scrolling brings more; set `render = { scroll = true }`")

    def _has_other_shape(self, page: Page) -> bool:
        shape = self._task.trail.shape or self._task.shape
        return bool(shape and self._body.strip() and not pagers.are_alike(shape, pagers.shape_of(page)))
