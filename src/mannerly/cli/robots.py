"""`mannerly robots`."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from mannerly.cli import terminal
from mannerly.cli.options import AsJson, Contact, Store, option, web_address
from mannerly.errors import UsageError

LONGEST_FILE = 2**20


def robots(
    file_or_url: Annotated[str, typer.Argument(metavar="FILE_OR_URL", show_default=False)],
    urls: Annotated[list[str] | None, typer.Argument(metavar="[URL...]", show_default=False)] = None,
    agent: Annotated[str, option("NAME", "Whose rules to apply. Default: mannerly.")] = "mannerly",
    contact: Contact = None,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Show a robots.txt's verdict on URLs, and the deciding line.

    \b
    Examples:
      mannerly robots robots.txt /cart /product/7 --agent GPTBot
      mannerly robots https://shop.example/cart --contact me@example.org
    """
    from mannerly.rules.robots import Robots

    is_url = file_or_url.lower().startswith(("http://", "https://"))
    body = _fetched(web_address(file_or_url), contact, store) if is_url else _read(Path(file_or_url))
    rules = Robots.parse(body, agent)
    asked = urls or [_target(file_or_url) if is_url else "/"]
    rulings = [(url, rules.ruling(_absolute(url))) for url in asked]
    if as_json:
        terminal.print_json(
            {"url": url, "allowed": ruling.allowed, "line": ruling.line, "rule": ruling.rule or None}
            for url, ruling in rulings
        )
    else:
        rows = [("allowed" if ruling.allowed else "denied", url, ruling) for url, ruling in rulings]
        terminal.show(terminal.table(["", "", ""], rows), data=True)
        if rules.delay:
            terminal.say(f"It asks for {rules.delay:g} s between requests.", data=True)
    for flaw in rules.review:
        terminal.say(f"Worth a look: this robots.txt {flaw}.", "yellow")


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(LONGEST_FILE)
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror}. Give a robots.txt file, or a site's URL."
        ) from None


def _fetched(url: str, contact: str | None, store: str | None) -> bytes:
    from mannerly.gate.session import GateSession, session_job

    with GateSession.visiting(session_job(url, contact=contact, as_flags=True), store) as session:
        return session.robots_txt(url)


def _target(url: str) -> str:
    """The path and query of a URL that is given alone. That of robots.txt itself stands for the site."""
    parts = urlsplit(url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return "/" if target == "/robots.txt" else target


def _absolute(url: str) -> str:
    """Only the path and query are judged, and exactly as they are written."""
    if "://" in url:
        return url
    return f"https://site{url}" if url.startswith("/") else f"https://{url}"
