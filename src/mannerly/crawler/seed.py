"""Queue a job's start URLs and URL lists. Doing it again adds only what is new."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from mannerly.gate.plan import Plan, SourcePlan
from mannerly.model import TaskState
from mannerly.parse.url_list import ListedUrl, UrlList
from mannerly.parse.urls import without_route
from mannerly.rules.reasons import Code
from mannerly.rules.tasks import Link, Role, Trail
from mannerly.store import Database, frontier, jobs, rereads
from mannerly.store.lanes import Lanes
from mannerly.store.unit import transaction
from mannerly.text import quotable

BATCH = 5000

log = logging.getLogger("mannerly")


def seed(db: Database, plan: Plan) -> None:
    lanes = Lanes(plan.stored.id)
    for source in plan.sources.values():
        if source.source.kind == "warc":  # its starts are files to read, not pages to ask for
            continue
        edition = _edition(source)
        noted, _, code_page = (jobs.listed(db, source.id) or "").partition("\t")
        if edition == noted:
            _queue(db, plan, lanes, source, _start_links(source))  # a new one does not raise the revision
            if code_page:
                _warn_of_guess(source, code_page)
            continue
        if source.source.urls_encoding:
            with transaction(db, exclusive=True) as unit:
                rereads.drop_misread(unit, source.id)
        code_page = _queue(db, plan, lanes, source, first_links(plan, source))
        if edition and edition == _edition(source):
            jobs.note_listed(db, source.id, f"{edition}\t{code_page}" if code_page else edition)


def first_links(plan: Plan, source: SourcePlan) -> Iterator[Link]:
    """A source's start URLs, then those of its list."""
    yield from _start_links(source)
    if source.source.urls:
        listed = UrlList(source.source.urls, source.source.urls_encoding)
        yield from _listed(plan, source, listed)
        if listed.rejected:
            examples = "".join(f"\n  line {line}: {quotable(text)}" for line, text in listed.examples)
            log.warning("Lines of the URL list that hold no URL: %s%s", f"{listed.rejected:,}", examples)


def _start_links(source: SourcePlan) -> Iterator[Link]:
    return (_link(source, url, Role.START) for url in source.source.start)


def _edition(source: SourcePlan) -> str | None:
    """Tells that a list and its source are unchanged, so that a resume need not read millions of lines."""
    name = source.source.urls
    if not name or name == "-" or not Path(name).is_file():  # a pipe can be read only once
        return None
    with suppress(OSError), Path(name).open("rb") as file:  # reading it as a list will say what is wrong
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return f"{source.revision} {digest} {source.source.urls_encoding or ''}".rstrip()
    return None


def _listed(plan: Plan, source: SourcePlan, urls: Iterable[ListedUrl]) -> Iterator[Link]:
    has_warned = False
    for url, code_page in urls:
        plan.job.require_contact([url])
        link = _link(source, url, Role.LISTED)
        if code_page:
            link.trail = Trail(code_page=code_page)
            if not has_warned:
                _warn_of_guess(source, code_page)
                has_warned = True
        if not source.scope.holds(url, Role.LISTED):
            link.state, link.reason = TaskState.SKIPPED, Code.FILTERED.reason()
        yield link


def _warn_of_guess(source: SourcePlan, code_page: str) -> None:
    log.warning(
        "The URL list %s is not in UTF-8, and some of its URLs depend on a guessed code page, %s. "
        "Confirm or correct it with --urls-encoding, or urls_encoding in the job.",
        "on standard input" if source.source.urls == "-" else source.source.urls,
        code_page,
    )


def _link(source: SourcePlan, url: str, role: Role) -> Link:
    url = url if source.source.render else without_route(url)
    link = Link(source.with_params(url), role, named=True, spec=source.start_spec)
    if why := source.scope.unwanted_download(url):
        link.state, link.reason = TaskState.SKIPPED, why
    return link


def _queue(db: Database, plan: Plan, lanes: Lanes, source: SourcePlan, links: Iterator[Link]) -> str:
    """Returns the guessed code page on which some of the links depend, or ""."""
    code_page = ""
    while batch := list(islice(links, BATCH)):
        code_page = code_page or max(link.trail.code_page for link in batch)
        with transaction(db, plan.stored.id, exclusive=True) as unit:
            if missing := lanes.missing((source.id, link) for link in batch):
                lanes.make(db, missing)
            placed = [(source.id, lanes.of(source.id, link.url), None, link) for link in batch]
            unit.lock({lane_id for _, lane_id, _, _ in placed})
            frontier.add(unit, placed)
            frontier.free_from_traps(unit, placed)
            frontier.promote(unit, (one for one in placed if one[3].role is Role.START))
    return code_page
