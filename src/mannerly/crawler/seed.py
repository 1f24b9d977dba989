"""Queue a job's start URLs and URL lists. Doing it again adds only what is new."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import TaskState
from mannerly.parse.url_list import UrlList
from mannerly.rules.tasks import Link, Role
from mannerly.store import Database, frontier, jobs
from mannerly.store.lanes import Lanes
from mannerly.store.unit import UnitOfWork
from mannerly.text import quotable

BATCH = 5000

log = logging.getLogger("mannerly")


def seed(db: Database, plan: Plan) -> None:
    lanes = Lanes(plan.stored.id)
    for source in plan.sources.values():
        if source.source.kind == "warc":  # its starts are files to read, not pages to ask for
            continue
        edition = _edition(source)
        if edition and edition == jobs.listed(db, source.id):
            continue
        _queue(db, plan, lanes, source, first_links(plan, source))
        if edition and edition == _edition(source):
            jobs.note_listed(db, source.id, edition)


def first_links(plan: Plan, source: SourcePlan) -> Iterator[Link]:
    """A source's start URLs, then those of its list."""
    yield from (_link(source, url, Role.START) for url in source.source.start)
    if source.source.urls:
        listed = UrlList(source.source.urls)
        yield from _listed(plan, source, listed)
        if listed.rejected:
            examples = "".join(f"\n  line {line}: {quotable(text)}" for line, text in listed.examples)
            log.warning("Lines of the URL list that hold no URL: %s%s", f"{listed.rejected:,}", examples)


def _edition(source: SourcePlan) -> str | None:
    """Tells that a list and its source are unchanged, so that a resume need not read millions of lines."""
    name = source.source.urls
    if not name or name == "-" or not Path(name).is_file():  # a pipe can be read only once
        return None
    with suppress(OSError), Path(name).open("rb") as file:  # reading it as a list will say what is wrong
        return f"{source.revision} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    return None


def _listed(plan: Plan, source: SourcePlan, urls: Iterable[str]) -> Iterator[Link]:
    for url in urls:
        plan.job.require_contact([url])
        link = _link(source, url, Role.LISTED)
        if not source.scope.holds(url, Role.LISTED):
            link.state, link.reason = TaskState.SKIPPED, "`include` or `exclude` leaves it out"
        yield link


def _link(source: SourcePlan, url: str, role: Role) -> Link:
    link = Link(source.with_params(url), role, named=True)
    if why := source.scope.unwanted_download(url):
        link.state, link.reason = TaskState.SKIPPED, why
    return link


def _queue(db: Database, plan: Plan, lanes: Lanes, source: SourcePlan, links: Iterator[Link]) -> None:
    while batch := list(islice(links, BATCH)):
        with db.transaction(exclusive=True) as now:
            if missing := lanes.missing((source.id, link) for link in batch):
                lanes.make(db, missing)
            placed = [(source.id, lanes.of(source.id, link.url), None, link) for link in batch]
            unit = UnitOfWork(db, plan.stored.id, now)
            unit.lock({lane_id for _, lane_id, _, _ in placed})
            frontier.add(unit, placed)
            frontier.free_from_traps(unit, placed)
            frontier.promote(unit, (one for one in placed if one[3].role is Role.START))
            unit.close()
