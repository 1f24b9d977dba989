"""`mannerly fetch` and `mannerly mcp`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import Agent, AsJson, Contact, Store, option, switch, web_address
from mannerly.errors import NotFetched, UsageError

if TYPE_CHECKING:
    from mannerly.retrieve.page import Retrieved

Rate = Annotated[str | None, option("RATE", "A ceiling per host: 5/s, 60/min. Default: 1/s.")]
Render = Annotated[bool, switch("--render", "Run a page's scripts in Chromium.")]
MaxSize = Annotated[str | None, option("SIZE", "The largest body. Default: 10MB.")]
MaxWait = Annotated[str, option("TIME", "The longest wait for a site's turn. Default: 30s.")]


def fetch(
    url: Annotated[str, typer.Argument(metavar="URL", show_default=False)],
    links: Annotated[bool, switch("--links", "Keep links and images.")] = False,
    render: Render = False,
    purpose: Annotated[
        str | None, option("PURPOSE", "train, eval, rag or search: obey opt-outs from it.")
    ] = None,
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
    from mannerly.api import settings_from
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


def mcp(
    hosts: Annotated[list[str] | None, option("HOST", "A private host that the agent may reach.")] = None,
    render: Render = False,
    purpose: Annotated[
        str, option("PURPOSE", "Obey opt-outs from train, eval, rag or search. Default: rag.")
    ] = "rag",
    contact: Contact = None,
    agent: Agent = None,
    rate: Rate = None,
    max_size: MaxSize = None,
    max_wait: MaxWait = "30s",
    store: Store = None,
) -> None:
    """Serve `fetch` to an AI agent (Model Context Protocol).

    It speaks on standard input and output, so the agent's program starts it.

    \b
    Examples:
      mannerly mcp --contact me@example.org --store /home/me/mannerly.db
      mannerly mcp --contact me@example.org --hosts wiki.intranet.example
    """
    from mannerly.api import settings_from
    from mannerly.gate.session import session_job
    from mannerly.retrieve.mcp_server import serve

    if any("*" in host for host in hosts or ()):
        raise UsageError("--hosts takes whole names. Give it once for each private host.")
    keys = {"purpose": purpose, "contact": contact, "agent": agent, "rate": rate, "max_size": max_size}
    serve(
        session_job(as_flags=True, hosts=hosts, **keys),
        store,
        settings_from({"max_wait": max_wait}),
        render=render,
    )


def _as_json(page: "Retrieved") -> dict[str, object]:
    return {
        "url": page.url,
        **{name: getattr(page.content, name) for name in ("title", "author", "published", "text")},
        "license": page.license and page.license.spdx,
        "license_evidence": page.license and page.license.evidence,
        "signals": page.signals,
        "notes": page.caveats,
    }
