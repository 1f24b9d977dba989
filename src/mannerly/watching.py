"""`watch`: fetch what is due, judge the rows, sleep, and repeat until stopped."""

import gc
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mannerly.crawler import run
from mannerly.crawler.stop import Stop
from mannerly.errors import JobError, MachineError
from mannerly.export import files, kept_file
from mannerly.export.rows import Rows
from mannerly.gate.settings import Settings
from mannerly.job import Job
from mannerly.status import notifications
from mannerly.status.summary import Summary, conclude_cycle
from mannerly.store import Database, jobs, open_store, queues, revisits, runs
from mannerly.store.jobs import StoredJob
from mannerly.units import HOUR, MINUTE

LONGEST_CYCLE = 15 * MINUTE
"""After so long, what has come due meanwhile is queued, so that a large site holds up no other."""
LONGEST_WAIT = 30.0
"""Within a cycle. A longer backoff is slept through, while other hosts keep their schedule."""
POLL_EVERY = 2.0
"""Seconds. While asleep, it checks the store for an `unpause`, a `retry` or a takedown."""
LONGEST_SLEEP = HOUR
"""What waits for no set time, such as a robots.txt that could not be read, gets another try then."""
RETRY_DELAY = 2.0
"""Seconds between tries while the store or the output file cannot be reached."""

log = logging.getLogger("mannerly")


class Watch:
    def __init__(self, job: Job, settings: Settings, place: str, output: Path | None, stop: Stop) -> None:
        if not any(source.revisit for source in job.source):
            raise JobError('No source says how often to look. Give one `revisit = "1d"`.')
        run.check(job, settings)
        if output:
            files.check_target(output)
        self._job, self._place, self._output, self._stop = job, place, output, stop
        self._settings = replace(settings, max_time=LONGEST_CYCLE, max_wait=LONGEST_WAIT)
        self._has_judged = False
        self._written: int | None = None
        """The digest of the rows in the output file."""

    def run(self, tell: Callable[[Summary, float | None], None]) -> None:
        """`tell` gets each cycle's summary, and the seconds until a page is next due."""
        has_begun = is_away = False
        while not self._stop:
            try:
                with open_store(self._place, create=not has_begun) as db:
                    has_begun = True
                    while not (self._stop or db.is_deleted()):
                        self._cycle(db, tell)
                        is_away = False
            except MachineError as error:
                if not has_begun:
                    raise
                if not is_away:
                    log.warning("%s The watch goes on.", error)
                is_away = True
                time.sleep(RETRY_DELAY)

    def _cycle(self, db: Database, tell: Callable[[Summary, float | None], None]) -> None:
        began = time.monotonic()
        with run.begin(db, self._job, self._settings) as (stored, run_id):
            run.collect(db, self._place, stored, self._settings, self._stop)
            if self._stop:
                return
            is_cut = time.monotonic() - began >= LONGEST_CYCLE
            if is_cut and not (self._has_judged or runs.last_good_at(db, stored.id)):
                notifications.notify(db, stored)  # the first crawl is under way: too early to judge its rows
                return
            self._has_judged = True
            summary, digest = conclude_cycle(db, stored, run_id, self._settings.tolerate)
        self._write(db, stored, digest)
        due_at = revisits.next_due(db, stored)
        tell(summary, due_at and max(due_at - db.now(), 0.0))
        gc.collect()  # the collector is tuned to run seldom, so garbage would pile up over many cycles
        self._sleep(db, stored, is_complete=summary.complete)

    def _write(self, db: Database, stored: StoredJob, digest: int | None) -> None:
        if self._output and digest is None:
            kept_file.remove_barred_rows(db, stored, self._output)
        elif self._output and (digest != self._written or not self._output.exists()):
            files.write(self._output, Rows(db, stored))
            kept_file.remove_unaccepted(db, self._output)
        self._written = self._written if digest is None else digest

    def _sleep(self, db: Database, stored: StoredJob, *, is_complete: bool) -> None:
        shortest = min(source.revisit.min for source in self._job.source if source.revisit)
        began, epoch = db.now(), jobs.epoch(db)
        latest = began + (LONGEST_SLEEP if is_complete else min(LONGEST_SLEEP, max(shortest, RETRY_DELAY)))
        # Pages that fall due one after another are taken together.
        earliest = began + min(shortest / 20, MINUTE)
        while not (self._stop or db.is_deleted()) and jobs.epoch(db) == epoch:
            times = revisits.next_due(db, stored), queues.outlook(db, stored.id)[0], latest
            left = max(min(at for at in times if at is not None), earliest) - db.now()
            if left <= 0:
                return
            time.sleep(min(left, POLL_EVERY))
