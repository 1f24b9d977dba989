"""Apply a job's changed purpose to the archived pages that it has, without reading their files again."""

from mannerly.gate.plan import SourcePlan
from mannerly.job import Job
from mannerly.parse.document import Document
from mannerly.rules import opt_outs
from mannerly.rules.tasks import ParseResult, Task
from mannerly.store import Database, archives, bodies, captures, rereads
from mannerly.store.unit import transaction


def judge_again(db: Database, job: Job, source: SourcePlan) -> None:
    """A page that opts out of the purpose loses its rows, and one that no longer does has them back."""
    for batch in archives.outdated_pages(db, source.id, only_opted_out=not job.purpose):
        now = db.now()
        judged = [(task, parsed) for task in batch if (parsed := _judged(db, job, task, now))]
        with transaction(db, exclusive=True) as unit:
            present = archives.done_tasks(db, [task.id for task in batch])  # a takedown may have come between
            found = [(task, parsed) for task, parsed in judged if task in present]
            rereads.record(unit, found, {source.id: source.revision})


def _judged(db: Database, job: Job, task: Task, now: float) -> ParseResult | None:
    stored = captures.stored(db, task.capture_id) if task.capture_id else None
    if not stored or (body := bodies.load(db, stored.digest)) is None:
        return None
    page = Document(task.url, stored.headers, body).readable_page
    note = opt_outs.of_page(job, task.url, stored.headers, body, page, now)
    return ParseResult(gives_rows=not note, note=note)
