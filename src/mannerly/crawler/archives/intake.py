"""What each record of an archive means for its URL. A batch and its file's bookmark commit together."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mannerly.crawler.reader import MAX_TITLE
from mannerly.gate.plan import Plan, SourcePlan
from mannerly.job import Job
from mannerly.model import PLAIN_GET, RequestSpec, Response, TaskState
from mannerly.parse import media, urls
from mannerly.parse.archived import TOO_LARGE, TRUNCATED, UNDECODABLE
from mannerly.parse.document import Document
from mannerly.parse.media import Kind
from mannerly.parse.warc import Record
from mannerly.rules import opt_outs
from mannerly.rules.reasons import Code, Reason
from mannerly.rules.takedowns import Takedowns
from mannerly.rules.tasks import Link, ParseResult, Role, task_key
from mannerly.rules.verdict import Result, judge
from mannerly.store import Database, archives, bodies, captures, frontier, jobs, queues, takedowns
from mannerly.store.archives import Archive, ArchivedState
from mannerly.store.bodies import Body, headers_to_json
from mannerly.store.captures import Capture, TaskUpdate
from mannerly.store.lanes import Lanes
from mannerly.store.packs.entries import are_wanted
from mannerly.store.tasks import Event
from mannerly.store.unit import UnitOfWork

_POLICY_PATHS = ("/robots.txt", "/.well-known/tdmrep.json")
_FLAWS = {
    TRUNCATED: Code.RECORD_TRUNCATED.reason(),
    TOO_LARGE: Code.RECORD_TOO_LARGE.reason(),
    UNDECODABLE: Code.RECORD_UNDECODABLE.reason(),
}


@dataclass(slots=True)
class Entry:
    """A record, ready for the store."""

    url: str
    key: bytes
    date: float
    status: int
    state: TaskState = TaskState.SKIPPED
    reason: Reason | None = None
    capture: Capture | None = None
    parsed: ParseResult = field(default_factory=ParseResult)
    spec: RequestSpec = PLAIN_GET
    revisit: Record | None = None
    """Its record, if that lacks only the body of an earlier one."""

    @property
    def rank(self) -> tuple[bool, float, bool]:
        return rank(self.state, self.date, gives_rows=self.parsed.gives_rows)


def rank(state: TaskState, date: float, *, gives_rows: bool) -> tuple[bool, float, bool]:
    """Of two records of a URL the higher stands: the newer, unless it tells nothing, as an error does."""
    return state is not TaskState.SKIPPED, date, gives_rows


def is_in_scope(url: str, source: SourcePlan) -> bool:
    return source.scope.holds(url, Role.LISTED) and (not source.source.hosts or source.scope.has_host(url))


def entry_of(record: Record, source: SourcePlan, job: Job) -> Entry | None:
    """None for a record that is out of scope."""
    url = urls.resolve(record.url)
    if not url or len(url) > urls.MAX_URL_LENGTH or not is_in_scope(url, source):
        return None
    entry = Entry(url, task_key(url, record.spec), record.date, record.status, spec=record.spec)
    if record.spec.method != "GET" and not record.spec.content_type:
        entry.reason = Code.OTHER_METHOD.reason(method=record.spec.method)
        return entry
    if record.original and record.status in (0, 200, 304):
        entry.reason, entry.revisit = Code.NO_ORIGINAL.reason(), record
        return entry
    if not record.status:
        entry.reason = _FLAWS[UNDECODABLE]
        return entry
    verdict = judge(Response(record.status, record.headers, record.body), url, record.date)
    if verdict.result is Result.DONE:
        entry.reason = _unwanted(record, url, source) or _keep(entry, record, job)
    elif verdict.result is Result.GONE:
        entry.state, entry.reason = TaskState.GONE, verdict.code.reason(what=verdict.reason)
    elif verdict.location and task_key(verdict.location) != entry.key:
        entry.state, entry.parsed.redirect = TaskState.DONE, verdict.location[: urls.MAX_URL_LENGTH]
    else:
        entry.reason = Code.ARCHIVED_FAILURE.reason(what=verdict.reason)
    return entry


class Read(NamedTuple):
    entry: Entry | None
    """None if the record is out of scope."""
    resume_at: int


def unless_taken_down(db: Database, in_force: Takedowns, entry: Entry) -> Entry:
    takedown = takedowns.barring(db, in_force, entry.url, entry.capture and entry.capture.body.digest)
    return _without_page(entry, TaskState.REMOVED, takedown.as_reason()) if takedown else entry


class Intake:
    def __init__(self, db: Database, plan: Plan, source: SourcePlan) -> None:
        self._db, self._plan, self._source = db, plan, source
        self._lanes = Lanes(plan.stored.id)
        self.is_full = _PageLimits(UnitOfWork(db, plan.stored.id, 0.0), source).is_full
        """Whether the source has its `max_pages`."""

    def take(self, archive: Archive, batch: Sequence[Read]) -> bool:
        """Store as much as there is room for, move the bookmark past it, and say whether that was all."""
        db = self._db
        with db.transaction(exclusive=True) as now:
            if jobs.epoch(db) != self._plan.epoch:  # a takedown holds from the very next batch
                self._plan = Plan(db, self._plan.stored.id)
            unit = UnitOfWork(db, self._plan.stored.id, now)
            known = archives.archived_states(db, self._source.id, {entry.key for entry, _ in batch if entry})
            limits, best_by_key, taken = _PageLimits(unit, self._source), dict[bytes, Entry](), 0
            in_batch = {(one.key, int(one.date)): one.capture.body for one, _ in batch if one and one.capture}
            for entry, resume_at in batch:
                if limits.is_full:
                    break
                if entry:
                    entry = self._with_original(entry, in_batch) if entry.revisit else entry
                    entry = unless_taken_down(db, self._plan.takedowns, entry)
                    if entry.capture and (earlier := best_by_key.get(entry.key)) and earlier.capture:
                        self._write(unit, best_by_key, known)  # a later revisit record may repeat that one
                        known |= archives.archived_states(db, self._source.id, best_by_key)
                        unit, best_by_key = UnitOfWork(db, self._plan.stored.id, now), {}
                    self._keep_if_best(entry, known.get(entry.key), best_by_key, limits)
                taken += 1
                archive.read_to, archive.outside = resume_at, archive.outside + (entry is None)
            archive.records += taken
            self._write(unit, best_by_key, known)
            archives.save(db, archive)
        self.is_full = limits.is_full
        return taken == len(batch)

    def _with_original(self, entry: Entry, in_batch: dict[tuple[bytes, int], Body]) -> Entry:
        """A revisit record becomes a page if the very record that it repeats has been read."""
        record = entry.revisit
        assert record
        assert record.original
        url, date = urls.resolve(record.original.url), record.original.date
        if not url or date is None or record.status != 200:
            return entry
        key = task_key(url)
        if read := in_batch.get((key, int(date))):
            body: bytes | None = bodies.unpack(read.packed)
        else:
            digest = archives.digest_at(self._db, self._source.id, key, int(date))
            body = bodies.load(self._db, digest) if digest else None
        if body is None:
            return entry
        return entry_of(replace(record, body=body, original=None), self._source, self._plan.job) or entry

    def _keep_if_best(
        self,
        entry: Entry,
        stored: ArchivedState | None,
        best_by_key: dict[bytes, Entry],
        limits: "_PageLimits",
    ) -> None:
        """Take the entry for its URL, if it outranks what the store and this batch have."""
        state, best = None, None
        if earlier := best_by_key.get(entry.key):
            state, best = earlier.state, earlier.rank
        elif stored:
            state, best = stored.state, rank(stored.state, stored.date, gives_rows=stored.task.gives_rows)
        had_page = bool(best and best[-1])
        if entry.parsed.gives_rows and not had_page and not limits.has_room_for(entry.url):
            entry = _without_page(entry, TaskState.SKIPPED, Code.HOST_IS_FULL.reason())
        if best is None or (state is not TaskState.REMOVED and entry.rank > best):
            best_by_key[entry.key] = entry
            limits.add(entry.url, entry.parsed.gives_rows - had_page)

    def _write(
        self, unit: UnitOfWork, best_by_key: dict[bytes, Entry], known: dict[bytes, ArchivedState]
    ) -> None:
        db, source, lanes = self._db, self._source, self._lanes
        new = {
            key: Link(entry.url, Role.ARCHIVED, state=TaskState.SKIPPED, spec=entry.spec)  # never sent
            for key, entry in best_by_key.items()
            if key not in known
        }
        if missing := lanes.missing((source.id, link) for link in new.values()):
            lanes.make(db, missing)
        frontier.add(unit, [(source.id, lanes.of(source.id, one.url), None, one) for one in new.values()])
        known = known | archives.archived_states(db, source.id, new)
        by_state: defaultdict[TaskState, list[TaskUpdate]] = defaultdict(list)
        for key, entry in best_by_key.items():
            one = TaskUpdate(known[key].task, entry.state, entry.reason, status=entry.status)
            one.capture, one.parsed, one.revision = entry.capture, entry.parsed, source.revision
            by_state[known[key].state].append(one)
        for before, updates in by_state.items():
            captures.keep_bodies(db, updates, has_packs=are_wanted(db))
            captures.conclude(unit, Event.IMPORT, before, updates)
        archives.backdate(db, [(known[key].task.id, entry.date) for key, entry in best_by_key.items()])
        unit.close()


def _unwanted(record: Record, url: str, source: SourcePlan) -> Reason | None:
    content_type = record.headers.get("Content-Type", "")
    if not source.scope.wants_type(content_type):
        return Code.DOWNLOAD.reason(type=media.media_type(content_type))
    if not content_type and (why := source.scope.unwanted_download(url)):
        return why
    return _FLAWS[record.flaw] if record.flaw else None


def _keep(entry: Entry, record: Record, job: Job) -> Reason | None:
    """Make a page of the entry, or say why it is none."""
    document = Document(entry.url, record.headers, record.body)
    if document.kind in (Kind.SITEMAP, Kind.FEED) or urls.path(entry.url) in _POLICY_PATHS:
        return Code.NOT_A_PAGE.reason()
    try:
        title = document.page.title if document.page else None
    except ValueError as error:
        return Code.UNREADABLE.reason(why=error)
    headers, media_type = headers_to_json(record.headers), media.media_type(document.content_type)
    entry.capture = Capture(record.status, headers, media_type, Body.of(record.body), fetched_at=record.date)
    opt_out = opt_outs.of_page(job, entry.url, record.headers, record.body, document.page, time.time())
    entry.state = TaskState.DONE
    entry.parsed = ParseResult(gives_rows=not opt_out, title=title and title[:MAX_TITLE], note=opt_out)
    return None


class _PageLimits:
    """How many more pages a source may have, in all and from each host."""

    def __init__(self, unit: UnitOfWork, source: SourcePlan) -> None:
        self._unit, self._source_id = unit, source.id
        self._most, self._most_per_host = source.source.max_pages, source.source.max_pages_per_host
        self._pages = self._stored() if self._most else 0
        self._by_host: Counter[str] = Counter()

    @property
    def is_full(self) -> bool:
        return self._most is not None and self._pages >= self._most

    def has_room_for(self, url: str) -> bool:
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
        return queues.pages_begun(self._unit, self._source_id, host)[0] or 0


def _without_page(entry: Entry, state: TaskState, reason: Reason) -> Entry:
    return replace(entry, state=state, reason=reason, capture=None, parsed=ParseResult())
