"""What all listings share: from what one page says to its next page, or its ending."""

from mannerly.crawler.links import Linker
from mannerly.gate.plan import SourcePlan
from mannerly.model import Headers, RequestSpec
from mannerly.parse import headers as header_lines
from mannerly.rules import listing
from mannerly.rules.listing import ListingPage, Step
from mannerly.rules.positions import Position
from mannerly.rules.reasons import Code, Note
from mannerly.rules.tasks import Ending, Role, Task
from mannerly.rules.traps import TrapContext


class Pager:
    """Gives the linker the listing's next page, or its result the ending."""

    def __init__(self, source: SourcePlan, task: Task, headers: Headers, body: bytes, linker: Linker) -> None:
        self._plan, self._source, self._task = source, source.source, task
        self._headers, self._body = headers, body
        self._linker, self._parsed = linker, linker.parsed
        self._each = self._source.extract.each if self._source.extract else None
        self._extractor = source.extractor if self._each else None

    def read_feed(self, next_url: str | None, entries: list[str]) -> None:
        if next_url or self._task.page:
            self._turn_page(ListingPage(next_url, entries, self._body), role=Role.START_SITEMAP)

    def read_file(self) -> None:
        """A body whose items cannot be told. Only its Link header can lead on."""
        if not self._task.trail.shape:
            self._turn_page(ListingPage(self._next_in_headers(), None, self._body))
        elif self._body.strip():
            self._reject_page("it is not HTML")
        else:
            self._turn_page(ListingPage(None, [], self._body))

    def _note_more(self, found: ListingPage, sign: str) -> None:
        found.has_more, self._parsed.note = True, Note.MORE.saying(sign)

    def _reject_page(self, why: str) -> None:
        self._parsed.flaw, self._parsed.gives_rows = Code.ODD_PAGE.reason(why=why), False

    def _turn_page(
        self, found: ListingPage, traps: TrapContext | None = None, role: Role | None = None
    ) -> None:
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
