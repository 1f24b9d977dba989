"""`mannerly inspect`."""

import os
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import Agent, AsJson, Contact, Store, switch
from mannerly.errors import UsageError

if TYPE_CHECKING:
    from mannerly.preflight.findings import Findings, Inspection, Trial

MOST_ROWS = 10
WIDEST_CELL = 60
LABEL_WIDTH = 15
INSPECTING = "Inspecting {}, at the pace that the site allows"

_ANSWER_STYLES = {"yes": "green", "no objection": "green", "no": "red", "not now": "yellow"}


def inspect(
    what: Annotated[str, typer.Argument(metavar="URL | JOB.toml | FILE.warc.gz", show_default=False)],
    contact: Contact = None,
    agent: Agent = None,
    store: Store = None,
    as_json: AsJson = False,
    markdown: Annotated[bool, switch("--markdown", "Print the site's rules for a README.")] = False,
) -> None:
    """Check what a site allows, and the best way to collect it.

    Given a job or a WARC file, it also shows the rows of the first pages.

    \b
    Examples:
      mannerly inspect https://shop.example/ --contact me@example.org
      mannerly inspect job.toml

    It sends a few requests, stores no page, and exits 0 whatever the verdict.
    """
    from mannerly import arguments, preflight
    from mannerly.parse.urls import route
    from mannerly.preflight import wording

    if as_json and markdown:
        raise UsageError("Choose one of --json and --markdown.")
    job = arguments.job_from(
        what, {"contact": contact, "agent": agent, "render": bool(route(what)) or None}, as_flags=True
    )
    if markdown and all(source.kind == "warc" for source in job.source):
        raise UsageError("A WARC file has no site whose rules could be read. Leave out --markdown.")
    is_bare = job.source[0].kind == "pages" and not os.path.isfile(what)  # noqa: PTH113 (never raises)
    with terminal.spinner(INSPECTING.format(what)):
        found = (
            [preflight.Inspection(preflight.inspect_site(job, store))]
            if is_bare
            else [*preflight.inspect_job(job, store)]
        )
    if as_json:
        terminal.print_json(map(wording.as_json, found))
    elif markdown:
        _print("\n\n".join(wording.as_markdown(one.findings) for one in found if one.findings))
    else:
        flags = {"--contact": contact, "--agent": agent}
        _show(found, what, "".join(f" {flag} {shlex.quote(value)}" for flag, value in flags.items() if value))


def _show(inspections: Iterable["Inspection"], what: str, flags: str) -> None:
    from mannerly.preflight.advice import advise, command_for

    command = None
    for inspection in inspections:
        findings, trial = inspection.findings, inspection.trial
        if inspection.source:
            _print(f"Source {inspection.source}", "bold underline")
        if findings:
            _show_findings(findings)
        if trial:
            _show_trial(trial)
            command = f"mannerly crawl {shlex.quote(what)} -o rows.csv"
        elif findings:
            advice = advise(findings)
            _heading("Recommendation")
            _print("\n".join(f"  {sentence}" for sentence in advice.sentences) + "\n")
            command = command_for(advice)
    if command:
        terminal.say(f"Next: {command}{flags}")


def _show_findings(findings: "Findings") -> None:
    from mannerly.preflight.wording import sections

    _print(f"{findings.url}  {(findings.hints and findings.hints.title) or ''}".rstrip(), "bold underline")
    for title, facts in sections(findings).items():
        _heading(title)
        for label, text in facts:
            margin = f"  {label:<{LABEL_WIDTH}} " if label else "  "
            style = _ANSWER_STYLES.get(text.partition(":")[0], "")
            _print(margin + text.replace("\n", "\n" + " " * len(margin)), style)


def _show_trial(trial: "Trial") -> None:
    from mannerly.export.columns import LEFT_OUT_OF_PREVIEWS

    if trial.pages:
        _heading("The first pages")
        terminal.show(
            terminal.table(["", ""], [(f"  {one.url}", one.label) for one in trial.pages]), data=True
        )
    if shown := trial.rows[:MOST_ROWS]:
        _heading("Their rows" + (f": {len(shown)} of {len(trial.rows):,}" if shown != trial.rows else ""))
        names = [*dict.fromkeys(name for row in shown for name in row if name not in LEFT_OUT_OF_PREVIEWS)]
        cells = [[terminal.cell(row.get(name), WIDEST_CELL) for name in names] for row in shown]
        indented = [[f"  {first}", *rest] for first, *rest in [names, *cells]]
        terminal.show(terminal.table(indented[0], indented[1:]), data=True)
    if trial.problems:
        _heading("To fix")
        _print("\n".join(f"  {problem}" for problem in trial.problems), "yellow")
    _print("")


def _heading(title: str) -> None:
    _print(f"\n{title}", "bold")


def _print(text: str, style: str = "") -> None:
    terminal.say(text, style, data=True)
