"""Put records into the store. A batch and its file's bookmark commit together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mannerly.crawler.archives.records import Entry, rank
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import TaskState
from mannerly.parse import urls
from mannerly.rules.takedowns import Takedowns
from mannerly.rules.tasks import Finds, Link, Role
from mannerly.store import Database, archives, captures, frontier, jobs, queues, takedowns
from mannerly.store.archives import Archive, Standing
from mannerly.store.captures import Conclusion
from mannerly.store.lanes import Lanes
from mannerly.store.ledger import Ledger

HOST_IS_FULL = "its host has `max_pages_per_host` pages"


class Read(NamedTuple):
    entry: Entry | None
    """None if the record is out of scope."""
    resume_at: int


def unless_taken_down(db: Database, in_force: Takedowns, entry: Entry) -> Entry:
    takedown = takedowns.barring(db, in_force, entry.url, entry.capture)
    return _without_page(entry, TaskState.REMOVED, str(takedown)) if takedown else entry


class Intake:
    def __init__(self, db: Database, plan: Plan, source: SourcePlan) -> None:
        self._db, self._plan, self._source = db, plan, source
        self._lanes = Lanes(plan.stored.id)
        self.is_full = _Room(Ledger(db, plan.stored.id, 0.0), source).is_full
        """Whether the source has its `max_pages`."""

    def take(self, archive: Archive, batch: Sequence[Read]) -> bool:
        """Store as much as there is room for, move the bookmark past it, and say whether that was all."""
        db = self._db
        with db.transaction(exclusive=True) as now:
            if jobs.epoch(db) != self._plan.epoch:  # a takedown holds from the very next batch
                self._plan = Plan(db, self._plan.stored.id)
            ledger = Ledger(db, self._plan.stored.id, now)
            known = archives.standings(db, self._source.id, {entry.key for entry, _ in batch if entry})
            room, winners, taken = _Room(ledger, self._source), dict[bytes, Entry](), 0
            for entry, resume_at in batch:
                if room.is_full:
                    break
                if entry:
                    entry = unless_taken_down(db, self._plan.takedowns, entry)
                    self._contend(entry, known.get(entry.key), winners, room)
                taken += 1
                archive.read_to, archive.outside = resume_at, archive.outside + (entry is None)
            archive.records += taken
            self._write(ledger, winners, known)
            archives.save(db, archive)
        self.is_full = room.is_full
        return taken == len(batch)

    def _contend(
        self, entry: Entry, stored: Standing | None, winners: dict[bytes, Entry], room: "_Room"
    ) -> None:
        """Make the entry its URL's winner, if it outranks what the store and this batch have."""
        state, best = None, None
        if rival := winners.get(entry.key):
            state, best = rival.state, rival.rank
        elif stored:
            state, best = stored.state, rank(stored.state, stored.date, gives_rows=stored.task.gives_rows)
        had_page = bool(best and best[-1])
        if entry.finds.gives_rows and not had_page and not room.has_one_for(entry.url):
            entry = _without_page(entry, TaskState.SKIPPED, HOST_IS_FULL)
        if best is None or (state is not TaskState.REMOVED and entry.rank > best):
            winners[entry.key] = entry
            room.add(entry.url, entry.finds.gives_rows - had_page)

    def _write(self, ledger: Ledger, winners: dict[bytes, Entry], known: dict[bytes, Standing]) -> None:
        db, source, lanes = self._db, self._source, self._lanes
        new = {
            key: Link(entry.url, Role.ARCHIVED, state=TaskState.SKIPPED)  # never queued, so never sent
            for key, entry in winners.items()
            if key not in known
        }
        if missing := lanes.missing((source.id, link) for link in new.values()):
            lanes.make(db, missing)
        frontier.add(ledger, [(source.id, lanes.of(source.id, one.url), None, one) for one in new.values()])
        known = known | archives.standings(db, source.id, new)
        by_state: defaultdict[TaskState, list[Conclusion]] = defaultdict(list)
        for key, entry in winners.items():
            one = Conclusion(known[key].task, entry.state, entry.reason, status=entry.status)
            one.capture, one.finds, one.revision = entry.capture, entry.finds, source.revision
            by_state[known[key].state].append(one)
        for before, conclusions in by_state.items():
            captures.keep_bodies(db, conclusions)
            captures.conclude(ledger, conclusions, before)
        archives.backdate(db, [(known[key].task.id, entry.date) for key, entry in winners.items()])
        ledger.close()


class _Room:
    """How many more pages a source may have, in all and from each host."""

    def __init__(self, ledger: Ledger, source: SourcePlan) -> None:
        self._ledger, self._source_id = ledger, source.id
        self._most, self._most_per_host = source.source.max_pages, source.source.max_pages_per_host
        self._pages = self._stored() if self._most else 0
        self._by_host: Counter[str] = Counter()

    @property
    def is_full(self) -> bool:
        return self._most is not None and self._pages >= self._most

    def has_one_for(self, url: str) -> bool:
        return self._most_per_host is None or self._by_host[self._counted_host(url)] < self._most_per_host

    def add(self, url: str, pages: int) -> None:
        self._pages += pages
        if self._most_per_host:
            self._by_host[self._counted_host(url)] += pages

    def _counted_host(self, url: str) -> str:
        host = urls.site(urls.host(url))
        if host not in self._by_host:
            self._by_host[host] = self._stored(host)
        return host

    def _stored(self, host: str | None = None) -> int:
        return queues.pages_begun(self._ledger, self._source_id, host)[0] or 0


def _without_page(entry: Entry, state: TaskState, reason: str) -> Entry:
    return replace(entry, state=state, reason=reason, capture=None, finds=Finds())
