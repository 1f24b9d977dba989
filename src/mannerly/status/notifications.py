"""What a job's webhook is told: each change of state, once."""

import json
import logging
import time
from collections.abc import Iterator
from typing import NamedTuple

from mannerly.errors import JobError
from mannerly.gate.waits import budget_statuses
from mannerly.job import secrets
from mannerly.model import BudgetState
from mannerly.net import webhook
from mannerly.status.judgement import Judgement
from mannerly.status.problem import Cause, Problem
from mannerly.store import Database, jobs
from mannerly.store.jobs import StoredJob
from mannerly.text import counted

RETRY_DELAYS = (1.0, 4.0)
MOST_PAUSES = 1000

log = logging.getLogger("mannerly")


class State(NamedTuple):
    """What the webhook has been told so far."""

    paused: list[str]
    causes: list[str]
    """The codes of its problems."""
    rows: int | None
    """A digest of the last rows that met the expectations."""


class Event(NamedTuple):
    name: str | None
    """None for a change of state that is kept, but not sent."""
    text: str
    state: State
    """What the webhook knows once it has had this."""


def events(told: State, pauses: dict[str, str], judged: Judgement | None, digest: int) -> Iterator[Event]:
    """A cause is news only the first time, until the job has recovered."""
    new = [name for name in pauses if name not in told.paused]
    told = told._replace(paused=sorted(pauses))
    text = "; ".join(f"{name} is paused: {pauses[name]}" for name in new[:10])
    yield Event("paused" if new else None, text, told)
    if judged is None:
        return
    if fresh := [one for one in judged.problems if _cause(one) not in told.causes]:
        told = told._replace(causes=sorted({*told.causes, *map(_cause, fresh)}))
        yield Event("incomplete", "\n".join(map(str, fresh)), told)
    rows = counted(judged.rows or 0, "row")
    if judged.complete and told.causes:
        told = told._replace(causes=[])
        yield Event("recovered", f"It is complete again, with {rows}.", told)
    if judged.meets_expectations and told.rows != digest:
        is_first, told = told.rows is None, told._replace(rows=digest)
        yield Event(None if is_first else "changed", f"The rows have changed. There are {rows}.", told)


def _cause(problem: Problem) -> str:
    """One redesign shows first as a drop, and then as a field that matches nothing."""
    return Cause.DROP if problem.code in (Cause.FIELD, Cause.NO_ROWS, Cause.MIN_ROWS) else problem.code


def notify(db: Database, stored: StoredJob, judged: Judgement | None = None, digest: int = 0) -> None:
    """Without a judgement, only pauses are told. What cannot be delivered is tried after the next run."""
    if not stored.job.notify:
        return
    found = budget_statuses(db, stored, db.now(), with_work=True, most=MOST_PAUSES)
    pauses = {one.name: one.reason for one in found if one.state is BudgetState.PAUSED}
    told = State(*json.loads(jobs.notified(db, stored.id) or "[[], [], null]"))
    for event in events(told, pauses, judged, digest):
        if event.name and (fault := _deliver(stored, event.name, event.text)):
            log.warning("The webhook was not told of %r (%s). It is tried again later.", event.name, fault)
            return
        if event.state != told:
            jobs.note_notified(db, stored.id, json.dumps(told := event.state))


def _deliver(stored: StoredJob, event: str, text: str) -> str | None:
    job = stored.job
    try:
        url = secrets.expand(job.notify or "")
    except JobError as error:
        return str(error)
    message = {"event": event, "job": job.name, "text": f"{job.name}: {text}"}
    fault = webhook.post(url, message, job.user_agent)
    for delay in RETRY_DELAYS:
        if fault:
            time.sleep(delay)
            fault = webhook.post(url, message, job.user_agent)
    return fault
