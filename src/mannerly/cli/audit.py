"""`mannerly audit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import AsJson, Store, host_name, option, switch
from mannerly.cli.terminal import INCOMPLETE
from mannerly.errors import UsageError
from mannerly.text import counted

if TYPE_CHECKING:
    from mannerly.replay import Findings

MOST_SHOWN = 50


def audit(
    check: Annotated[
        bool, switch("--check", "Replay the log against the rules. Exits 3 on a violation.")
    ] = False,
    host: Annotated[str | None, option("NAME", "Only the requests to this host.")] = None,
    since: Annotated[str | None, option("TIME", "Only those from this time on, or of the last 7d.")] = None,
    until: Annotated[str | None, option("TIME", "Only those before this time.")] = None,
    job: Annotated[str | None, option("NAME", "Only this job's requests. Default: every job's.")] = None,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Print the request log as JSON Lines, oldest first, or check it.

    \b
    Examples:
      mannerly audit --host shop.example --since 7d > requests.jsonl
      mannerly audit --check
    """
    from mannerly import replay
    from mannerly.export.audit import audit_row
    from mannerly.store import audit as log
    from mannerly.store import open_store
    from mannerly.units import moment

    host = None if host is None else host_name(host)
    with open_store(store) as db:
        now = db.now()
        start, end = moment("--since", since, now), moment("--until", until, now)
        selection = log.Selection(job, host, start, end)
        # A typo would select nothing, and so pass the check.
        if start is not None and end is not None and start >= end:
            raise UsageError("--since is not before --until, so no time lies between them. Swap them.")
        if unknown := log.unknown_in(db, selection):
            raise UsageError(f"The store has never known {unknown}. Check the spelling.")
        if not check:
            terminal.print_json(map(audit_row, log.lines(db, selection)))
            return
        findings = replay.check(db, selection)
    (_print_json if as_json else _show)(findings)
    if findings.violations:
        raise typer.Exit(INCOMPLETE)


def _print_json(findings: "Findings") -> None:
    from mannerly.units import iso_time

    violations = [one._asdict() | {"at": iso_time(one.at)} for one in findings.violations]
    terminal.print_json([{"requests": findings.requests, "violations": violations}])


def _show(findings: "Findings") -> None:
    from mannerly.replay import RULES
    from mannerly.units import iso_time

    checked, found = f"Checked {counted(findings.requests, 'request')}", findings.violations
    if not found:
        terminal.say(f"{checked} against {RULES}: no violation.", data=True)
        return
    rows = [(iso_time(one.at), one.kind, one.url, one.detail) for one in found[:MOST_SHOWN]]
    terminal.show(terminal.table(["at", "rule", "url", "what happened"], rows), data=True)
    more = " --json lists more." * (len(found) > MOST_SHOWN)
    terminal.say(f"{checked}: {counted(findings.total, 'violation')}.{more}", "red", data=True)
