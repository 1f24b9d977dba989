"""`mannerly fetch`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import (
    Agent,
    AsJson,
    Contact,
    MaxSize,
    MaxWait,
    Purpose,
    Rate,
    Render,
    Store,
    switch,
    web_address,
)
from mannerly.errors import NotFetched

if TYPE_CHECKING:
    from mannerly.retrieve.page import Retrieved


def fetch(
    url: Annotated[str, typer.Argument(metavar="URL", show_default=False)],
    links: Annotated[bool, switch("--links", "Keep links and images.")] = False,
    render: Render = False,
    purpose: Purpose = None,
    contact: Contact = None,
    agent: Agent = None,
    rate: Rate = None,
    max_size: MaxSize = None,
    max_wait: MaxWait = "30s",
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Print one page or PDF file as Markdown.

    \b
    Examples:
      mannerly fetch https://docs.python.org/3/tutorial/venv.html --contact me@example.org
      mannerly fetch https://news.example/report.pdf --purpose rag --json

    Exits 3, with the rule or the cause, if it may not or cannot.
    """
    from mannerly.arguments import settings_from
    from mannerly.gate.session import GateSession, session_job
    from mannerly.retrieve.page import browsing_for, retrieve

    url, settings = web_address(url, with_route=True), settings_from({"max_wait": max_wait})
    job = session_job(
        as_flags=True, purpose=purpose, contact=contact, agent=agent, rate=rate, max_size=max_size
    )
    job.require_contact([url])
    try:
        with browsing_for(job, render=render) as browsing, GateSession(job, store, settings) as session:
            page = retrieve(session, url, named=True, links=links, browsing=browsing)
    except NotFetched as error:
        terminal.show_error(str(error))
        raise typer.Exit(terminal.INCOMPLETE) from None
    if as_json:
        terminal.print_json([_as_json(page)])
        return
    text = page.content.text
    print(
        terminal.printable(text.replace("\r\n", "\n").expandtabs()) if sys.stdout.isatty() else text,
        flush=True,
    )
    for caveat in page.caveats:
        terminal.say(caveat, "yellow")


def _as_json(page: "Retrieved") -> dict[str, object]:
    return {
        "url": page.url,
        **{name: getattr(page.content, name) for name in ("title", "author", "published", "text")},
        "license": page.license and page.license.spdx,
        "license_evidence": page.license and page.license.evidence,
        "signals": page.signals,
        "notes": page.caveats,
    }
