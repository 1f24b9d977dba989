"""The closing summary: every URL accounted for, and the next command."""

import shlex
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from mannerly.cli import events, terminal
from mannerly.cli.options import store_to_name
from mannerly.cli.progress import Progress
from mannerly.gate.waits import budget_statuses
from mannerly.model import TaskState
from mannerly.rules.reasons import Code, Note
from mannerly.status.job import reviews
from mannerly.status.problem import Problem
from mannerly.status.summary import Summary
from mannerly.store import Database, archives, jobs, losses, open_store, overview
from mannerly.store.jobs import StoredJob
from mannerly.text import counted
from mannerly.units import spoken_duration

MOST_REASONS = 3
MOST_REVIEWS = 5
MOST_PAGERS = 100_000


def show_summary(summary: Summary, progress: Progress, output: Path | None) -> None:
    elapsed = spoken_duration(time.monotonic() - progress.began)
    sent = summary.requests - progress.requests_before
    spent = f"{elapsed} and {counted(sent, 'request')}" if sent else elapsed
    word, style = ("Complete", "green") if summary.complete else ("Incomplete", "red")
    if summary.interrupted:
        terminal.say(f"\nInterrupted after {spent}. Nothing is lost.", "bold yellow")
    else:
        written = f" in {summary.output}" if output else ""
        terminal.say(f"\n{word}: {counted(summary.rows, 'row')}{written}, after {spent}.", f"bold {style}")
        if output and summary.output != str(output):
            terminal.say(f"{output} keeps its earlier rows.")
    with open_store(progress.place) as db:
        stored = jobs.find(db, summary.job)
        terminal.show(terminal.table(["", "", ""], accounts(db, stored)))
        found = budget_statuses(db, stored, db.now(), with_work=True, most=MOST_REVIEWS)
        is_soft = f"reason_code = '{Code.SOFT_404}'"
        if soft := overview.examples(db, stored.id, [TaskState.GONE], MOST_REVIEWS, is_soft):
            terminal.say("\n".join(["\nTaken for not-found pages:", *(f"  {row[0]}" for row in soft)]))
        for review in reviews(db, stored, [] if summary.problems else found)[:MOST_REVIEWS]:
            terminal.say(f"\nWorth a look: {review.subject} {review.reason}", "yellow")
    suffix = store_flag(progress.place)
    show_problems(summary.problems, suffix)
    if summary.interrupted:
        terminal.say("\nNext: run the same command again to go on.")
    elif summary.rows and not output:
        terminal.say(f"\nNext: mannerly export -o rows.csv{suffix}")


def store_flag(place: str) -> str:
    return f" --store {shlex.quote(store)}" if (store := store_to_name(place)) else ""


def show_problems(problems: Iterable[Problem], suffix: str, *, data: bool = False) -> None:
    """`suffix` is added to each suggested command."""
    for problem in problems:
        terminal.say(f"\n{problem.message}", "bold", data=data)
        lines = (*problem.examples, _with_store(problem.advice, suffix))
        terminal.say("\n".join(f"  {line}" for line in lines), data=data)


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
    pagers = Counter(key for _, key in losses.noted(db, stored.id, Note.PAGER, MOST_PAGERS))
    lines += [
        (count, "pager" if count == 1 else "pagers", f"found: {key}")
        for key, count in pagers.most_common(MOST_REASONS)
    ]
    if read := archives.total(db, stored.id):
        files = f"from {counted(read.files, 'WARC file')}"
        outside = f"; {read.outside:,} out of scope" if read.outside else ""
        lines.append((read.records, "record" if read.records == 1 else "records", files + outside))
    return lines


def _reasons(db: Database, stored: StoredJob, state: TaskState, counts: dict[str, int]) -> str:
    if state is TaskState.DONE:
        opted_out = len(losses.noted(db, stored.id, Note.OPT_OUT, counts["done"]))
        others = counts["done"] - counts["pages"] - opted_out
        parts = [f"{opted_out:,} left out for opting out of {stored.job.purpose}"] if opted_out else []
        parts += [f"{others:,} with no rows, such as a redirect or sitemap"] if others > 0 else []
        return ", and ".join(
            [counted(counts["pages"], "page"), *parts] if parts and counts["pages"] else parts
        )
    if state in (TaskState.QUEUED, TaskState.RUNNING):
        return "max_pages is reached" if state is TaskState.QUEUED and _is_at_page_limit(db, stored) else ""
    groups = overview.reasons(db, stored.id, state, MOST_REASONS)
    if len(groups) == 1:
        return groups[0].label
    rest = counts[state] - sum(group.size for group in groups)
    return "\n".join(
        [f"{group.label} ({group.size:,})" for group in groups] + [f"other reasons ({rest:,})"] * (rest > 0)
    )


def _is_at_page_limit(db: Database, stored: StoredJob) -> bool:
    """Whether that is why every queued URL waits."""
    return all(
        (limit := stored.sources[source_id].source.max_pages) and counts.get("pages", 0) >= limit
        for source_id, counts in overview.counts_by_source(db, stored.id).items()
        if counts.get("queued") and source_id in stored.sources
    )


def _with_store(advice: str, suffix: str) -> str:
    pieces = advice.split("`")
    return "`".join(piece + suffix if piece.startswith("mannerly ") else piece for piece in pieces)
