"""Drop a job's pages. Budgets, policy files, takedowns and the audit log stay.

Lanes stay too, and so does a task in flight, because running workers hold on to both.
"""

from typing import NamedTuple

from mannerly.errors import UsageError
from mannerly.store import bodies, jobs, lanes, tasks, workers
from mannerly.store.database import Database
from mannerly.store.packs import packer
from mannerly.store.task_rows import (
    IS_POLICY,
    OF_JOB,
    Where,
)
from mannerly.store.unit import UnitOfWork, transaction

_MAY_BE_FORGOTTEN = f"{OF_JOB} AND state NOT IN ('running', 'removed') AND NOT {IS_POLICY}"
_FETCHED_AT = "coalesce((SELECT fetched_at FROM capture WHERE id = capture_id), checked_at)"
_IS_SEED = "role IN ('start', 'listed') AND parent_id IS NULL"


class Forgotten(NamedTuple):
    pages: int
    freed: int
    """Bytes."""
    in_flight: int
    is_running: bool


def forget(db: Database, job_id: int, older_than: float | None = None) -> Forgotten:
    """Drop all that a job has, or what it fetched longer ago than that, earlier versions included."""
    with transaction(db, exclusive=True) as unit:
        now = unit.now
        is_running = bool(db.value("SELECT 1 FROM worker WHERE job_id = $1 AND ended_at IS NULL", job_id))
        before = _pages(db, job_id)
        if older_than is None:
            _drop(unit, _MAY_BE_FORGOTTEN, job_id, requeue=is_running)
            _start_over(db, job_id)
        else:
            _drop(
                unit,
                f"{_MAY_BE_FORGOTTEN} AND {_FETCHED_AT} <= $2",
                job_id,
                now - older_than,
                requeue=is_running,
            )
        _drop_earlier_versions(db, job_id, now - (older_than or 0.0))
        db.run("DELETE FROM script WHERE source_id IN (SELECT id FROM source WHERE job_id = $1)", job_id)
        freed = bodies.of(db).sweep()
        if older_than is None or unit.counts:  # which is empty if no task was dropped
            _reread_the_rest(unit, job_id)
        in_flight = db.value("SELECT coalesce(sum(running), 0) FROM lane WHERE job_id = $1", job_id)
        forgotten = Forgotten(before - _pages(db, job_id), freed, in_flight, is_running)
    packer.purge(db)
    return forgotten


def forget_bodies(db: Database, digests: list[bytes]) -> int:
    """Drop bodies that are lost, and queue again the pages that had them. Counts those."""
    lost = "SELECT id FROM capture WHERE digest = ANY($1::bytea[])"
    with transaction(db, exclusive=True) as unit:
        if any(peer.is_running(unit.now) for peer in workers.alive(db)):
            raise UsageError(f"Workers are using {db.label}. Stop them first, and run this again.")
        found = db.rows(
            f"""SELECT task.id, job_id, role FROM task JOIN source ON source.id = source_id
                WHERE capture_id IN ({lost})""",
            digests,
        )
        task_ids = [task_id for task_id, _, _ in found]
        tasks.forget(unit, Where("id = ANY($1) AND role <> 'archived'", task_ids))
        tasks.delete(unit, Where("id = ANY($1) AND role = 'archived'", task_ids))
        db.run("UPDATE task SET capture_id = NULL WHERE id = ANY($1)", task_ids)
        db.run(f"DELETE FROM capture WHERE id IN ({lost})", digests)
        for job_id in {job_id for _, job_id, role in found if role == "archived"}:
            _read_archives_again(db, job_id)
        for job_id in {job_id for _, job_id, _ in found}:
            _reread_the_rest(unit, job_id)
        bodies.of(db).sweep()
    packer.purge(db)
    return len(found)


def _pages(db: Database, job_id: int) -> int:
    return int(db.value("SELECT coalesce(sum(pages), 0) FROM lane WHERE job_id = $1", job_id))


def _drop(unit: UnitOfWork, chosen: str, *args: object, requeue: bool) -> None:
    """A run under way gets its starts back, or it would end with pages missing and call that complete."""
    if requeue:
        tasks.forget(unit, Where(f"{chosen} AND {_IS_SEED}", *args))
        chosen += f" AND NOT ({_IS_SEED} AND state = 'queued')"
    tasks.delete(unit, Where(chosen, *args))
    unit.db.run("DELETE FROM capture WHERE NOT EXISTS (SELECT 1 FROM task WHERE task.id = task_id)")


def _drop_earlier_versions(db: Database, job_id: int, before: float) -> None:
    db.run(
        f"""DELETE FROM capture WHERE fetched_at <= $2 AND EXISTS (
                SELECT 1 FROM task WHERE task.id = task_id AND {OF_JOB}
                                     AND capture_id IS DISTINCT FROM capture.id)""",
        *(job_id, before),
    )


def _start_over(db: Database, job_id: int) -> None:
    db.run("UPDATE job SET revisit_began = NULL WHERE id = $1", job_id)
    db.run("UPDATE source SET moves = '{}' WHERE job_id = $1", job_id)
    _read_archives_again(db, job_id)


def _read_archives_again(db: Database, job_id: int) -> None:
    db.run("DELETE FROM archive WHERE source_id IN (SELECT id FROM source WHERE job_id = $1)", job_id)


def _reread_the_rest(unit: UnitOfWork, job_id: int) -> None:
    """The pages that stay are read again, so that the next run finds the forgotten ones that they link to."""
    db = unit.db
    is_orphan = f"{OF_JOB} AND NOT EXISTS (SELECT 1 FROM task WHERE id = task_id)"
    db.run(f"DELETE FROM twin WHERE {is_orphan}", job_id)
    db.run(f"DELETE FROM twin_group WHERE {is_orphan} AND NOT accepted", job_id)
    db.run("UPDATE lane SET outside = 0 WHERE job_id = $1", job_id)
    db.run("UPDATE source SET revision = revision + 1, reread = TRUE WHERE job_id = $1", job_id)
    lanes.wake_all(unit, job_id)
    jobs.announce_change(db)
