"""`mannerly why`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from mannerly.cli import terminal
from mannerly.cli.options import AsJson, JobName, Store, stored_job, web_address

if TYPE_CHECKING:
    from mannerly.status.url import UrlStatus
    from mannerly.status.url_rights import UrlRights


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
    from mannerly.status.url import address_in, url_statuses

    url = url if url.startswith("/") else web_address(url)
    with stored_job(store, job) as (db, stored):
        found = url_statuses(db, stored, web_address(address_in(stored, url)))
    if as_json:
        terminal.print_json(map(_as_json, found))
        return
    for status in found:
        terminal.say(status.url, "bold", data=True)
        terminal.show(terminal.table(["", ""], _facts(status)), data=True)


def _facts(status: "UrlStatus") -> Iterator[tuple[str, str]]:
    from mannerly.units import iso_time

    plain = {
        "state": status.state,
        "reason": status.reason,
        "source": status.source,
        "found on": status.found_on,
        "redirects to": status.redirect,
        "listing": status.listing,
    }
    yield from ((name, value) for name, value in plain.items() if value)
    if status.url_rights:
        yield from _uses(status.url_rights)
    for line in status.requests:
        answer = f"{line.status or 'no response'}  {line.outcome}, {line.elapsed_ms} ms"
        yield "request", f"{iso_time(line.at)}  {answer}"


def _uses(url_rights: "UrlRights") -> Iterator[tuple[str, str]]:
    from mannerly.status.url_rights import verdict_in_words

    yield from ((f"for {purpose}", verdict_in_words(one)) for purpose, one in url_rights.purposes.items())
    yield from url_rights.caveats()


def _as_json(status: "UrlStatus") -> dict[str, object]:
    from mannerly.export.audit import audit_row

    names = "url", "source", "state", "reason", "found_on", "redirect", "listing"
    url_rights, grant = status.url_rights, status.url_rights and status.url_rights.grant
    return {
        **{name: getattr(status, name) for name in names},
        "purposes": {purpose: verdict.as_json() for purpose, verdict in status.purposes.items()},
        "license": grant and grant.license,
        "license_evidence": grant and grant.evidence,
        "unchecked": url_rights.unchecked if url_rights else [],
        "requests": [*map(audit_row, status.requests)],
    }
