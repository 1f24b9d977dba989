"""The dashboard's pages, made from one connection to the store. For one thread at a time."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from html import escape
from importlib.resources import files
from urllib.parse import urlencode

from mannerly.dashboard import metrics, search
from mannerly.parse.urls import MAX_URL_LENGTH
from mannerly.report import html
from mannerly.report.job import job_page
from mannerly.report.parts import Badge, Choice, Paragraph, ReportPage, Section, Tone
from mannerly.report.snapshot import RECENT, JobSnapshot, Observer, Reused
from mannerly.store import Database, jobs
from mannerly.store.database import storable
from mannerly.units import DAY, HOUR

PATIENCE = 0.15
"""Seconds that a chart may spend on old requests each time that it is drawn."""
MOST_JOBS = 12
MOST_SEARCHES = 16
"""Whose responses are kept for the next update."""
SCRIPT = (files("mannerly.dashboard") / "live.js").read_text("utf-8")

_SPANS = {"10m": ("10 min", RECENT), "1h": ("Hour", HOUR), "1d": ("Day", DAY), "": ("All", math.inf)}


@dataclass(frozen=True, slots=True)
class Query:
    """What the page's address says."""

    job: str = ""
    span: str = ""
    why: str = ""

    @classmethod
    def of(cls, given: Mapping[str, str]) -> "Query":
        job, span, why = (storable(given.get(name, "")).strip() for name in ("job", "span", "why"))
        return cls(job, span if span in _SPANS else "", why)

    def link(self, **changes: str) -> str:
        given = urlencode({name: value for name, value in asdict(replace(self, **changes)).items() if value})
        return f"/?{given}" if given else "/"


class Views:
    def __init__(self, db: Database, job: str | None, store: str | None) -> None:
        """With `job`, only that one is shown. `store` is what suggested commands need as --store."""
        self._db, self._job, self._store = db, job, store
        self._observers: defaultdict[int, Observer] = defaultdict(lambda: Observer(db, PATIENCE))
        self._answers = lru_cache(MOST_SEARCHES)(lambda job_id, why: Reused[Section]())

    def page(self, query: Query) -> str:
        snapshot = self._snapshot(self._job or query.job or None)
        name = snapshot.status.job
        names = self._names()[:MOST_JOBS]
        if len(names) > 1:
            query = replace(query, job=name)
        lasted = snapshot.ended_at - snapshot.began_at
        spans = [
            Choice(label, query.link(span=span), span == query.span)
            for span, (label, seconds) in _SPANS.items()
            if seconds < lasted or span in ("", query.span)
        ]
        timeline = self._observers[snapshot.stored.id].timeline(snapshot, _SPANS[query.span][1])
        answers = [self._answer(snapshot, query.why)] if query.why else []
        page = job_page(
            snapshot,
            timeline,
            self._store,
            first=[replace(one, choices=[Choice("Close", query.link(why=""), False)]) for one in answers],
            spans=spans if len(spans) > 1 else (),
        )
        others = [Choice(one, Query(one).link(), one == name) for one in sorted(names) if len(names) > 1]
        return _rendered(page, query, others)

    def metrics(self) -> str:
        return metrics.exposition(map(self._snapshot, self._names()))

    def _answer(self, snapshot: JobSnapshot, why: str) -> Section:
        return self._answers(snapshot.stored.id, why).get(lambda: search.answer(self._db, snapshot, why))

    def _names(self) -> list[str]:
        return [self._job] if self._job else jobs.names(self._db)

    def _snapshot(self, name: str | None) -> JobSnapshot:
        stored = jobs.find(self._db, name)
        return self._observers[stored.id].snapshot(stored)


def trouble(message: str, query: Query) -> str:
    """A page that keeps asking, and turns into the dashboard once the trouble has passed."""
    section = Section("trouble", "What happened", [Paragraph(message)], choices=[Choice("Home", "/", False)])
    return _rendered(ReportPage("Nothing to show", Badge("waiting", Tone.WAIT), "", [section]), query, [])


def _rendered(page: ReportPage, query: Query, other_jobs: list[Choice]) -> str:
    kept = f'<input type="hidden" name="job" value="{escape(query.job)}">' if query.job else ""
    controls = f"""<form role="search" action="/">{kept}
<input type="search" name="why" value="{escape(query.why)}" maxlength="{MAX_URL_LENGTH}" required
 aria-label="A URL, or part of a host's name" placeholder="Look up a URL or a host"
 aria-keyshortcuts="/" autocapitalize="off" spellcheck="false"><button>Why?</button></form>
<button id="pause" hidden>Pause updates</button>
<p id="stale" role="status"></p><div id="jobs">{html.links(other_jobs, "Jobs")}</div>"""
    return html.render(page, link=lambda url: query.link(why=url), controls=controls, script=SCRIPT)
