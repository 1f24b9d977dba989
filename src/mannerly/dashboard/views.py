"""The dashboard's pages, made from one connection to the store. For one thread at a time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from mannerly.dashboard import lists, metrics, search
from mannerly.dashboard.query import SPANS, VIEWS, Query
from mannerly.errors import StoreError
from mannerly.export import files as export_files
from mannerly.export.rows import Rows
from mannerly.parse.urls import MAX_URL_LENGTH
from mannerly.report import html
from mannerly.report.job import job_page, titled
from mannerly.report.parts import Badge, Choice, Paragraph, ReportPage, Section, Tone
from mannerly.report.reuse import Reused
from mannerly.report.snapshot import JobSnapshot, Observer
from mannerly.store import Database, jobs, open_store
from mannerly.store.opening import exists

CHART_TIME_LIMIT = 0.15
"""Seconds that a chart may spend on old requests each time that it is drawn."""
MOST_JOBS = 12
MOST_SEARCHES = 16
"""So many searches and lists are cached for the next update."""
SCRIPT = (files("mannerly.dashboard") / "live.js").read_text("utf-8")


class Views:
    def __init__(self, db: Database, job: str | None, store: str | None) -> None:
        """With `job`, only that one is shown. `store` is what suggested commands need as --store."""
        self._db, self._job, self._store = db, job, store
        self._observers: defaultdict[int, Observer] = defaultdict(
            lambda: Observer(self._db, CHART_TIME_LIMIT)
        )
        self._sections = lru_cache(MOST_SEARCHES)(lambda job_id, query: Reused[Section]())

    def page(self, query: Query) -> str:
        self._reopen_if_replaced()
        snapshot = self._snapshot(self._job or query.job or None)
        name, names = snapshot.status.job, self._names()[:MOST_JOBS]
        if len(names) > 1:
            query = replace(query, job=name)
        if query.view:
            make = lists.rows if query.view == "rows" else lists.dead_ends
            page = titled(snapshot, [self._section(snapshot, query, make)])
        else:
            page = self._overview(snapshot, query)
        others = [Choice(one, Query(one).link(), one == name) for one in sorted(names) if len(names) > 1]
        return _rendered(page, query, others)

    def download(self, query: Query) -> Callable[[BinaryIO, Path], None]:
        """A function that any thread may call, which writes the rows to a file in a path's format."""
        self._reopen_if_replaced()
        stored = jobs.find(self._db, self._job or query.job or None)

        def write(file: BinaryIO, path: Path) -> None:
            with self._db.connect_again() as db:
                export_files.send(file, path, Rows(db, stored), "a download from the dashboard")

        return write

    def _overview(self, snapshot: JobSnapshot, query: Query) -> ReportPage:
        lasted = snapshot.ended_at - snapshot.began_at
        spans = [
            Choice(label, query.link(span=span), span == query.span)
            for span, (label, seconds) in SPANS.items()
            if seconds < lasted or span in ("", query.span)
        ]
        timeline = self._observers[snapshot.stored.id].timeline(snapshot, SPANS[query.span][1])
        answers = [self._section(snapshot, Query(why=query.why), search.answer)] if query.why else []
        return job_page(
            snapshot,
            timeline,
            self._store,
            first=[replace(one, choices=[Choice("Close", query.link(why=""), False)]) for one in answers],
            spans=spans if len(spans) > 1 else (),
        )

    def _reopen_if_replaced(self) -> None:
        """An open file can be read long after it is deleted. Another may have taken its place."""
        if not self._db.is_deleted():
            return
        if not exists(self._db.label):
            raise StoreError(f"The store {self._db.label} has been deleted.")
        deleted, self._db = self._db, open_store(self._db.label)
        deleted.close()
        self._observers.clear()
        self._sections.cache_clear()

    def metrics(self) -> str:
        self._reopen_if_replaced()
        return metrics.exposition(map(self._snapshot, self._names()))

    def _section(
        self, snapshot: JobSnapshot, query: Query, make: Callable[[Database, JobSnapshot, Query], Section]
    ) -> Section:
        return self._sections(snapshot.stored.id, query).get(lambda: make(self._db, snapshot, query))

    def _names(self) -> list[str]:
        return [self._job] if self._job else jobs.names(self._db)

    def _snapshot(self, name: str | None) -> JobSnapshot:
        stored = jobs.find(self._db, name)
        return self._observers[stored.id].snapshot(stored)


def error_page(message: str, query: Query) -> str:
    """It keeps refreshing, and turns into the dashboard once the error has passed."""
    section = Section("trouble", "What happened", [Paragraph(message)], choices=[Choice("Home", "/", False)])
    return _rendered(ReportPage("Nothing to show", Badge("waiting", Tone.WAIT), "", [section]), query, [])


def _rendered(page: ReportPage, query: Query, other_jobs: list[Choice]) -> str:
    views = [
        Choice(label, Query(query.job).link(view=view), view == query.view) for view, label in VIEWS.items()
    ]
    controls = f"""<form role="search" action="/">{_hidden("asked", job=query.job)}
<input type="search" name="why" value="{escape(query.why)}" maxlength="{MAX_URL_LENGTH}" required
 aria-label="A URL, a path, or part of a host's name" placeholder="Look up a URL or a host"
 aria-keyshortcuts="/" autocapitalize="off" spellcheck="false"><button>Why?</button></form>
<button id="pause" hidden>Pause updates</button><p id="stale" role="status"></p>
<div id="views">{html.links(views, "Views")}</div><div id="jobs">{html.links(other_jobs, "Jobs")}</div>"""
    if query.view == "urls":
        controls += f"""<form id="filter" action="/">
{_hidden("filtered", job=query.job, view=query.view, state=query.state)}
<input name="find" value="{escape(query.find)}" maxlength="{MAX_URL_LENGTH}" autocapitalize="off"
 aria-label="Text in the URL or the reason" placeholder="Text in the URL or the reason">
<button>Filter</button></form>"""
    overview = Query(query.job, query.span)
    return html.render(page, link=lambda url: overview.link(why=url), controls=controls, script=SCRIPT)


def _hidden(name: str, **values: str) -> str:
    """What a form sends along. The script keeps it fresh, since the job that is shown may change."""
    inputs = (
        f'<input type="hidden" name="{key}" value="{escape(text)}">' for key, text in values.items() if text
    )
    return f'<span id="{name}" hidden>{"".join(inputs)}</span>'
