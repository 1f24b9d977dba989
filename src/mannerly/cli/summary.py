"""The closing summary: every URL accounted for, and the next command."""

import shlex
import time
from dataclasses import asdict
from pathlib import Path

from mannerly.cli import events, terminal
from mannerly.cli.options import store_to_name
from mannerly.cli.progress import Progress
from mannerly.gate.waits import budget_statuses
from mannerly.model import TaskState
from mannerly.status.job import reviews
from mannerly.status.summary import Summary
from mannerly.store import Database, archives, jobs, open_store, overview
from mannerly.store.jobs import StoredJob
from mannerly.text import counted
from mannerly.units import spoken_duration

MOST_REASONS = 3
MOST_REVIEWS = 5


def show_summary(summary: Summary, progress: Progress, output: Path | None, *, advise: bool) -> None:
    elapsed = spoken_duration(time.monotonic() - progress.began)
    sent = summary.requests - progress.requests_before
    spent = f"{elapsed} and {counted(sent, 'request')}" if sent else elapsed
    word, style = ("Complete", "green") if summary.complete else ("Incomplete", "red")
    if summary.interrupted:
        terminal.say(f"\nInterrupted after {spent}. Nothing is lost.", "bold yellow")
    else:
        written = f" in {output}" if output else ""
        terminal.say(f"\n{word}: {counted(summary.rows, 'row')}{written}, after {spent}.", f"bold {style}")
    with open_store(progress.place) as db:
        stored = jobs.find(db, summary.job)
        terminal.show(terminal.table(["", "", ""], accounts(db, stored)))
        found = budget_statuses(db, stored, db.now(), with_work=True, most=MOST_REVIEWS)
        for review in reviews(db, stored, [] if summary.problems else found)[:MOST_REVIEWS]:
            terminal.say(f"\nWorth a look: {review.subject} {review.reason}", "yellow")
    suffix = f" --store {shlex.quote(store)}" if (store := store_to_name(progress.place)) else ""
    for problem in summary.problems:
        terminal.say(f"\n{problem.message}", "bold")
        terminal.say(
            "\n".join(f"  {line}" for line in (*problem.examples, _with_store(problem.advice, suffix)))
        )
    if summary.interrupted:
        terminal.say("\nNext: run the same command again to go on.")
    elif advise and summary.rows and not output:
        terminal.say(f"\nNext: mannerly export -o rows.csv{suffix}")


def emit_summary(summary: Summary) -> None:
    word = "Interrupted" if summary.interrupted else "Complete" if summary.complete else "Incomplete"
    level = "info" if summary.complete else "warning"
    message = f"{word}: {counted(summary.rows, 'row')}."
    events.emit("summary", message, level=level, complete=summary.complete, **asdict(summary))


def accounts(db: Database, stored: StoredJob) -> list[tuple[int, str, str]]:
    """A count, a state and the reasons, for each state that has tasks; then what is no task."""
    counts = overview.counts(db, stored.id)
    lines = [
        (counts[state], state.value, _reasons(db, stored, state, counts))
        for state in TaskState
        if counts[state]
    ]
    if counts["outside"]:
        lines.append((counts["outside"], "link" if counts["outside"] == 1 else "links", "out of scope"))
    if counts["throttled"]:
        lines.append((counts["throttled"], "throttled", f"of {counted(counts['requests'], 'request')}"))
    lines += [
        (group.size, "listing" if group.size == 1 else "listings", f"ended: {group.label}")
        for group in overview.endings(db, stored.id)
    ]
    if read := archives.total(db, stored.id):
        files = f"from {counted(read.files, 'WARC file')}"
        outside = f"; {read.outside:,} out of scope" if read.outside else ""
        lines.append((read.records, "record" if read.records == 1 else "records", files + outside))
    return lines


def _reasons(db: Database, stored: StoredJob, state: TaskState, counts: dict[str, int]) -> str:
    if state is TaskState.DONE:
        others = counts["done"] - counts["pages"]
        pages = f"{counted(counts['pages'], 'page')}, and " if counts["pages"] else ""
        return f"{pages}{others:,} that only led on" if others > 0 else ""
    if state in (TaskState.QUEUED, TaskState.RUNNING):
        return ""
    groups = overview.reasons(db, stored.id, state, MOST_REASONS)
    if len(groups) == 1:
        return groups[0].label
    rest = counts[state] - sum(group.size for group in groups)
    return "\n".join(
        [f"{group.label} ({group.size:,})" for group in groups] + [f"other reasons ({rest:,})"] * (rest > 0)
    )


def _with_store(advice: str, suffix: str) -> str:
    pieces = advice.split("`")
    return "`".join(piece + suffix if piece.startswith("mannerly ") else piece for piece in pieces)
