"""How a run ends: its rows are written and judged."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mannerly.export import counting, files, kept_file
from mannerly.export.rows import Rows
from mannerly.model import TaskState
from mannerly.status import judgement, notifications
from mannerly.status.judgement import Judgement
from mannerly.status.problem import Problem
from mannerly.store import Database, chains, opt_outs, overview, retention, runs, twins
from mannerly.store.jobs import StoredJob

__all__ = ["Problem", "Summary", "conclude", "conclude_cycle", "interruption"]


@dataclass(frozen=True, slots=True)
class Summary:
    """What a job has in the store after a run. The counts cover all its runs."""

    job: str
    tasks: dict[str, int]
    """How many are in each state."""
    rows: int
    requests: int
    throttled: int
    problems: tuple[Problem, ...]
    interrupted: bool
    output: str | None = None
    """The file that has the rows. It is beside the one asked for if they fall short of `[expect]`."""

    @property
    def complete(self) -> bool:
        """Whether the rows are all that the job asks for."""
        return not self.problems and not self.interrupted


def conclude(db: Database, stored: StoredJob, run_id: int, tolerate: float, output: Path | None) -> Summary:
    return _conclude(db, stored, run_id, tolerate, output)[0]


def conclude_cycle(
    db: Database, stored: StoredJob, run_id: int, tolerate: float
) -> tuple[Summary, int | None]:
    """For `watch`. Also gives a digest of the rows, if they meet the expectations."""
    return _conclude(db, stored, run_id, tolerate, None)


def _conclude(
    db: Database, stored: StoredJob, run_id: int, tolerate: float, output: Path | None
) -> tuple[Summary, int | None]:
    opt_outs.apply(db, stored)
    chains.prune(db, stored)
    twins.regroup(db, stored, runs.last_good_at(db, stored.id))
    rows, written = Rows(db, stored), None
    # Writing the rows counts them, but a WARC file gets pages instead.
    is_counted_apart = output is None or files.is_archive(output)

    @cache
    def judged() -> Judgement:
        if is_counted_apart:
            counting.count(rows)
        return judgement.judge(db, stored, rows, tolerate)

    if output:
        written = files.write(
            output, Rows(db, stored) if is_counted_apart else rows, lambda: judged().meets_expectations
        )
        if written != output:
            kept_file.remove_barred_rows(db, stored, output)
        else:
            kept_file.remove_unaccepted(db, output)
    judgement.record(db, stored, run_id, judged(), tolerate)
    digest = sum(maker.tally.digest for maker in rows.sources.values())
    notifications.notify(db, stored, judged(), digest)
    retention.trim(db, stored)
    summary = _summary(db, stored, rows.count, judged().problems, written)
    return summary, digest if judged().meets_expectations else None


def interruption(db: Database, stored: StoredJob) -> Summary:
    return _summary(db, stored, 0, (), None, interrupted=True)


def _summary(
    db: Database,
    stored: StoredJob,
    rows: int,
    problems: tuple[Problem, ...],
    output: Path | None,
    *,
    interrupted: bool = False,
) -> Summary:
    counts = overview.counts(db, stored.id)
    tasks = {state.value: counts[state] for state in TaskState}
    requests, throttled, file = counts["requests"], counts["throttled"], str(output) if output else None
    return Summary(stored.job.name, tasks, rows, requests, throttled, problems, interrupted, file)
