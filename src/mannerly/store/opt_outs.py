"""A job with a purpose loses the rows that an opt-out covers."""

from collections import defaultdict
from typing import Literal

from mannerly.job import Job
from mannerly.model import TaskState
from mannerly.rules.opt_outs import feed_signal
from mannerly.rules.reasons import Code, Note
from mannerly.rules.rights import Signal
from mannerly.rules.site import Site
from mannerly.rules.tasks import Trail
from mannerly.store import captures, policies
from mannerly.store.captures import TaskUpdate
from mannerly.store.database import Database, Row
from mannerly.store.deliveries import Held
from mannerly.store.jobs import StoredJob
from mannerly.store.task_rows import IS_CHAINED, IS_RULED_OUT, OF_JOB, TASK_COLUMNS, task_from
from mannerly.store.tasks import TRANSITIONS, Event
from mannerly.store.unit import transaction

BATCH = 5000


def apply(db: Database, stored: StoredJob) -> None:
    """Judge the pages of each lane whose policy files have changed since it was last judged."""
    if not stored.job.purpose:
        return
    lanes = defaultdict(list)
    for *lane, digest in db.rows(
        """SELECT lane.id, source_id, origin.id, origin.url, judged_under, digest
           FROM lane JOIN origin ON origin.id = lane.origin_id
           JOIN policy ON policy.origin_id = origin.id AND newest
           WHERE job_id = $1 AND pages > 0 AND digest IS NOT NULL""",
        stored.id,
    ):
        lanes[tuple(lane)].append(digest.hex()[:16])
    for (lane_id, source_id, origin_id, origin, judged_under), digests in lanes.items():
        entry, under = (
            stored.sources.get(source_id),
            " ".join([stored.job.purpose, stored.job.agent, *sorted(digests)]),
        )
        if entry and entry.source.kind != "warc" and not entry.source.permission and under != judged_under:
            _judge(db, stored.job, lane_id, Site.of(origin, policies.newest(db, origin_id), stored.job))
            with db.transaction():
                db.run("UPDATE lane SET judged_under = $2 WHERE id = $1", lane_id, under)


def any_among(db: Database, job_id: int, held: Held) -> bool:
    sql = f"SELECT id FROM task WHERE {OF_JOB} AND {IS_RULED_OUT}"
    return any(task_id in held for task_id in db.column(sql, job_id))


def of_pages(db: Database, source_id: int) -> list[Row]:
    """The URL of each page that gives no rows because of its own opt-out, and what that says."""
    sql = "SELECT url, note FROM task WHERE source_id = $1 AND note_code IS NOT NULL AND note_code = $2"
    return db.rows(f"{sql} ORDER BY id", source_id, Note.OPT_OUT)


def feed_terms(db: Database, column: Literal["id", "source_id"], value: int) -> dict[int, Signal]:
    """By task, what a feed has said of its use."""
    sql = f"""SELECT id, trail FROM task WHERE {column} = $1 AND {IS_CHAINED} AND trail LIKE '%"terms":%'"""
    return {task_id: feed_signal(Trail.from_json(trail)) for task_id, trail in db.rows(sql, value)}


def _judge(db: Database, job: Job, lane_id: int, site: Site) -> None:
    task_ids = db.column("SELECT id FROM task WHERE lane_id = $1 AND gives_rows", lane_id)
    for start in range(0, len(task_ids), BATCH):
        rows = db.rows(
            f"SELECT {TASK_COLUMNS}, state FROM task WHERE id = ANY($1)", task_ids[start : start + BATCH]
        )
        now, denied = db.now(), defaultdict(list)
        for row in rows:
            task, state = task_from(row), TaskState(row[-1])
            if state in TRANSITIONS[Event.OPT_OUT].before and (
                rule := site.opt_out(task.url, job.agent, job.purpose, now)
            ):
                denied[state].append(TaskUpdate(task, TaskState.DENIED, Code.OPT_OUT.reason(rule=rule)))
        for state, updates in denied.items():
            with transaction(db, exclusive=True) as unit:
                captures.conclude(unit, Event.OPT_OUT, state, updates)
