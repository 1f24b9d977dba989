"""Take the links of stored pages again, under a job's changed rules. The site sees nothing of it."""

from collections.abc import Iterator

from mannerly.crawler.links import LinksCallback, Seen
from mannerly.crawler.reader import Reader
from mannerly.gate import discovered
from mannerly.gate.send import unreadable
from mannerly.gate.turn import Gate
from mannerly.rules.tasks import ParseResult, Role, Task
from mannerly.store import Database, captures, jobs, rereads
from mannerly.store.rereads import Outdated
from mannerly.store.unit import UnitOfWork

BATCH = 100
ENOUGH_LINKS = 20_000
"""Ends a batch early, for each of its pages may be a sitemap."""


class Rereader:
    def __init__(self, db: Database, gate: Gate, callback: LinksCallback | None) -> None:
        self._db, self._gate, self._callback = db, gate, callback
        self._bookmarks: dict[int, tuple[int, int]] = {}
        """By source: the last task read, and how many to ask for next."""

    def has_work(self) -> bool:
        return rereads.next_source(self._db, self._gate.plan.stored.id) is not None

    def read_some(self) -> bool:
        """Returns whether there may be more."""
        if not self.has_work():
            return False
        db, gate = self._db, self._gate
        with db.transaction(exclusive=True) as now:
            if jobs.epoch(db) != gate.plan.epoch:
                gate.reload()
            if (source_id := rereads.next_source(db, gate.plan.stored.id)) is None:
                return False
            after, most = self._bookmarks.pop(source_id, (0, BATCH))
            if batch := rereads.outdated(db, source_id, after, most):
                found = list(self._read_enough(batch, now))
                self._store(UnitOfWork(db, gate.plan.stored.id, now), found)
                # After a short batch, only a listing's next page is left. To ask for more is to scan in vain.
                self._bookmarks[source_id] = found[-1][0].id, len(batch)
            elif not after:  # only a look at all of them shows that none is left
                rereads.finish(db, source_id)
        return True

    def _read_enough(self, batch: list[Outdated], now: float) -> Iterator[tuple[Task, ParseResult]]:
        links = 0
        for page in batch:
            parsed = self._read(page, now)
            yield page.task, parsed
            links += len(parsed.links)
            if links >= ENOUGH_LINKS or (parsed.redirect and page.task.role is Role.START):
                return  # a start that moves changes the scope for the rest

    def _store(self, unit: UnitOfWork, found: list[tuple[Task, ParseResult]]) -> None:
        plan, lanes = self._gate.plan, self._gate.lanes
        if missing := lanes.missing(discovered.links_of(found)):
            lanes.make(self._db, missing)
        linked = {lanes.of(source_id, link.url) for source_id, link in discovered.links_of(found)}
        unit.lock(linked | {task.lane_id for task, _ in found})
        rereads.record(unit, found, plan.sources[found[0][0].source_id].revision)
        discovered.follow(unit, plan, lanes, found, discovered.place(lanes, found))
        unit.close()

    def _read(self, page: Outdated, now: float) -> ParseResult:
        plan = self._gate.plan
        site = plan.site(self._db, page.origin_id, page.origin, page.policy_id)
        reader = Reader(plan, Seen(), page.task, site, page.named, now, self._callback)
        if page.redirect:
            return reader.redirect(page.redirect)
        stored = captures.stored(self._db, page.task.capture_id) if page.task.capture_id else None
        if not stored:
            return ParseResult()
        try:
            parsed = reader.body(stored.headers, stored.body)
            reader.choose(stored.status, stored.headers, stored.body, stored.fetched_at)
        except Exception as error:
            return unreadable(page.task, error)
        return parsed
