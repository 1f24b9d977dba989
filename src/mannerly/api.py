"""Mannerly from Python: run a job, and read its rows."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from mannerly import units
from mannerly.arguments import JobLike, job_from, settings_from
from mannerly.crawler import run
from mannerly.crawler.stop import Stop, stopping_on_signals
from mannerly.errors import UsageError
from mannerly.export import files
from mannerly.export.changes import Changes
from mannerly.export.downloads import save_downloads
from mannerly.export.rows import Extract, Row, Rows, Text
from mannerly.gate.settings import Settings
from mannerly.job import Job
from mannerly.status.summary import Summary, conclude, interruption
from mannerly.store import jobs, locate, open_store
from mannerly.store.jobs import StoredJob
from mannerly.store.opening import Place

ShowProgress = Callable[[str, StoredJob], AbstractContextManager[object]]
"""Takes the store's place and the job, and shows progress while the block runs."""


def crawl(
    job: JobLike = (), *, store: Place | None = None, output: Place | None = None, **keys: Any
) -> Summary:
    """Run a job: a `Job`, the path of a TOML file, or one or more start URLs.

    The other arguments are the job's keys (`contact`, `rate`, `follow`, `fields` and so on) and the run's
    (`concurrency`, `workers`, `cluster`, `revisit`, `max_wait`, `max_time`, `tolerate`). `output` is a file
    to export the rows to, and `links` a function that takes a `PageView` and gives URLs or `Request`s.
    Calling it again resumes. On Ctrl-C, what is in flight is stored before KeyboardInterrupt is raised.
    """
    stop = Stop()
    outcome = _start(job, store, output, keys, stop)
    while not outcome.done():
        try:
            wait([outcome], timeout=0.2)  # on Windows, Ctrl-C cannot break an endless wait
        except KeyboardInterrupt:
            stop.ask()
    if stop:
        raise KeyboardInterrupt
    return outcome.result()


async def acrawl(
    job: JobLike = (), *, store: Place | None = None, output: Place | None = None, **keys: Any
) -> Summary:
    """`crawl` that never blocks the caller's loop. If cancelled, it stores what is in flight first."""
    stop = Stop()
    outcome = asyncio.wrap_future(_start(job, store, output, keys, stop))
    try:
        return await asyncio.shield(outcome)
    except asyncio.CancelledError:
        stop.ask()
        await asyncio.wait([outcome])
        raise


def rows(
    *,
    store: Place | None = None,
    job: str | None = None,
    extract: Extract | None = None,
    text: Text | None = None,
    since: datetime | str | None = None,
    files: Place | None = None,
    links: bool = False,
    chunks: int | None = None,
    changes: str | None = None,
) -> Iterator[Row]:
    """A job's rows as dicts, streamed. By default those of the job that was run last.

    `extract` stands in for the job's fields: it gets each stored page as a `PageView`, and gives a dict,
    several, or None. The other arguments are as for `mannerly export`. The reader of `changes` moves on
    only when the last row has been taken.
    """
    with open_store(store) as db:
        after = units.moment("since", None if since is None else str(since), db.now())
        stored = jobs.find(db, job)
        saved = save_downloads(db, stored, Path(files)) if files else None
        if changes is None:
            found = Rows(
                db, stored, extract=extract, text=text, since=after, files=saved, links=links, chunks=chunks
            )
        elif since is None:
            found = Changes(
                db, stored, changes, extract=extract, text=text, files=saved, links=links, chunks=chunks
            )
        else:
            raise UsageError("changes gives rows from where its reader is. Leave out since.")
        with found.streaming_to("mannerly.rows()"):
            yield from found
        if isinstance(found, Changes):
            found.advance()


def execute(
    job: Job,
    settings: Settings,
    store: Place | None,
    output: Path | None,
    stop: Stop,
    progress: ShowProgress | None = None,
) -> Summary:
    """The whole of a run, on this thread."""
    run.check(job, settings)
    if output:
        files.check_target(output)
    place = locate(store, job.store)
    with open_store(place, create=True) as db, run.begin(db, job, settings) as (stored, run_id):
        with progress(place, stored) if progress else nullcontext(), stopping_on_signals(stop):
            run.collect(db, place, stored, settings, stop)
        return interruption(db, stored) if stop else conclude(db, stored, run_id, settings.tolerate, output)


def _start(
    what: JobLike, store: Place | None, output: Place | None, keys: dict[str, Any], stop: Stop
) -> Future[Summary]:
    """A run has a thread and a loop of its own, so it works in a notebook, whose loop is running already."""
    settings = settings_from(keys)
    job = job_from(what, keys)
    outcome: Future[Summary] = Future()

    def work() -> None:
        try:
            outcome.set_result(execute(job, settings, store, Path(output) if output else None, stop))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="mannerly", daemon=True).start()
    return outcome
