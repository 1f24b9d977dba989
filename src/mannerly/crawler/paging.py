"""Read a page or an API's response as one page of a listing."""

from mannerly.crawler.links import Linker
from mannerly.gate.plan import SourcePlan
from mannerly.model import Headers
from mannerly.parse import headers as header_lines
from mannerly.parse import urls
from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.media import Kind
from mannerly.rules import listing
from mannerly.rules.listing import ListingPage
from mannerly.rules.reasons import Code
from mannerly.rules.tasks import Ending, Role, Task
from mannerly.rules.traps import TrapContext


class Pager:
    """Gives the linker the listing's next page, or its result the ending."""

    def __init__(self, source: SourcePlan, task: Task, headers: Headers, body: bytes, linker: Linker) -> None:
        self._source, self._task, self._headers, self._body = source.source, task, headers, body
        self._linker, self._parsed = linker, linker.parsed
        self._each = self._source.extract.each if self._source.extract else None
        self._extractor = source.extractor if self._each else None

    def api(self, kind: Kind) -> None:
        how, link = self._source.paginate, self._next_in_headers()
        has_paths = how is not None and (how.by != "link" or how.total or how.has_more)
        if not self._body.strip():
            self._turn(ListingPage(link, [], self._body))
        elif kind is Kind.JSON or has_paths or (self._each or "").startswith("$"):
            self._json(JsonDocument(self._body, self._headers.get("Content-Type", "")), link)
        else:
            self.other()

    def html(self, page: Page, chosen: list[str], traps: TrapContext) -> str | None:
        """`chosen` are the hrefs that `follow` takes. Returns the next page's URL, which is dealt with."""
        task, source = self._task, self._source
        href = next(iter(page.select_hrefs(source.next)), None) if source.next else page.next_href()
        next_url = (href and page.resolve(href)) or (None if source.next else self._next_in_headers())
        is_start = task.role is Role.START
        if not (next_url or task.page or is_start):
            return None
        followed = [url for url in map(page.resolve, chosen) if url]
        items = [urls.identity(url) for url in followed if url != next_url]
        items += self._extractor.items(page) if self._extractor else []
        if items or task.trail.items or (source.follow and is_start and not followed):
            self._turn(ListingPage(next_url, items, self._body))
        elif task.page or not source.follow or next_url in followed:  # else a post that points to the next
            self._turn(ListingPage(next_url, None, self._body), traps)
        return next_url

    def other(self) -> None:
        self._turn(ListingPage(self._next_in_headers(), None, self._body))

    def _json(self, document: JsonDocument, link: str | None) -> None:
        items = self._extractor.items(document) if self._extractor else None
        if not (items or listing.evident_items(document.value)) and (
            complaint := listing.complaint(document.value)
        ):
            self._parsed.flaw, self._parsed.gives_rows = Code.API_ERROR.reason(error=complaint), False
        elif self._each and not items and listing.is_overlooked(document, self._each):
            self._parsed.ending = Ending.UNMATCHED
        else:
            how = self._source.paginate
            self._turn(listing.api_page(self._task.url, document, self._body, items, link, how))

    def _turn(self, listing_page: ListingPage, traps: TrapContext | None = None) -> None:
        task, parsed, source = self._task, self._parsed, self._source
        if not (
            listing_page.next_url or listing_page.has_more or task.page or listing_page.items is not None
        ):
            return
        step = listing.turn_page(task, listing_page, listing.page_limit(source))
        parsed.ending, parsed.shortfall, parsed.gives_rows = step.ending, step.shortfall, not step.is_repeat
        if step.ending:
            return
        trail = step.trail
        if traps:  # with no items to go by, this may be a calendar
            way = traps.trail_to(step.url)
            trail = trail._replace(look=way.look, blanks=way.blanks)
        if source.kind == "api" or source.follow or source.next or listing_page.items:
            self._linker.lead_to(step.url, Role.CHOSEN, step.page, trail)
        else:  # rel=next is also how manuals link their chapters, so it is a link like any other
            self._linker.lead_to(step.url, Role.LINK, step.page, trail, deeper=source.depth is not None)

    def _next_in_headers(self) -> str | None:
        links = header_lines.links(self._headers, self._task.url)
        return next((link.url for link in links if "next" in link.rels), None)
