"""Try a source on its first pages, with the reader and the rows of a real crawl. No page is stored."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from mannerly.crawler.archives.intake import entry_of, unless_taken_down
from mannerly.crawler.archives.places import READ_ERRORS, Places, in_words
from mannerly.crawler.reader import Reader
from mannerly.crawler.seen import Seen
from mannerly.errors import NotFetched
from mannerly.export.rows import SourceRows
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.gate.settings import Settings
from mannerly.model import Response, TaskState
from mannerly.parse import media
from mannerly.parse.document import Document
from mannerly.parse.warc import Record, read_warc
from mannerly.preflight.findings import Lead, Trial
from mannerly.preflight.inspector import MAX_WAIT, TIME_LIMIT, Inspector
from mannerly.rules.tasks import Ending, Link, ListingPlace, ParseResult, Role, Task
from mannerly.rules.verdict import Result, judge
from mannerly.store import Database, open_store, takedowns
from mannerly.store.bodies import Body, headers_to_json
from mannerly.store.pages import StoredPage
from mannerly.text import counted

MOST_PAGES = 5
MOST_REQUESTS = 10
MOST_RECORDS = 10_000


class TrialRun:
    def __init__(self, inspector: Inspector, plan: Plan, source: SourcePlan) -> None:
        self._inspector, self._plan, self._source = inspector, plan, source
        self._rows, self._trial = SourceRows(source.source), Trial()
        self._pages = 0

    def of_site(self, starts: Sequence[Link]) -> Trial:
        pending, known = list(starts), {link.key for link in starts}
        tried: list[Link] = []
        while (
            pending and self._pages < MOST_PAGES and sum(not one.trail.hops for one in tried) < MOST_REQUESTS
        ):
            tried.append(link := min(pending, key=lambda link: self._order(link, tried)))
            pending.remove(link)
            for found in self._fetch(link):
                if found.trail.cookie or found.key not in known:
                    known.add(found.key)
                    pending.append(found)
        return self._finished()

    def of_archive(self) -> Trial:
        """Its first file stands for all."""
        source, job, deadline = self._source.source, self._plan.job, time.monotonic() + TIME_LIMIT
        place, settings = source.start[0], Settings(max_wait=MAX_WAIT)
        try:
            with Places(job, self._inspector.place, settings, lambda: time.monotonic() > deadline) as places:
                place = places.files(source.name, place)[0]
                with places.open(source.name, place) as opened, open_store(self._inspector.place) as db:
                    self._read(read_warc(opened.stream, max_size=job.max_size), db)
        except READ_ERRORS as error:
            if time.monotonic() <= deadline:
                self._trial.problems.append(f"{place}: {in_words(error)}.")
        return self._finished()

    def _read(self, records: Iterator[Record], db: Database) -> None:
        in_force = takedowns.in_force(db)
        for record in islice(records, MOST_RECORDS):
            entry = entry_of(record, self._source, self._plan.job)
            entry = entry and unless_taken_down(db, in_force, entry)
            if entry and entry.capture and self._rows.wants(entry.url):
                response = Response(record.status, record.headers, record.body)
                self._take(entry.url, response, entry.parsed, entry.date)
            if self._pages >= MOST_PAGES:
                return

    def _order(self, link: Link, tried: list[Link]) -> tuple[bool, ...]:
        """A redirect's target, then one next page, then the pages that give rows."""
        is_second_page = link.page == 2 and not any(one.page for one in tried)
        return not link.trail.hops, not is_second_page, not self._rows.wants(link.url), link.page > 0

    def _fetch(self, link: Link) -> list[Link]:
        """The links that a crawl would ask for next."""
        inspector, url, now = self._inspector, link.url, time.time()
        if link.state is not TaskState.QUEUED:
            return self._missed(link, str(link.reason or ""))
        try:
            response, site = inspector.hop(url, spec=link.spec), inspector.robots(url)
        except NotFetched as error:
            return self._missed(link, error.reason)
        verdict = judge(response, url, now)
        task = Task(0, self._source.id, 0, url, link.role, link.depth, link.page, link.trail, spec=link.spec)
        reader = Reader(self._plan, Seen(), task, site, inspector.is_named(url), now)
        if verdict.location:
            parsed = reader.redirect(
                verdict.location, response.status or 303, sets_cookie="Set-Cookie" in response.headers
            )
        elif verdict.result is Result.DONE:
            parsed = reader.body(response.headers, response.body)
        else:
            return self._missed(link, verdict.reason)
        if parsed.redirect:
            self._trial.pages.append(Lead(url, f"redirects to {parsed.redirect}"))
            self._move_start(task, parsed.onward)
        else:
            self._take(url, response, parsed, now, link.depth)
        self._note_listing(task, response, parsed)
        if link.role is Role.START and not link.page and parsed.ending is Ending.EMPTY:
            self._trial.problems.append(
                f"`{'follow' if self._source.source.follow else 'each'}` matched nothing."
            )
        return [
            *filter(None, [parsed.onward]),
            *(one for one in parsed.links if one.state is TaskState.QUEUED),
        ]

    def _note_listing(self, task: Task, response: Response, parsed: ParseResult) -> None:
        listings, onward, head = self._rows.listings, parsed.onward, task.trail.head_of(task.url)
        if listings and parsed.redirect:
            listings.redirect(task.url, parsed.redirect)
        elif listings:
            if onward:
                listings.expect(ListingPlace(0, onward.url, head, onward.page))
            content = Document(task.url, response.headers, response.body).content
            listings.read(ListingPlace(0, task.url, head, max(task.page, 1)), content)

    def _move_start(self, task: Task, target: Link | None) -> None:
        if task.role is Role.START and target and target.state is TaskState.QUEUED:
            self._source.move_starts(dict.fromkeys(self._source.moved_starts(task, target.url), target.url))

    def _missed(self, link: Link, reason: str | None) -> list[Link]:
        self._trial.pages.append(Lead(link.url, reason or link.state))
        if link.role is Role.START and not link.page:
            self._trial.problems.append(f"A start URL gave nothing: {reason}.")
        return []

    def _take(self, url: str, response: Response, parsed: ParseResult, date: float, depth: int = 0) -> None:
        body, content_type = Body.of(response.body), response.headers.get("Content-Type", "")
        facts = url, response.status or 0, date, media.media_type(content_type), parsed.title, body.digest
        page = StoredPage(0, *facts, None, headers_to_json(response.headers), body.packed, depth=depth)
        rows = list(self._rows.of(page)) if parsed.gives_rows else []
        self._trial.rows += rows
        self._trial.pages.append(Lead(url, str(parsed.flaw or _what_it_gave(len(rows), parsed))))
        self._pages += 1

    def _finished(self) -> Trial:
        tally, extractor, problems = self._rows.tally, self._rows.extractor, self._trial.problems
        if not tally.pages and not problems:
            problems.append("None of these pages gives rows. Check `match`, unless it means deeper pages.")
        for name in tally.faulty(extractor.names if extractor and tally.rows else ()):
            if name in tally.problems:
                url, problem = tally.examples[name][0]
                problems.append(f"The field {name!r} has no usable value at {url}: {problem}.")
            else:
                problems.append(f"The field {name!r} matched on none of these pages.")
        return self._trial


def _what_it_gave(rows: int, parsed: ParseResult) -> str:
    wanted = sum(link.state is TaskState.QUEUED for link in parsed.links)
    parts = [
        rows and counted(rows, "row"),
        wanted and f"{counted(wanted, 'link')} to follow",
        len(parsed.links) > wanted and f"{len(parsed.links) - wanted:,} denied or skipped",
        parsed.onward and "a next page",
        parsed.ending and f"the listing ends: {parsed.ending}",
    ]
    return ", ".join(str(part) for part in parts if part) or "no row and no link"
