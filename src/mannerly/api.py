"""Mannerly from Python: run a job, and read its rows."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from mannerly import units
from mannerly.crawler import run
from mannerly.crawler.stop import Stop
from mannerly.errors import UsageError
from mannerly.export import files
from mannerly.export.changes import Changes
from mannerly.export.downloads import save_downloads
from mannerly.export.rows import Extract, Row, Rows, Text
from mannerly.gate.settings import Settings
from mannerly.job import Job, load_job, make_job
from mannerly.parse.warc import is_list_name, is_warc_name
from mannerly.status.summary import Summary, conclude, interruption
from mannerly.store import jobs, locate, open_store
from mannerly.store.jobs import StoredJob
from mannerly.store.opening import Place

JobLike = Job | Place | Sequence[str]
Watcher = Callable[[str, StoredJob], AbstractContextManager[object]]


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


def job_from(what: JobLike, keys: dict[str, Any], *, as_flags: bool = False) -> Job:
    if isinstance(what, Job):
        if keys:
            raise UsageError(f"A Job is complete as it is. Set {', '.join(keys)} in the Job itself.")
        return what
    given = [os.fspath(what)] if isinstance(what, str | os.PathLike) else list(what)
    if given and all(is_warc_name(text) or is_list_name(text) for text in given):
        keys = {"kind": "warc"} | keys
    if not any(text.lower().endswith(".toml") and "://" not in text for text in given):
        return make_job(given, as_flags=as_flags, **keys)
    if len(given) > 1:
        raise UsageError("Give one job file, or URLs, but not both.")
    return load_job(given[0], as_flags=as_flags, **keys)


def settings_from(keys: dict[str, Any]) -> Settings:
    """Take the run's own keys out of `keys`. Durations are seconds, or text like "5m"."""
    given = {name: value for name in Settings.__slots__ if (value := keys.pop(name, None)) is not None}
    for name, value in given.items():
        try:
            if name in ("revisit", "max_wait", "max_time"):
                given[name] = units.parse_duration(value if isinstance(value, str) else f"{value:f}")
            elif name == "tolerate" and isinstance(value, str):
                given[name] = units.parse_share(value)
        except (ValueError, TypeError) as error:
            raise UsageError(f"{name.replace('_', '-')}: {error}.") from None
    return Settings(**given)


def execute(
    job: Job,
    settings: Settings,
    store: Place | None,
    output: Path | None,
    stop: Stop,
    watch: Watcher | None = None,
) -> Summary:
    """The whole of a run, on this thread."""
    run.check(job, settings)
    if output:
        files.check_target(output)
    place = locate(store, job.store)
    with open_store(place, create=True) as db, run.begin(db, job, settings) as (stored, run_id):
        with watch(place, stored) if watch else nullcontext(), stopping_on_signals(stop):
            run.collect(db, place, stored, settings, stop)
        return interruption(db, stored) if stop else conclude(db, stored, run_id, settings.tolerate, output)


@contextmanager
def stopping_on_signals(stop: Stop) -> Iterator[None]:
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.ask()) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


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
