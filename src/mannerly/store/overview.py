"""What people ask of a job, a source or a URL. Counters and indexes answer, so size does not slow it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mannerly.model import PLAIN_GET, RequestSpec, TaskState
from mannerly.parse import urls
from mannerly.rules.reasons import Code, Reason
from mannerly.rules.tasks import task_key
from mannerly.store.database import Database, Row
from mannerly.store.task_rows import (
    IS_POLICY,
    reason_from,
)
from mannerly.store.unit import COUNTERS

_ACTIVE_LANES = "lane JOIN source ON source.id = lane.source_id AND active AND source.job_id = $1"
_IN_JOB = f"lane_id IN (SELECT lane.id FROM {_ACTIVE_LANES} WHERE {{}})"
_SUMS = ", ".join(f"coalesce(sum({name}), 0)" for name in COUNTERS)


class Group(NamedTuple):
    """Tasks that have something in common, and one of them."""

    label: str
    size: int
    example: str


class BudgetRow(NamedTuple):
    id: int
    name: str
    state: str
    debits: int
    in_flight: int
    egress: str | None
    limits: str | None
    due_at: float | None
    waits_for: Reason | None
    queued: int
    pages: int
    requests: int
    throttled: int


def counts(db: Database, job_id: int) -> dict[str, int]:
    """Tasks in each state; and pages, links out of scope, requests and throttled ones."""
    return dict(zip(COUNTERS, db.rows(f"SELECT {_SUMS} FROM {_ACTIVE_LANES}", job_id)[0], strict=True))


def counts_by_source(db: Database, job_id: int) -> dict[int, dict[str, int]]:
    rows = db.rows(f"SELECT source_id, {_SUMS} FROM {_ACTIVE_LANES} GROUP BY source_id", job_id)
    return {row[0]: dict(zip(COUNTERS, row[1:], strict=True)) for row in rows}


def queued_waiting_for(db: Database, source_id: int, what: Code) -> int:
    sql = "SELECT coalesce(sum(queued), 0) FROM lane WHERE source_id = $1 AND wait_code = $2"
    return int(db.value(sql, source_id, what))


def budgets(
    db: Database, job_id: int, *, with_work: bool = False, most: int = 2**31, only: int | None = None
) -> list[BudgetRow]:
    """A job's budgets: first those with work that are parked, then those with the longest wait."""
    rows = db.rows(
        f"""SELECT budget.id, name, state, debits, in_flight, egress, limits, due_at, waits_for, queued,
                   pages, requests, throttled
            FROM (SELECT budget_id,
                         min(CASE WHEN queued > 0 THEN wait_code || ' ' || waits_for END) AS waits_for,
                         sum(queued) AS queued, sum(pages) AS pages, sum(requests) AS requests,
                         sum(throttled) AS throttled
                  FROM {_ACTIVE_LANES} WHERE $4 IN (0, budget_id) GROUP BY budget_id) AS lanes
            JOIN budget ON budget.id = lanes.budget_id
            JOIN queue ON queue.budget_id = budget.id AND queue.job_id = $1
            WHERE queued > 0 OR (NOT $2 AND (requests > 0 OR limits IS NOT NULL))
            ORDER BY queued > 0 DESC, (due_at IS NULL AND in_flight = 0) DESC, coalesce(due_at, 0) DESC, name
            LIMIT $3""",
        *(job_id, with_work, most, only or 0),
    )
    return [BudgetRow._make((*row[:8], row[8] and Reason(*row[8].split(" ", 1)), *row[9:])) for row in rows]


def reasons(db: Database, job_id: int, state: TaskState, most: int) -> list[Group]:
    """Why tasks are in this state, the commonest first."""
    return _groups(
        db.rows(
            f"""SELECT coalesce(reason, ''), count(*), min(url) FROM task
                WHERE {_IN_JOB.format(f"{state} > 0")} AND state = $2 AND NOT {IS_POLICY}
                GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT $3""",
            *(job_id, state, most),
        )
    )


def examples(
    db: Database, job_id: int, states: Sequence[TaskState], most: int, condition: str = "TRUE"
) -> list[Row]:
    """The URL, state and reason of some tasks in these states."""
    return db.rows(
        f"""SELECT url, state, coalesce(reason, '') FROM task
            WHERE {_IN_JOB.format(" + ".join(states) + " > 0")} AND state = ANY($2) AND NOT {IS_POLICY}
              AND {condition} LIMIT $3""",
        *(job_id, list(states), most),
    )


def dead_ends(
    db: Database, job_id: int, states: Sequence[str], text: str, after: int, most: int
) -> list[Row]:
    """The id, URL, state and reason of tasks in these states that have `text` in their URL or reason."""
    pattern = "%{}%".format(re.sub(r"[!%_]", r"!\g<0>", text))
    return db.rows(
        f"""SELECT id, url, state, coalesce(reason, '') FROM task
            WHERE {_IN_JOB.format("TRUE")} AND state = ANY($2) AND NOT {IS_POLICY} AND id > $4
              AND lower(url || ' ' || coalesce(reason, '')) LIKE lower($3) ESCAPE '!' ORDER BY id LIMIT $5""",
        *(job_id, list(states), pattern, after, most),
    )


def failures_by_code(db: Database, job_id: int) -> dict[str | None, int]:
    return dict(
        db.rows(
            f"""SELECT reason_code, count(*) FROM task
                WHERE {_IN_JOB.format("failed > 0")} AND state = 'failed' AND NOT {IS_POLICY} GROUP BY 1""",
            job_id,
        )
    )


def endings(db: Database, job_id: int) -> list[Group]:
    """Why listings have ended, of those that reached a page which says so."""
    return _groups(
        db.rows(
            """SELECT ending, count(*), min(url) FROM task JOIN source ON source.id = source_id
               WHERE job_id = $1 AND active AND ending IS NOT NULL GROUP BY ending ORDER BY 2 DESC, 1""",
            job_id,
        )
    )


def short_listings(db: Database, job_id: int, most: int) -> list[Row]:
    """The last page of listings that gave fewer items than their stated total, and how many fewer."""
    return db.rows(
        """SELECT url, shortfall FROM task JOIN source ON source.id = source_id
           WHERE job_id = $1 AND active AND ending IS NOT NULL AND shortfall > 0 LIMIT $2""",
        *(job_id, most),
    )


def starts_ending(db: Database, source_id: int, ending: str, most: int) -> list[str]:
    return db.column(
        """SELECT url FROM task
           WHERE source_id = $1 AND ending IS NOT NULL AND ending = $2 AND role = 'start' LIMIT $3""",
        *(source_id, ending, most),
    )


def flagged_policies(db: Database, job_id: int, most: int) -> list[Row]:
    """The URL of each policy file that a person should look at, and why."""
    return db.rows(
        f"""SELECT url, review FROM policy WHERE newest AND review IS NOT NULL
            AND origin_id IN (SELECT origin_id FROM {_ACTIVE_LANES}) ORDER BY id LIMIT $2""",
        *(job_id, most),
    )


def worker_rows(db: Database, job_id: int) -> list[Row]:
    """Of each live worker: id, when it began, budgets held, requests in flight."""
    return db.rows(
        """SELECT worker.id, began_at, count(budget.id), coalesce(sum(in_flight), 0)
           FROM worker LEFT JOIN budget ON holder_id = worker.id
           WHERE job_id = $1 AND ended_at IS NULL GROUP BY worker.id, began_at ORDER BY worker.id""",
        job_id,
    )


def last_proxies(db: Database, job_id: int) -> str:
    """The proxies' health as JSON, from the worker that spoke last."""
    return (
        db.value("SELECT proxies FROM worker WHERE job_id = $1 ORDER BY seen_at DESC LIMIT 1", job_id) or "[]"
    )


class Known(NamedTuple):
    id: int
    url: str
    state: str
    reason: str | None
    role: str
    found_on: str | None
    depth: int
    page: int
    redirect: str | None
    ending: str | None
    capture_id: int | None
    budget_id: int
    origin_id: int
    fetched_at: float | None
    waits_for: Reason | None


def task_for(db: Database, source_id: int, url: str, spec: RequestSpec = PLAIN_GET) -> Known | None:
    found = db.row(
        """SELECT task.id, task.url, task.state, task.reason, task.role, parent.url, task.depth, task.page,
                  task.redirect, task.ending, task.capture_id, budget_id, origin_id, fetched_at,
                  wait_code, waits_for
           FROM task JOIN lane ON lane.id = task.lane_id LEFT JOIN capture ON capture.id = task.capture_id
           LEFT JOIN task AS parent ON parent.id = task.parent_id
           WHERE task.source_id = $1 AND task.key = $2""",
        *(source_id, task_key(url, spec)),
    )
    return Known._make((*found[:-2], reason_from(*found[-2:]))) if found else None


def jobs_with(db: Database, url: str, *, but: int) -> list[str]:
    """The names of the other jobs that have a task for this URL."""
    return db.column(
        """SELECT DISTINCT job.name FROM job JOIN source ON job_id = job.id AND active
           WHERE job.id <> $2 AND NOT transient
             AND EXISTS (SELECT 1 FROM task WHERE source_id = source.id AND key = $1) ORDER BY 1""",
        *(task_key(url), but),
    )


class Holding(NamedTuple):
    """The pages of one source at one origin."""

    origin_id: int
    origin: str
    named: bool
    """The user named its host, so it may be private."""
    pages: int


def holdings(db: Database, source_id: int) -> list[Holding]:
    rows = db.rows(
        """SELECT origin_id, url, named, pages FROM lane JOIN origin ON origin.id = origin_id
           WHERE source_id = $1 AND pages > 0 ORDER BY lane.id""",
        source_id,
    )
    return [Holding(origin_id, url, bool(named), pages) for origin_id, url, named, pages in rows]


def served_hosts(db: Database, job_id: int, most: int) -> list[str]:
    sql = "SELECT url FROM lane JOIN origin ON origin.id = origin_id WHERE job_id = $1 AND pages > 0 LIMIT $2"
    return [urls.host(f"{origin}/") for origin in db.column(sql, job_id, most)]


def origin_id(db: Database, origin: str) -> int | None:
    found: int | None = db.value("SELECT id FROM origin WHERE url = $1", origin)
    return found


def refused_since(db: Database, source_id: int) -> dict[int, str]:
    """By task, why a revisit was refused a page that the store still has."""
    return dict(
        db.rows(
            """SELECT id, reason FROM task WHERE state = 'refused' AND gives_rows
               AND lane_id IN (SELECT id FROM lane WHERE source_id = $1 AND refused > 0)""",
            source_id,
        )
    )


def removed(db: Database, source_id: int) -> Iterator[tuple[str, str]]:
    """Each URL that a takedown has erased or blocked, with the reason."""
    lanes = db.column("SELECT id FROM lane WHERE source_id = $1 AND removed > 0 ORDER BY id", source_id)
    for lane_id in lanes:
        yield from db.rows(
            "SELECT url, reason FROM task WHERE lane_id = $1 AND state = 'removed' ORDER BY id", lane_id
        )


def _groups(rows: list[Row]) -> list[Group]:
    return [Group(*row) for row in rows]
