"""`mannerly status`."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING

from mannerly.cli import terminal
from mannerly.cli.options import AsJson, JobName, Store, stored_job

if TYPE_CHECKING:
    from mannerly.status.job import Status
    from mannerly.status.judgement import Judgement

MOST_BUDGETS = 20


def status(store: Store = None, job: JobName = None, as_json: AsJson = False) -> None:
    """Show if the rows are complete, and what each site waits for.

    \b
    Examples:
      mannerly status
      mannerly status --job prices --json
    """
    from mannerly.cli.accounts import accounts
    from mannerly.cli.verdict import show_problems, store_flag, verdict
    from mannerly.status.job import status_of
    from mannerly.status.judgement import judgement_of
    from mannerly.store import jobs, locate

    with stored_job(store, job) as (db, stored):
        found = status_of(db, stored) if as_json else status_of(db, stored, MOST_BUDGETS + 1)
        judged = judgement_of(db, stored, is_running=bool(found.workers))
        if as_json:
            terminal.print_json([_as_json(found, judged)])
            return
        terminal.say(
            f"{found.job}: {found.counts['pages']:,} pages from {found.counts['requests']:,} requests",
            "bold",
            data=True,
        )
        word = "Running" if found.workers else None
        terminal.say(f"{verdict(judged.rows, complete=judged.complete, instead=word)}.", data=True)
        terminal.show(terminal.table(["", "", ""], accounts(db, stored)), data=True)
        _show_fleet(found)
        show_problems(judged.problems, store_flag(locate(store)), data=True)
        if others := [name for name in jobs.names(db) if name != found.job]:
            terminal.say(f"\nOther jobs in this store: {', '.join(others)}", "dim", data=True)


def _show_fleet(found: "Status") -> None:
    from mannerly.units import spoken_duration

    def until(moment: float | None) -> str:
        return spoken_duration(moment - found.now) if moment else ""

    sections: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("budget", "state", "pages", "queued", "wait", "reason"): [
            (one.name, one.state, one.pages, one.queued, until(one.until), one.reason)
            for one in found.budgets[:MOST_BUDGETS]
        ],
        ("worker", "running for", "budgets", "in flight"): [
            (one.name, spoken_duration(found.now - one.began_at), one.budgets, one.in_flight)
            for one in found.workers
        ],
        ("exit", "region", "health"): [
            (one["name"], one["region"] or "", one["fault"] or "no fault") for one in found.exits
        ],
        ("worth a look", "why", "next"): [(one.subject, one.reason, one.command) for one in found.review],
    }
    for headings, rows in sections.items():
        if rows:
            terminal.say(data=True)
            terminal.show(terminal.table(headings, rows), data=True)
    if len(found.budgets) > MOST_BUDGETS:
        terminal.say(
            f"\nThese are the {MOST_BUDGETS} budgets that wait longest. --json has all.", "dim", data=True
        )


def _as_json(found: "Status", judged: "Judgement") -> dict[str, object]:
    from mannerly.units import iso_time

    return {
        "job": found.job,
        "complete": judged.complete,
        "rows": judged.rows,
        "problems": [asdict(one) for one in judged.problems],
        "tasks": found.tasks,
        "pages": found.counts["pages"],
        "requests": found.counts["requests"],
        "throttled": found.counts["throttled"],
        "budgets": [
            {
                "name": one.name,
                "state": one.state,
                "until": one.until and iso_time(one.until),
                "reason": one.reason,
                "pace": None if math.isinf(one.pace) else round(one.pace, 4),
                "queued": one.queued,
                "egress": one.egress,
            }
            for one in found.budgets
        ],
        "workers": [
            {
                "name": one.name,
                "began_at": iso_time(one.began_at),
                "budgets": one.budgets,
                "in_flight": one.in_flight,
            }
            for one in found.workers
        ],
        "exits": [{key: one[key] for key in ("name", "region", "fault")} for one in found.exits],
        "review": [asdict(one) for one in found.review],
    }
