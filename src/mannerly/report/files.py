"""Make a report, and write it in the format that a file's name asks for."""

from collections.abc import Callable
from pathlib import Path

from mannerly import replay
from mannerly.errors import UsageError
from mannerly.export.atomic import check_place, replacing
from mannerly.report import html, markdown
from mannerly.report.check import audit_check
from mannerly.report.job import job_page
from mannerly.report.parts import ReportPage
from mannerly.report.snapshot import Observer
from mannerly.store import Database
from mannerly.store.jobs import StoredJob

_RENDERERS: dict[str, Callable[[ReportPage], str]] = {".html": html.render, ".md": markdown.render}


def job_report(db: Database, stored: StoredJob, store: str | None) -> ReportPage:
    observer = Observer(db)
    snapshot = observer.snapshot(stored)
    checked = audit_check(replay.check(db, replay.Selection(stored.job.name)))
    return job_page(snapshot, observer.timeline(snapshot), store, last=[checked])


def write(path: Path, make: Callable[[], ReportPage]) -> None:
    """A bad path is refused before the page is made, which may take a while."""
    if (render := _RENDERERS.get(path.suffix.lower())) is None:
        raise UsageError(f"The name {path} does not say a format. End it in one of: .html, .md.")
    check_place(path)
    text = render(make())
    with replacing(path) as file:
        file.write(text.encode())
