"""A crawl's closing summary, for a person or as an event in the JSON log."""

import time
from dataclasses import asdict
from pathlib import Path

from mannerly.cli import json_log, terminal
from mannerly.cli.accounts import accounts
from mannerly.cli.progress import Progress
from mannerly.cli.verdict import show_problems, store_flag, verdict
from mannerly.gate.waits import budget_statuses
from mannerly.model import TaskState
from mannerly.rules.reasons import Code
from mannerly.status.job import reviews
from mannerly.status.summary import Summary
from mannerly.store import jobs, open_store, overview
from mannerly.text import counted
from mannerly.units import spoken_duration

MOST_REVIEWS = 5


def show_summary(summary: Summary, progress: Progress, output: Path | None) -> None:
    elapsed = spoken_duration(time.monotonic() - progress.began)
    sent = summary.requests - progress.requests_before
    spent = f"{elapsed} and {counted(sent, 'request')}" if sent else elapsed
    if summary.interrupted:
        terminal.say(f"\nInterrupted after {spent}. Nothing is lost.", "bold yellow")
    else:
        written = f" in {summary.output}" if output else ""
        headline = f"\n{verdict(summary.rows, complete=summary.complete)}{written}, after {spent}."
        terminal.say(headline, "bold green" if summary.complete else "bold red")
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


def emit_summary(summary: Summary) -> None:
    word = "Interrupted" if summary.interrupted else None
    level = "info" if summary.complete else "warning"
    message = f"{verdict(summary.rows, complete=summary.complete, instead=word)}."
    json_log.emit("summary", message, level=level, complete=summary.complete, **asdict(summary))
