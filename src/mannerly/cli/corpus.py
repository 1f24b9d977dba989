"""`mannerly corpus`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import JobName, Store, option, switch
from mannerly.cli.terminal import INCOMPLETE, INTERRUPTED
from mannerly.text import counted

if TYPE_CHECKING:
    from mannerly.corpus.build import Built, Progress

IN_LOG = 10.0
"""Seconds between two lines of progress where there is no terminal."""
MOST_UNREAD = 5

_DOING = {"sites": "Reading policy files", "pages": "Refining"}


def corpus(
    folder: Annotated[str, typer.Argument(metavar="DIR", show_default=False)],
    purpose: Annotated[str | None, option("PURPOSE", "train, eval, rag or search.")] = None,
    format: Annotated[str | None, option("FORMAT", "parquet or jsonl. Default: parquet.")] = None,  # noqa: A002
    licenses: Annotated[
        list[str] | None,
        option(
            "SPDX,...", "The licences that a page may declare. Default: CC0,public-domain,CC-BY,CC-BY-SA."
        ),
    ] = None,
    allow_unknown_license: Annotated[
        bool, switch("--allow-unknown-license", "Admit pages that declare no licence.")
    ] = False,
    mask: Annotated[
        list[str] | None,
        option("KIND,...", "The personal data to mask, or none. Default: email,phone,card,id."),
    ] = None,
    no_quality_filters: Annotated[
        bool, switch("--no-quality-filters", "Keep short, garbled and repetitive pages too.")
    ] = False,
    similarity: Annotated[
        float | None, option("0.5-1", "From which two texts are copies. 1: only exact ones. Default: 0.85.")
    ] = None,
    decontaminate: Annotated[
        list[Path] | None, option("FILE", "Leave out pages that share a passage with this benchmark.")
    ] = None,
    offline: Annotated[bool, switch("--offline", "Send nothing; record what went unchecked.")] = False,
    max_wait: Annotated[
        str | None, option("TIME", "The longest wait for a site's turn, or for a cluster. Default: 5m.")
    ] = None,
    workers: Annotated[int | None, option("N", "The most processes. Default: one for each core.")] = None,
    cluster: Annotated[str | None, option("ADDRESS", "Refine the pages on this Dask scheduler.")] = None,
    store: Store = None,
    job: JobName = None,
) -> None:
    """Build a text corpus, with each page's licence and provenance.

    DIR, a folder or a URL such as s3://bucket/name, gets data/, excluded.jsonl, README.md and manifest.json.
    A second build replaces the first. The same command resumes one that was interrupted.

    \b
    Examples:
      mannerly corpus out/ --purpose train
      mannerly corpus out/ --purpose rag --format jsonl --licenses CC-BY,MIT --offline

    Exits 3 if no page was kept, or if a site's policy files could not be read.
    """
    from mannerly import arguments
    from mannerly.corpus.build import build
    from mannerly.corpus.recipe import Recipe

    recipe = Recipe.from_flags(
        purpose,
        format=format,
        licenses=licenses,
        mask=mask,
        similarity=similarity,
        allow_unknown_license=allow_unknown_license,
        quality_filters=not no_quality_filters,
        offline=offline,
    )
    keys = {"workers": workers, "cluster": cluster, "max_wait": max_wait}
    try:
        with _bar() if sys.stderr.isatty() else _lines() as progress:
            built = build(
                folder,
                recipe,
                arguments.settings_from(keys),
                store=store,
                job=job,
                decontaminate=decontaminate or (),
                progress=progress,
            )
    except KeyboardInterrupt:
        terminal.say("Interrupted. The same command resumes the build.", "yellow")
        raise typer.Exit(INTERRUPTED) from None
    _show(built)
    raise typer.Exit(0 if built.complete else INCOMPLETE)


@contextmanager
def _bar() -> Iterator["Progress"]:
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = "{task.description}", BarColumn(), "{task.completed:,} of {task.total:,}", TimeRemainingColumn()
    with Progress(*columns, console=terminal.console(), transient=True) as bar:
        task = bar.add_task("", total=0, visible=False)
        yield lambda unit, done, total: bar.update(
            task, description=_DOING[unit], completed=done, total=total, visible=True
        )


@contextmanager
def _lines() -> Iterator["Progress"]:
    due = dict.fromkeys(_DOING, 0.0)

    def tell(unit: str, done: int, total: int) -> None:
        if time.monotonic() >= due[unit]:
            due[unit] = time.monotonic() + IN_LOG
            terminal.say(f"{_DOING[unit]}: {done:,} of {total:,} {unit}", "dim")

    yield tell


def _show(built: "Built") -> None:
    from mannerly.corpus.card import EMPTY
    from mannerly.corpus.outcomes import Reason

    tally = built.tally
    if built.reused:
        terminal.say(f"Resumed: {counted(built.reused, 'page')} had been refined already.", "dim")
    headline = (
        f"Wrote {counted(tally.documents, 'document')} to {built.place}, from {counted(tally.pages, 'page')}."
    )
    terminal.say(headline, "bold green" if built.complete else "bold yellow")
    if tally.excluded:
        rows = [
            (reason, tally.excluded[reason], f"{example.url} ({example.detail})")
            for reason in Reason
            if (example := tally.examples.get(reason))
        ]
        terminal.show(terminal.table(("Left out", "Pages", "For example"), rows))
    for gap, count in tally.unchecked.most_common():
        terminal.say(f"Unchecked in {counted(count, 'document')}: {gap}.", "yellow")
    for where, why in islice(built.unread.items(), MOST_UNREAD):
        terminal.say(f"  {where}: {why}", "yellow")
    if built.unread:
        terminal.say(
            f"{len(built.unread):,} could not be read. Build again later, or accept that with --offline."
        )
    if not tally.documents:
        terminal.say(EMPTY)
    if not tally.documents and tally.excluded[Reason.LICENSE]:
        terminal.say("If you hold a licence, give it as the source's `license`. See also --licenses.")
