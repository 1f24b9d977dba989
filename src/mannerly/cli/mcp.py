"""`mannerly mcp`."""

from typing import Annotated

from mannerly.cli.options import Agent, Contact, MaxSize, MaxWait, Rate, Render, Store, option
from mannerly.errors import UsageError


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
    from mannerly.arguments import settings_from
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
