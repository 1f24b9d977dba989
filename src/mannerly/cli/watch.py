"""`mannerly watch`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mannerly.cli import json_log, terminal
from mannerly.cli.options import Cluster, Contact, Store, Workers, option
from mannerly.errors import UsageError

if TYPE_CHECKING:
    from mannerly.status.summary import Problem, Summary


def watch(
    file: Annotated[str, typer.Argument(metavar="JOB.toml", show_default=False)],
    output: Annotated[Path | None, option("FILE", "Keep the rows here, too.", "--output", "-o")] = None,
    store: Store = None,
    contact: Contact = None,
    workers: Workers = None,
    cluster: Cluster = None,
    tolerate: Annotated[str | None, option("SHARE", "So many URLs may be unfinished: 1%.")] = None,
    log_format: Annotated[
        Literal["text", "json"], option("FORMAT", "text or json: how messages are written.")
    ] = "text",
) -> None:
    """Keep a job fresh: crawl, sleep until more is due, and go on.

    Its sources say how often, with `revisit`. Ctrl-C or SIGTERM ends it with 0.

    \b
    Example:
      mannerly watch prices.toml -o prices.csv
    """
    from mannerly import arguments
    from mannerly.cli.verdict import store_flag
    from mannerly.crawler.stop import Stop, stopping_on_signals
    from mannerly.job import load_job
    from mannerly.store import locate
    from mannerly.watching import Watch

    json_log.set_on(log_format == "json")
    if "://" in file:
        raise UsageError("watch takes a job file with `revisit`. Write one with: mannerly init URL")
    settings, stop = (
        arguments.settings_from({"workers": workers, "cluster": cluster, "tolerate": tolerate}),
        Stop(),
    )
    job = load_job(Path(file), as_flags=True, contact=contact)
    place = locate(store, job.store)
    watching = Watch(job, settings, place, output, stop)
    if not json_log.is_on():
        terminal.say(f"Watching {job.name} as {job.user_agent}. Ctrl-C ends it.", "dim")
    with stopping_on_signals(stop):
        watching.run(_CycleLog(store_flag(place)))


class _CycleLog:
    """A line for each cycle that sent something, and the problems whenever they change."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._requests, self._problems = -1, tuple["Problem", ...]()

    def __call__(self, summary: "Summary", due_in: float | None) -> None:
        from mannerly.cli.summary import emit_summary
        from mannerly.cli.verdict import show_problems, verdict
        from mannerly.units import iso_time, spoken_duration

        is_news = [one.message for one in summary.problems] != [one.message for one in self._problems]
        if not is_news and summary.requests == self._requests:
            return
        self._requests, self._problems = summary.requests, summary.problems
        if json_log.is_on():
            emit_summary(summary)
            return
        headline = verdict(summary.rows, complete=summary.complete)
        when = "" if due_in is None else f" The next page is due in {spoken_duration(due_in)}."
        terminal.say(f"{iso_time(time.time())[:19]}Z  {headline}.{when}")
        show_problems(summary.problems if is_news else (), self._suffix)
