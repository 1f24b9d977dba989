"""Begin a run. A command never changes a job that is running, or loosens its limits."""

from mannerly.errors import UsageError
from mannerly.job import Job
from mannerly.job.differences import differences
from mannerly.rules.naming import BudgetNames, loosening
from mannerly.store import budgets, jobs, runs, workers
from mannerly.store.database import Database
from mannerly.store.jobs import StoredJob
from mannerly.store.unit import UnitOfWork, transaction


def begin(db: Database, job: Job, callback: str | None = None) -> tuple[StoredJob, int]:
    """Record the job, or join those who run it. `callback` is the digest of a `links` function."""
    with transaction(db, exclusive=True) as unit:
        stored = _running(unit, job, callback) or _register(unit, job, has_callback=callback is not None)
        return stored, runs.begin(db, stored.id, callback, unit.now)


def begin_session(db: Database, job: Job) -> StoredJob:
    """A session's job is transient, and has no runs."""
    with transaction(db, exclusive=True) as unit:
        return _register(unit, job, transient=True)


def _running(unit: UnitOfWork, job: Job, callback: str | None) -> StoredJob | None:
    db = unit.db
    if (job_id := jobs.id_of(db, job.name)) is None:
        return None
    has_workers = job_id in workers.running_jobs(db, unit.now)
    others = runs.under_way(db, job_id, unit.now, has_workers=has_workers)
    if not (others or has_workers):
        runs.end_dead(db, job_id)
        return None
    stored = jobs.load(db, job_id)
    differing = differences(stored.job, job)
    if others and callback not in others.values():
        differing.append("the links function")
    if differing:
        where = f" ({', '.join(others)})" if others else ""
        raise UsageError(
            f"The job {job.name!r} is running{where}, and this command differs from it in "
            f"{'; '.join(differing)}. Nothing was changed. "
            "Wait for it or stop it, or give this one another --name."
        )
    return stored


def _register(
    unit: UnitOfWork, job: Job, *, transient: bool = False, has_callback: bool = False
) -> StoredJob:
    db = unit.db
    before = {job_id: budgets.names(db, job_id) for job_id in workers.running_jobs(db, unit.now)}
    stored = jobs.register(unit, job, transient=transient, has_callback=has_callback)
    for job_id, names in before.items() if job.budget else ():
        _require_same_limits(db, jobs.load(db, job_id), names)
    return stored


def _require_same_limits(db: Database, running: StoredJob, before: BudgetNames) -> None:
    after = budgets.names(db, running.id)
    for source_id, host in budgets.hosts_of(db, running.id):
        entry = running.sources.get(source_id)
        if entry and (change := loosening(running.job, entry.source, host, before, after)):
            raise UsageError(
                f"For {jobs.described(db, running.id)}, this job's `budget` would {change}. "
                "Nothing was changed. Wait for it or stop it, or give both the same budgets."
            )
