"""Whether a job's rows are all there. The summary, `status`, reports, the dashboard and metrics ask here."""

from dataclasses import asdict, dataclass, replace

from mannerly.export.rows import Rows
from mannerly.rules.expect import Counts
from mannerly.status.problem import Cause, Problem
from mannerly.status.row_problems import source_problems, unmet_expectations
from mannerly.status.site_problems import site_problems
from mannerly.status.task_problems import TaskProblems
from mannerly.store import Database, chains, losses, overview, runs, twins
from mannerly.store.jobs import StoredJob
from mannerly.store.runs import Outcome
from mannerly.store.unit import transaction

MOST_PAGES_TO_COUNT = 2000
"""If no run has counted the rows as they are now, a job of up to so many pages is counted on demand."""

_UNCOUNTED = Problem(
    "The rows have not been checked since the store last changed.",
    (),
    "Run the same crawl command again. It asks only for what is missing.",
    Cause.WAITING,
)


@dataclass(frozen=True, slots=True)
class Judgement:
    complete: bool
    counts: Counts | None
    """None while they are not known."""
    problems: tuple[Problem, ...]
    of_rows: tuple[Problem, ...] = ()
    """Those of the problems that only a pass over the rows shows."""

    @property
    def rows(self) -> int | None:
        return self.counts.rows if self.counts else None

    @property
    def meets_expectations(self) -> bool:
        return not any(problem.code in (Cause.DROP, Cause.MIN_ROWS) for problem in self.problems)


def judge(db: Database, stored: StoredJob, rows: Rows, tolerate: float) -> Judgement:
    """No run is under way, and `rows` has been iterated."""
    found = _problems_in_store(db, stored, tolerate, is_running=False)
    of_rows: list[Problem] = []
    for source_id, of_source in rows.sources.items():
        if of_source.tally.pages or not found:  # otherwise what was found already is the cause
            of_rows += source_problems(db, stored, source_id, of_source)
    of_rows += unmet_expectations(db, stored, rows)
    return Judgement(not (found or of_rows), rows.counts, (*found, *of_rows), tuple(of_rows))


def record(db: Database, stored: StoredJob, run_id: int, judged: Judgement, tolerate: float) -> None:
    runs.record(db, run_id, _outcome(db, stored, judged, tolerate))


def judgement_of(db: Database, stored: StoredJob, *, is_running: bool) -> Judgement:
    """At any moment. What the last run found in the rows stands while the pages are the same."""
    last = _last_outcome(db, stored)
    tolerate, pages = last.tolerate if last else 0.0, overview.counts(db, stored.id)["pages"]
    is_counted = last is not None and last.pages == pages
    if not (is_running or is_counted) and pages <= MOST_PAGES_TO_COUNT:
        return judge(db, stored, _tallied(db, stored), tolerate)
    found = _problems_in_store(db, stored, tolerate, is_running=is_running)
    if last and is_counted and not is_running:
        of_rows = [replace(Problem(**one), examples=tuple(one["examples"])) for one in last.problems]
        return Judgement(not (found or of_rows), last.counts, (*found, *of_rows), tuple(of_rows))
    counts = None if any(source.extract for source in stored.job.source) else Counts(pages, {})
    return Judgement(False, counts, tuple(found if found or is_running else [_UNCOUNTED]))


def accept(db: Database, stored: StoredJob) -> Judgement:
    """Make today's rows the baseline, with the twins and the listings' ends. Returns what is left."""
    last = _last_outcome(db, stored)
    tolerate = last.tolerate if last else 0.0
    with transaction(db, exclusive=True) as unit:
        twins.accept(unit, stored.id)
        losses.accept_ends(unit, stored.id)
        chains.accept(unit, stored)
        run_id = runs.begin(db, stored.id, None, unit.now)
    try:
        chains.prune(db, stored)
        rows = _tallied(db, stored)
        runs.record(db, run_id, Outcome(False, tolerate, 0, rows.counts, [], accepted=True))
        judged = judge(db, stored, rows, tolerate)
        runs.record(db, run_id, _outcome(db, stored, judged, tolerate)._replace(accepted=True))
    finally:
        runs.end(db, run_id)
    return judged


def _problems_in_store(
    db: Database, stored: StoredJob, tolerate: float, *, is_running: bool
) -> list[Problem]:
    return [*site_problems(db, stored), *TaskProblems(db, stored).find(tolerate, with_waiting=not is_running)]


def _last_outcome(db: Database, stored: StoredJob) -> Outcome | None:
    return next((run.outcome for run in runs.latest(db, stored.id, 1)), None)


def _tallied(db: Database, stored: StoredJob) -> Rows:
    rows = Rows(db, stored)
    rows.tally()
    return rows


def _outcome(db: Database, stored: StoredJob, judged: Judgement, tolerate: float) -> Outcome:
    assert judged.counts, "only a judgement of the rows is kept"
    pages = overview.counts(db, stored.id)["pages"]
    return Outcome(judged.complete, tolerate, pages, judged.counts, [*map(asdict, judged.of_rows)])
