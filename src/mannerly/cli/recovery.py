"""`mannerly retry`, `unpause` and `accept`: what a person does once a cause is fixed or understood."""

from typing import Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import JobName, Store, stored_job, switch
from mannerly.errors import UsageError
from mannerly.text import counted


def retry(
    failed: Annotated[bool, switch("--failed", "Queue the failed tasks again.")] = False,
    refused: Annotated[bool, switch("--refused", "Queue those that got 401, 403 or 451 again.")] = False,
    store: Store = None,
    job: JobName = None,
) -> None:
    """Queue failed or refused tasks again, for the next crawl.

    \b
    Example:
      mannerly retry --failed --refused
    """
    from mannerly.model import TaskState
    from mannerly.store import frontier

    states = [TaskState.FAILED] * failed + [TaskState.REFUSED] * refused
    if not states:
        raise UsageError("Say which tasks: --failed, --refused, or both.")
    with stored_job(store, job) as (db, stored):
        queued = frontier.retry(db, stored.id, states)
    terminal.say(
        f"Queued {counted(queued, 'URL')} again." + " Next: run the same crawl command." * bool(queued)
    )


def unpause(
    budget: Annotated[str, typer.Argument(metavar="HOST_OR_BUDGET", show_default=False)], store: Store = None
) -> None:
    """Lift a pause, once the site allows it.

    A backoff or a quota stays.

    \b
    Example:
      mannerly unpause shop.example
    """
    from mannerly.store import budgets, open_store
    from mannerly.store.database import storable
    from mannerly.units import spoken_duration

    with open_store(store) as db:
        found, now = budgets.unpause(db, storable(budget)), db.now()
    if found is None:
        raise UsageError(f"The store has no host or budget {budget!r}. `mannerly status` lists them.")
    name, before = found
    if before.paused is None:
        terminal.say(f"{name} was not paused.")
    else:
        terminal.say(f"{name} is no longer paused ({before.paused}). Next: run the same crawl command.")
    if before.backoff_until > now:
        terminal.say(
            f"It backs off for another {spoken_duration(before.backoff_until - now)}: "
            f"{before.backoff_reason}."
        )


def accept(store: Store = None, job: JobName = None) -> None:
    """Make today's rows the baseline for later runs.

    It also accepts URLs that give the same response, and listings that end earlier than they did.

    \b
    Example:
      mannerly accept --job prices
    """
    from mannerly.cli.verdict import show_problems, store_flag
    from mannerly.status import judgement
    from mannerly.status.job import status_of
    from mannerly.store import locate

    with stored_job(store, job) as (db, stored):
        if status_of(db, stored, 1).workers:
            raise UsageError(f"The job {stored.job.name!r} is running. Accept its rows when it has ended.")
        judged = judgement.accept(db, stored)
    terminal.say(f"Accepted {counted(judged.rows or 0, 'row')} as the baseline of {stored.job.name}.")
    show_problems(judged.problems, store_flag(locate(store)))
    terminal.say("\nNext: run the same crawl command, which also writes its file.")
