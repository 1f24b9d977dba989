"""`keep`: delete old versions and old audit lines, so that a store reaches a steady size."""

from mannerly.job import Job
from mannerly.rules.gaps import LONGEST_MARGIN
from mannerly.store import bodies, runs
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob
from mannerly.store.packs import packer
from mannerly.store.task_rows import OF_JOB
from mannerly.units import DAY

TRIMS_PER_SPAN = 10
"""A trim looks at the whole store, so it runs only this often in the shortest `keep`, but at least daily."""


def trim(db: Database, stored: StoredJob) -> None:
    keep = stored.job.keep
    if not (spans := [span for span in (keep.versions, keep.audit) if span]):
        return
    with db.transaction(exclusive=True) as now:
        sql = "UPDATE job SET trimmed_at = $2 WHERE id = $1 AND coalesce(trimmed_at, 0) <= $3"
        if not db.run(sql, stored.id, now, now - min(min(spans) / TRIMS_PER_SPAN, DAY)):
            return
        baseline = runs.baseline(db, stored.id)
        if keep.versions:  # the baseline's pages are needed to tell a drop from the user's own edit
            _trim_versions(db, stored.id, min(now - keep.versions, (baseline and baseline.judged_at) or now))
        if keep.audit:
            _trim_audit(
                db, stored.id, now - max(keep.audit, _longest_quota(db)), baseline.id if baseline else 0
            )
        bodies.of(db).sweep()
    packer.purge(db)


def _trim_versions(db: Database, job_id: int, before: float) -> None:
    """Those replaced before then, unless a reader has yet to be told."""
    db.run(
        f"""DELETE FROM capture WHERE id IN (
                SELECT old.id FROM task JOIN capture AS old ON old.task_id = task.id
                WHERE {OF_JOB} AND old.id IS DISTINCT FROM capture_id AND EXISTS (
                    SELECT 1 FROM capture WHERE task_id = task.id AND id > old.id AND stored_at < $2)
                EXCEPT SELECT capture_id FROM reader_page)""",
        *(job_id, before),
    )


def _trim_audit(db: Database, job_id: int, before: float, baseline_id: int) -> None:
    """Each budget's newest line stays, since it tells its quotas that the older ones have expired."""
    db.run(
        """DELETE FROM request WHERE sent_at < $2 AND outcome <> 'running'
             AND worker_id IN (SELECT id FROM worker WHERE job_id = $1)
             AND (debit IS NULL OR debit < (SELECT debits FROM budget WHERE id = charged_to))""",
        *(job_id, before),
    )
    db.run(
        """DELETE FROM worker WHERE id IN (SELECT id FROM worker WHERE job_id = $1 AND ended_at < $2
                                           EXCEPT SELECT worker_id FROM request)""",
        *(job_id, before),
    )
    db.run("DELETE FROM run WHERE job_id = $1 AND ended_at < $2 AND id <> $3", job_id, before, baseline_id)
    db.run(
        """DELETE FROM policy WHERE id IN (
               SELECT id FROM policy WHERE NOT newest AND kind = 'robots' AND fetched_at < $2
                 AND origin_id IN (SELECT origin_id FROM lane WHERE job_id = $1)
               EXCEPT SELECT robots_id FROM capture EXCEPT SELECT robots_id FROM request)""",
        *(job_id, before),
    )


def _longest_quota(db: Database) -> float:
    """Of any job in the store, since jobs share their budgets."""
    jobs = map(Job.from_json, db.column("SELECT definition FROM job"))
    paced = (one for job in jobs for one in (*job.source, *job.budget.values()))
    return max((one.quota.seconds + LONGEST_MARGIN for one in paced if one.quota), default=0.0)
