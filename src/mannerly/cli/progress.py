"""Progress, read from the store, so that it is the same for one worker and for a fleet."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from mannerly.cli import json_log, terminal
from mannerly.crawler.stop import Stop
from mannerly.errors import StoreError
from mannerly.gate.waits import BudgetStatus, budget_statuses
from mannerly.model import TaskState
from mannerly.status.job import time_left
from mannerly.store import Database, archives, open_store, overview
from mannerly.store.archives import Archive, Totals
from mannerly.store.jobs import StoredJob
from mannerly.text import counted
from mannerly.units import spoken_duration

ON_TERMINAL, IN_LOG = 1.0, 10.0
"""Seconds between two updates."""
MOST_HOSTS = 5
SHARE_OF_CPU = 0.01
RATE_WINDOW = 30.0


@dataclass(slots=True)
class Snapshot:
    counts: dict[str, int]
    rate: float
    """Pages a second, lately."""
    left: float | None
    slow: list[BudgetStatus]
    now: float
    files: Totals | None
    reading: list[Archive]

    def headline(self) -> str:
        counts = self.counts
        parts, queued = [counted(counts["pages"], "page")], counts["queued"] + counts["running"]
        if self.files:
            parts.append(f"{self.files.finished:,} of {counted(self.files.files, 'WARC file')} read")
        if queued or not self.files:
            parts.append(f"{queued:,} to go")
        parts += [
            f"{counts[state]:,} {state}" for state in ("failed", "refused", "throttled") if counts[state]
        ]
        parts.append(f"{self.rate:.1f}/s")
        if self.left:
            parts.append(f"at least {spoken_duration(self.left)} left")
        return ", ".join(parts)

    def waits(self) -> list[str]:
        files = [f"  {archive.place}: {_how_far(archive)}" for archive in self.reading]
        return files + [f"  {budget.name}: {_describe_wait(budget, self.now)}" for budget in self.slow]

    def facts(self) -> dict[str, Any]:
        return {
            "tasks": {state.value: self.counts[state] for state in TaskState},
            **{name: self.counts[name] for name in ("pages", "requests", "throttled")},
            "pages_per_second": round(self.rate, 2),
            "seconds_left": self.left and round(self.left),
            "budgets": [{"name": one.name, "state": one.state, "reason": one.reason} for one in self.slow],
        }


Draw = Callable[[Snapshot], None]


def _describe_wait(budget: BudgetStatus, now: float) -> str:
    if not budget.is_stuck:
        return f"{budget.queued:,} queued, at {budget.pace_reason}"
    wait = f" for {spoken_duration(budget.until - now)}" if budget.until else ""
    return f"{'waiting' if budget.state == 'ready' else budget.state}{wait}: {budget.reason}"


def _how_far(archive: Archive) -> str:
    share = f", {archive.read_to / archive.size:.0%}" if archive.size and archive.read_to else ""
    return counted(archive.records, "record") + share


class Progress:
    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._samples: deque[tuple[float, int]] = deque()
        self._over = threading.Event()
        self.began = time.monotonic()
        self.requests_before = 0
        self.place = ""

    @contextmanager
    def showing(self, place: str, stored: StoredJob) -> Iterator[None]:
        self.place = place
        with open_store(place) as db, ExitStack() as stack:
            counts = overview.counts(db, stored.id)
            self.requests_before = counts["requests"]
            self._samples.append((time.monotonic(), counts["pages"]))
            verb = "Resuming" if counts["requests"] or counts["pages"] else "Starting"
            opening = f"{verb} {stored.job.name} in {db.label} as {stored.job.user_agent}"
            draw, interval = self._begin(opening, stored.job.name, stack)
            thread = threading.Thread(
                target=self._keep_drawing, args=(db, stored, draw, interval), daemon=True
            )
            thread.start()
            try:
                yield
            finally:
                self._over.set()
                thread.join()

    def _begin(self, opening: str, job: str, stack: ExitStack) -> tuple[Draw, float]:
        if json_log.is_on():
            json_log.emit("start", opening, job=job)
            return lambda one: json_log.emit("progress", one.headline(), job=job, **one.facts()), IN_LOG
        terminal.say(opening, "dim")
        return (self._live(stack), ON_TERMINAL) if sys.stderr.isatty() else (self._log, IN_LOG)

    def _keep_drawing(self, db: Database, stored: StoredJob, draw: Draw, interval: float) -> None:
        wait = interval / 2
        while not self._over.wait(wait):
            began = time.thread_time()
            with suppress(StoreError, OSError):  # the worker tells of these
                draw(self._snapshot(db, stored))
            wait = max(interval, (time.thread_time() - began) / SHARE_OF_CPU)

    def _snapshot(self, db: Database, stored: StoredJob) -> Snapshot:
        now, counts, samples = db.now(), overview.counts(db, stored.id), self._samples
        samples.append((time.monotonic(), counts["pages"]))
        while len(samples) > 2 and samples[0][0] < samples[-1][0] - RATE_WINDOW:
            samples.popleft()
        rate = max(samples[-1][1] - samples[0][1], 0) / (samples[-1][0] - samples[0][0])
        slow = budget_statuses(db, stored, now, with_work=True, most=MOST_HOSTS)
        left = time_left(slow, counts["queued"], rate, now)
        files, reading = archives.total(db, stored.id), archives.under_way(db, stored.id, MOST_HOSTS)
        return Snapshot(counts, rate, left, slow, now, files, reading)

    def _log(self, snapshot: Snapshot) -> None:
        terminal.say("\n".join([snapshot.headline(), *snapshot.waits()]))

    def _live(self, stack: ExitStack) -> Draw:
        from rich.console import Group
        from rich.live import Live
        from rich.progress_bar import ProgressBar

        live = stack.enter_context(
            Live(
                console=terminal.console(),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
        )

        def draw(snapshot: Snapshot) -> None:
            pages, queued = snapshot.counts["pages"], snapshot.counts["queued"] + snapshot.counts["running"]
            lines = [terminal.styled(snapshot.headline(), "bold"), *map(terminal.styled, snapshot.waits())]
            if self._stop:
                lines.append(terminal.styled("Finishing what is in flight. Ctrl-C again drops it.", "yellow"))
            total = None if snapshot.files and snapshot.files.unread else max(pages + queued, 1)
            bar = ProgressBar(total=total, completed=pages, width=60, complete_style="green")
            live.update(Group(bar, terminal.styled(""), *lines), refresh=True)

        return draw
