"""Read a page, a feed or an API's response as one page of a listing."""

from contextlib import suppress

from mannerly.crawler.links import Linker
from mannerly.gate.plan import SourcePlan
from mannerly.job.template import toml_value
from mannerly.model import Headers, RequestSpec
from mannerly.parse import headers as header_lines
from mannerly.parse import pagers, urls
from mannerly.parse.fields import Extractor
from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.media import Kind
from mannerly.rules import api_listing, followed, listing
from mannerly.rules.listing import ListingPage, Step
from mannerly.rules.positions import Position
from mannerly.rules.reasons import Code, Note
from mannerly.rules.tasks import Ending, Role, Task
from mannerly.rules.traps import TrapContext
from mannerly.text import quotable


class Pager:
    """Gives the linker the listing's next page, or its result the ending."""

    def __init__(self, source: SourcePlan, task: Task, headers: Headers, body: bytes, linker: Linker) -> None:
        self._plan, self._source, self._task = source, source.source, task
        self._headers, self._body = headers, body
        self._linker, self._parsed = linker, linker.parsed
        self._each = self._source.extract.each if self._source.extract else None
        self._extractor = source.extractor if self._each else None
        self._how, self._followed = self._source.paginate, self._source.follow_items
        self._is_detail = bool(self._followed and task.depth)
        if self._is_detail:  # `paginate` and `follow` describe the listing
            self._how, self._followed = None, []
        elif self._followed:
            self._each = self._followed[0].each
            self._extractor = Extractor((), self._each)

    def api(self, kind: Kind) -> None:
        how = self._how
        has_paths = how is not None and (how.by != "link" or how.total or how.has_more)
        fields = self._source.extract.fields.values() if self._source.extract else ()
        reads_markup = any(one.css or one.xpath or one.jsonld for one in fields)
        has_json_fields = any(one.path for one in fields) and not reads_markup
        wants_json = has_json_fields or (
            not self._is_detail and (has_paths or (self._each or "").startswith("$"))
        )
        if kind is Kind.HTML and wants_json and (self._is_detail or self._task.gives_rows):
            self._refuse("it is HTML in place of JSON")
            return
        if self._is_detail and kind is not Kind.JSON:  # such as an item's picture
            return
        if not self._body.strip():
            self._turn(ListingPage(self._next_in_headers(), [], self._body))
        elif kind is Kind.JSON or has_paths or (self._each or "").startswith("$"):
            self._json(JsonDocument(self._body, self._headers.get("Content-Type", "")))
        else:
            self.other()

    def html(self, page: Page, chosen: list[str], traps: TrapContext) -> str | None:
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
        if self._is_odd(page):
            self._refuse(f"it has no items and another shape ({quotable(page.title or 'no title')})")
        elif not (next_url or task.page or is_start):
            return None
        elif task.trail.items or (source.follow and is_start and not followed):
            self._turn(ListingPage(next_url, items, self._body))
        elif task.page or not source.follow or next_url in followed:  # else a post that points to the next
            self._turn(ListingPage(next_url, None, self._body), traps)
        return next_url

    def feed(self, next_url: str | None, entries: list[str]) -> None:
        if next_url or self._task.page:
            self._turn(ListingPage(next_url, entries, self._body), role=Role.START_SITEMAP)

    def json_page(self) -> None:
        """JSON in a source that does not call itself an API, as no job that is made from flags does."""
        task, content_type = self._task, self._headers.get("Content-Type", "")
        is_start = task.role is Role.START and not task.page
        if (self._each or "").startswith("$") and (is_start or task.page):
            self._json(JsonDocument(self._body, content_type))
            return
        self.other()
        if is_start and not (self._parsed.onward or self._source.takes_one_page):
            with suppress(ValueError):  # it is kept as a file, whatever it holds
                value = JsonDocument(self._body, content_type).value
                if pagers.find_next_url(value, task.url) or pagers.api_signs_of_more(
                    value, task.url, self._headers
                ):
                    why = "it is the first page of an API, for which `mannerly init` writes a job"
                    self._parsed.note = Note.DOUBT.saying(why)

    def other(self) -> None:
        if not self._task.trail.shape:
            self._turn(ListingPage(self._next_in_headers(), None, self._body))
        elif self._body.strip():
            self._refuse("it is not HTML")
        else:
            self._turn(ListingPage(None, [], self._body))

    def _stated_next(self, page: Page) -> str | None:
        if self._source.next and not self._source.takes_one_page:
            return pagers.choose_next(page, self._source.next, self._task.trail.head or None)
        href = page.next_href()
        return (href and page.resolve(href)) or self._next_in_headers()

    def _with_items(self, page: Page, found: ListingPage, chosen: list[str]) -> str | None:
        task, source = self._task, self._source
        if not (found.next_url or source.takes_one_page):
            self._seek_pager(page, found, chosen)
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
            self._turn(found)
        return found.next_url

    def _seek_pager(self, page: Page, found: ListingPage, chosen: list[str]) -> None:
        before = self._task.trail
        link = pagers.find_next_link(page, chosen)
        pin = f"next = {toml_value(link.selector)}" if link and link.selector else "`next`"
        if self._source.next:
            if link and link.url != before.head:
                self._promise(found, f"`next` misses the link {quotable(link.label)!r}; set {pin}")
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
        if not found.has_more and (signs := pagers.signs_of_more(page, seen)):
            what = "has the button" if signs[0].kind == "button" else "says"
            self._promise(found, f"it {what} {quotable(signs[0].text)!r}; set `next`")

    def _is_odd(self, page: Page) -> bool:
        shape = self._task.trail.shape or self._task.shape
        return bool(shape and self._body.strip() and not pagers.are_alike(shape, pagers.shape_of(page)))

    def _json(self, document: JsonDocument) -> None:
        task, how = self._task, self._how
        items = self._extractor.items(document) if self._extractor else None
        if not (items or api_listing.evident_items(document.value)) and (
            complaint := api_listing.complaint(document.value, items_are_due=bool(task.trail.items))
        ):
            self._parsed.flaw, self._parsed.gives_rows = Code.API_ERROR.reason(error=complaint), False
            return
        if self._is_detail and not self._each:
            return
        if self._each and not items and api_listing.is_overlooked(document, self._each):
            self._parsed.ending = Ending.UNMATCHED
            return
        link = self._next_in_headers()
        if not (link or how or self._source.takes_one_page) and (
            named := pagers.find_next_url(document.value, task.url)
        ):
            link, pin = named.url, {"by": "next", "path": named.path}
            self._parsed.note = None if task.page else Note.PAGER.saying(f"paginate = {toml_value(pin)}")
        found = api_listing.api_page(task, document, self._headers, self._body, items, link, how)
        if not (found.next_url or self._source.takes_one_page) and found.has_more is None:
            self._note_api_signs(document, found)
        self._turn(found)
        if self._followed and self._parsed.gives_rows:
            self._take_details(document)
        if task.spec.content_type and (errors := api_listing.partial_errors(document.value)):
            self._parsed.note = Note.PARTIAL.saying(errors)
        if how and how.param and task.page == 2 and self._parsed.ending is Ending.REPEAT:
            self._note_ignored(document, how.param, found)

    def _note_ignored(self, document: JsonDocument, param: str, found: ListingPage) -> None:
        """The second page is the first again. That is the end only if the API tells of no more."""
        trail = self._task.trail
        signs = pagers.api_signs_of_more(document.value, trail.head, self._headers, trail.items or None)
        if found.has_more or any(sign.kind in ("flag", "pages") for sign in signs):
            self._parsed.ending = Ending.STRANDED
            why = f"the API ignores {param!r}; look up its name for it, and set `param` in `paginate`"
            self._parsed.note = Note.MORE.saying(why)

    def _take_details(self, document: JsonDocument) -> None:
        for number, item in enumerate(followed.in_answer(document, self._task.url, self._followed), 1):
            for url in item.urls:
                is_inside = self._linker.add(url, Role.CHOSEN)
                if not (is_inside or self._plan.scope.has_host(url) or self._plan.scope.excludes(url)):
                    advice = f'add hosts = ["{urls.host(url)}"]'
                    self._parsed.note = Note.PARTIAL.saying(f"item {number} is on another host; {advice}")
            if item.lack:
                self._parsed.note = Note.PARTIAL.saying(f"item {number} {item.lack} for `follow`")

    def _note_api_signs(self, document: JsonDocument, found: ListingPage) -> None:
        task, count = self._task, len(found.items or ())
        is_all = found.items is not None and count == len(
            api_listing.evident_items(document.value) or found.items
        )
        is_countable = is_all and not pagers.starts_midway(task.trail.head_of(task.url))
        seen = task.trail.items + count if is_countable else None
        for sign in pagers.api_signs_of_more(document.value, task.url, self._headers, seen):
            is_told_apart = sign.kind == "total" and (found.total or (task.page and seen is None))
            if not is_told_apart and (sign.kind != "cursor" or not task.page):
                kind = "" if self._source.kind == "api" else 'kind = "api" and '
                keys = f"{kind}paginate = {toml_value(sign.paginate)}"
                self._promise(found, f"{sign.where} tells of more; try {keys}")
                return

    def _promise(self, found: ListingPage, sign: str) -> None:
        found.has_more, self._parsed.note = True, Note.MORE.saying(sign)

    def _refuse(self, why: str) -> None:
        self._parsed.flaw, self._parsed.gives_rows = Code.ODD_PAGE.reason(why=why), False

    def _turn(self, found: ListingPage, traps: TrapContext | None = None, role: Role | None = None) -> None:
        task, parsed, source = self._task, self._parsed, self._source
        if not (found.next_url or found.has_more or task.page or found.items is not None):
            return
        step = listing.turn_page(task, found, listing.page_limit(source))
        if source.takes_one_page and (step.ending is not Ending.EMPTY):
            step = Step(Ending.ONE_PAGE)
        parsed.ending, parsed.shortfall = step.ending, step.shortfall
        parsed.gives_rows = parsed.gives_rows and not step.is_repeat
        if step.ending:
            parsed.note = None if step.is_repeat else parsed.note
            return
        trail = step.trail
        if traps:  # with no items to go by, this may be a calendar
            way = traps.trail_to(step.url)
            trail = trail._replace(look=way.look, blanks=way.blanks)
        if role or source.kind == "api" or source.follow or source.next or found.items:
            self._linker.lead_to(
                step.url, role or Role.CHOSEN, step.page, trail, spec=self._spec(found, step)
            )
        else:  # rel=next is also how manuals link their chapters, so it is a link like any other
            self._linker.lead_to(step.url, Role.LINK, step.page, trail, deeper=source.depth is not None)

    def _spec(self, found: ListingPage, step: Step) -> RequestSpec:
        """How the next page is asked for. It keeps this one's context."""
        task = self._task
        if self._source.kind != "api":  # as a browser takes a link
            return RequestSpec(context=task.spec.context)
        spec = found.next_spec or Position(task.url, task.spec).led_to(step.url).spec
        is_scroll = found.is_by_token and task.page and found.leads_back_to(task)  # one token for every batch
        return spec._replace(variant=f"page {step.page}" if is_scroll else "")

    def _next_in_headers(self) -> str | None:
        links = header_lines.links(self._headers, self._task.url)
        return next((link.url for link in links if "next" in link.rels), None)
