"""Take the links of stored pages: under a job's changed rules, or by a user's function.

The site sees nothing of it. Pages are read on a side thread with no lock held, and what was found is then
stored if neither the job nor the page has changed meanwhile.
"""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from itertools import islice
from typing import NamedTuple

from mannerly.crawler.callback import Chosen, LinksCallback
from mannerly.crawler.reader import Reader
from mannerly.crawler.seen import Seen
from mannerly.gate import discovered
from mannerly.gate.plan import Plan
from mannerly.gate.send import FetchResult, unreadable
from mannerly.gate.side_thread import SideThread
from mannerly.gate.turn import Gate
from mannerly.model import Headers
from mannerly.rules.site import Site
from mannerly.rules.tasks import ParseResult, Role, Task
from mannerly.store import Database, bodies, captures, jobs, rereads
from mannerly.store.rereads import Outdated
from mannerly.store.unit import transaction

BATCH = 100
LONGEST_BATCH = 0.25
"""Seconds. The links of the pages read so far are then queued."""
ENOUGH_LINKS = 20_000
"""Ends a batch early, for each of its pages may be a sitemap."""
MOST_WAITING = 1000
"""While so many new pages wait for the user's function, no more are fetched."""


class _Batch(NamedTuple):
    plan: Plan
    pages: list[Outdated]
    results: Future[list[ParseResult]]
    """For as many of the pages as there was time for, in order."""


class Rereader:
    def __init__(
        self, db: Database, gate: Gate, callback: LinksCallback | None, wake: Callable[[], None]
    ) -> None:
        """`wake` is called from the side thread."""
        self._db, self._gate, self._callback, self._wake = db, gate, callback, wake
        self._side = SideThread("links", db)
        self._batch: _Batch | None = None
        self._fresh: dict[int, Headers] = {}
        """New pages that the function has yet to see, with the headers that the store does not keep."""
        self._chosen: dict[int | None, list[Chosen]] = {}
        """What the function picked, by capture, until it is stored. Asked twice, it might pick nothing."""
        self._is_scanning = True
        self._bookmarks: dict[int, tuple[int, int]] = {}
        """By source: the last task read, and how many to ask for next."""

    @property
    def is_reading(self) -> bool:
        return self._batch is not None

    @property
    def is_behind(self) -> bool:
        return len(self._fresh) >= MOST_WAITING

    def note(self, settled: Iterable[FetchResult]) -> None:
        self._fresh |= {
            one.ticket.task.id: one.callback_headers for one in settled if one.callback_headers is not None
        }

    def has_work(self) -> bool:
        if not (self._batch or self._fresh):
            self._is_scanning = rereads.next_source(self._db, self._gate.plan.stored.id) is not None
        return bool(self._batch or self._fresh or self._is_scanning)

    def step(self) -> bool:
        """Store a batch that has been read, and begin another. Returns whether to come back at once."""
        if self._batch and self._batch.results.done():
            batch, self._batch = self._batch, None
            self._store(batch)
        if (
            self._batch
            or not (self._fresh or self._is_scanning)
            or (self._callback and self._callback.failure)
        ):
            return False
        if jobs.epoch(self._db) != self._gate.plan.epoch:
            self._gate.reload()
        if pages := self._next_fresh() if self._fresh else self._next_outdated():
            plan = self._gate.plan
            sites = [plan.site(self._db, page.origin_id, page.origin, page.policy_id) for page in pages]
            results = self._side.submit(partial(self._read_some, plan, pages, sites, self._db.now()))
            results.add_done_callback(lambda _: self._wake())
            self._batch = _Batch(plan, pages, results)
        return not pages

    def close(self) -> None:
        self._side.close()

    def _next_fresh(self) -> list[Outdated]:
        wanted = list(islice(self._fresh, BATCH))
        pages = [
            page for page in rereads.among(self._db, wanted) if page.task.source_id in self._gate.plan.sources
        ]
        for task_id in set(wanted) - {page.task.id for page in pages}:
            del self._fresh[task_id]
        return pages

    def _next_outdated(self) -> list[Outdated]:
        source_id = rereads.next_source(self._db, self._gate.plan.stored.id)
        if source_id not in self._gate.plan.sources:
            self._is_scanning = False
            return []
        after, most = self._bookmarks.pop(source_id, (0, BATCH))
        pages = rereads.outdated(self._db, source_id, after, most)
        if not (pages or after):  # only a look at all of them shows that none is left
            rereads.finish(self._db, source_id)
        return pages

    def _read_some(
        self, plan: Plan, pages: list[Outdated], sites: list[Site], now: float
    ) -> list[ParseResult]:
        results, links, deadline = [], 0, time.monotonic() + LONGEST_BATCH
        for page, site in zip(pages, sites, strict=True):
            parsed = self._read(Reader(plan, Seen(), page.task, site, page.named, now, self._callback), page)
            if self._callback and self._callback.failure:
                break
            results.append(parsed)
            links += len(parsed.links)
            changes_scope = parsed.redirect and page.task.role is Role.START
            if changes_scope or links >= ENOUGH_LINKS or time.monotonic() > deadline:
                break
        return results

    def _read(self, reader: Reader, page: Outdated) -> ParseResult:
        db, task = self._side.db, page.task
        if page.redirect:
            status = captures.last_status(db, task.id) if task.spec.content_type else None
            return reader.redirect(page.redirect, status or 303)
        stored = captures.stored(db, task.capture_id) if task.capture_id else None
        if not stored or (body := bodies.load(db, stored.digest)) is None:
            return ParseResult()
        try:
            parsed = reader.body(stored.headers, body)
            if self._callback and reader.awaits_callback:
                if task.capture_id not in self._chosen:
                    headers = self._fresh.get(task.id, stored.headers)
                    self._chosen[task.capture_id] = self._callback.choose(
                        task, stored.status, headers, body, stored.fetched_at
                    )
                reader.add_chosen(self._chosen[task.capture_id])
        except Exception as error:
            return unreadable(task, error)
        return parsed

    def _store(self, batch: _Batch) -> None:
        db, plan, lanes = self._db, batch.plan, self._gate.lanes
        read = list(zip(batch.pages, batch.results.result(), strict=False))
        found: list[tuple[Task, ParseResult]] = [(page.task, parsed) for page, parsed in read]
        if not found:
            return
        if missing := lanes.missing(discovered.links_of(found)):
            with db.transaction():
                lanes.make(db, missing)
        linked = {lanes.of(source_id, link.url) for source_id, link in discovered.links_of(found)}
        with transaction(db, plan.stored.id) as unit:
            unit.lock(linked | {task.lane_id for task, _ in found})
            if jobs.epoch(db) != plan.epoch:
                return
            present = {page.task.id: page[:2] for page in rereads.among(db, [task.id for task, _ in found])}
            found = [(page.task, parsed) for page, parsed in read if present.get(page.task.id) == page[:2]]
            rereads.record(unit, found, {source.id: source.revision for source in plan.sources.values()})
            discovered.follow(unit, plan, lanes, found, discovered.place(lanes, found))
        last = read[-1][0].task
        if last.id not in self._fresh:
            # After a short batch, only a listing's next page is left. To ask for more is to scan in vain.
            self._bookmarks[last.source_id] = last.id, len(batch.pages)
        for task, _ in found:
            self._fresh.pop(task.id, None)
            self._chosen.pop(task.capture_id, None)
