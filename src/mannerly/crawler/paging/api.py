"""An API's response as one page of a listing, or as the details of one of its items."""

from contextlib import suppress

from mannerly.crawler.links import Linker
from mannerly.crawler.paging.pager import Pager
from mannerly.gate.plan import SourcePlan
from mannerly.job.template import toml_value
from mannerly.model import Headers
from mannerly.parse import pagers, urls
from mannerly.parse.fields import Extractor
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.media import Kind
from mannerly.rules import api_listing, followed
from mannerly.rules.listing import ListingPage
from mannerly.rules.reasons import Code, Note
from mannerly.rules.tasks import Ending, Role, Task


class ApiPager(Pager):
    def __init__(self, source: SourcePlan, task: Task, headers: Headers, body: bytes, linker: Linker) -> None:
        super().__init__(source, task, headers, body, linker)
        self._paginate, self._followed = self._source.paginate, self._source.follow_items
        self._is_detail = bool(self._followed and task.depth)
        if self._is_detail:  # `paginate` and `follow` describe the listing
            self._paginate, self._followed = None, []
        elif self._followed:
            self._each = self._followed[0].each
            self._extractor = Extractor((), self._each)

    def read(self, kind: Kind) -> None:
        how = self._paginate
        has_paths = how is not None and (how.by != "link" or how.total or how.has_more)
        fields = self._source.extract.fields.values() if self._source.extract else ()
        reads_markup = any(one.css or one.xpath or one.jsonld for one in fields)
        has_json_fields = any(one.path for one in fields) and not reads_markup
        wants_json = has_json_fields or (
            not self._is_detail and (has_paths or (self._each or "").startswith("$"))
        )
        if kind is Kind.HTML and wants_json and (self._is_detail or self._task.gives_rows):
            self._reject_page("it is HTML in place of JSON")
            return
        if self._is_detail and kind is not Kind.JSON:  # such as an item's picture
            return
        if not self._body.strip():
            self._turn_page(ListingPage(self._next_in_headers(), [], self._body))
        elif kind is Kind.JSON or has_paths or (self._each or "").startswith("$"):
            self._json(JsonDocument(self._body, self._headers.get("Content-Type", "")))
        else:
            self.read_file()

    def read_undeclared(self) -> None:
        """JSON in a source without `kind = "api"`, such as any that is made from flags."""
        task, content_type = self._task, self._headers.get("Content-Type", "")
        is_start = task.role is Role.START and not task.page
        if (self._each or "").startswith("$") and (is_start or task.page):
            self._json(JsonDocument(self._body, content_type))
            return
        self.read_file()
        if is_start and not (self._parsed.onward or self._source.takes_one_page):
            with suppress(ValueError):  # it is kept as a file, whatever it holds
                value = JsonDocument(self._body, content_type).value
                if pagers.find_next_url(value, task.url) or pagers.api_signs_of_more(
                    value, task.url, self._headers
                ):
                    why = "it is the first page of an API, for which `mannerly init` writes a job"
                    self._parsed.note = Note.DOUBT.saying(why)

    def _json(self, document: JsonDocument) -> None:
        task, how = self._task, self._paginate
        items = self._items(document)
        if not (items or api_listing.evident_items(document.value)) and (
            complaint := api_listing.complaint(document.value, items_are_due=bool(task.trail.items))
        ):
            self._parsed.flaw, self._parsed.gives_rows = Code.API_ERROR.reason(error=complaint), False
            return
        if self._is_detail and not self._each:
            return
        if self._each and not items and api_listing.misses_the_items(document, self._each):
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
            self._note_signs(document, found)
        self._turn_page(found)
        if self._followed and self._parsed.gives_rows:
            self._take_details(document)
        if task.spec.content_type and (errors := api_listing.partial_errors(document.value)):
            self._parsed.note = Note.PARTIAL.saying(errors)
        if how and how.param and task.page == 2 and self._parsed.ending is Ending.REPEAT:
            self._note_ignored(document, how.param, found)

    def _items(self, document: JsonDocument) -> list[str] | None:
        if not (self._each and self._extractor):
            return None
        return api_listing.paged_items(document, self._each, self._paginate) or self._extractor.items(
            document
        )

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

    def _note_signs(self, document: JsonDocument, found: ListingPage) -> None:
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
                self._note_more(found, f"{sign.where} tells of more; try {keys}")
                return
