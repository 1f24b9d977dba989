"""`mannerly why`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import AsJson, JobName, Store, stored_job, web_address

if TYPE_CHECKING:
    from mannerly.status.url import Story
    from mannerly.status.uses import Uses


def why(
    url: Annotated[str, typer.Argument(metavar="URL", show_default=False)],
    store: Store = None,
    job: JobName = None,
    as_json: AsJson = False,
) -> None:
    """Tell what became of a URL, and why, and what it may be used for.

    \b
    Example:
      mannerly why https://shop.example/cart
    """
    from mannerly.status.url import stories

    url = web_address(url)
    with stored_job(store, job) as (db, stored):
        found = stories(db, stored, url)
    if as_json:
        terminal.print_json(map(_as_json, found))
        return
    for story in found:
        terminal.say(story.url, "bold", data=True)
        terminal.show(terminal.table(["", ""], _facts(story)), data=True)


def _facts(story: "Story") -> Iterator[tuple[str, str]]:
    from mannerly.units import iso_time

    plain = {
        "state": story.state,
        "reason": story.reason,
        "source": story.source,
        "found on": story.found_on,
        "redirects to": story.redirect,
        "listing": story.listing,
    }
    yield from ((name, value) for name, value in plain.items() if value)
    if story.uses:
        yield from _uses(story.uses)
    for line in story.requests:
        answer = f"{line.status or 'no answer'}  {line.outcome}, {line.elapsed_ms} ms"
        yield "request", f"{iso_time(line.at)}  {answer}"


def _uses(uses: "Uses") -> Iterator[tuple[str, str]]:
    for purpose, verdict in uses.purposes.items():
        yield f"for {purpose}", f"{'' if verdict.allowed else 'ruled out; '}{verdict}"
    if grant := uses.grant:
        yield "licence", f"{grant.license if grant.allowed else 'none to rely on'}: {grant.evidence}"
    if uses.unchecked:
        yield "not read", ", ".join(uses.unchecked)


def _as_json(story: "Story") -> dict[str, object]:
    from mannerly.export.audit import audit_row

    names = "url", "source", "state", "reason", "found_on", "redirect", "listing"
    uses, grant = story.uses, story.uses and story.uses.grant
    return {
        **{name: getattr(story, name) for name in names},
        "purposes": {purpose: verdict.as_json() for purpose, verdict in story.purposes.items()},
        "license": grant and grant.license,
        "license_evidence": grant and grant.evidence,
        "unchecked": uses.unchecked if uses else [],
        "requests": [*map(audit_row, story.requests)],
    }
