"""What the search box answers: what became of a URL, or the budgets whose names hold a word."""

from collections.abc import Iterator
from dataclasses import replace

from mannerly.dashboard.query import Query
from mannerly.model import Purpose
from mannerly.parse import urls
from mannerly.report import fleet, words
from mannerly.report.parts import Facts, Paragraph, Part, Quantity, Section, Table, Text, Url
from mannerly.report.snapshot import JobSnapshot
from mannerly.status.url import UrlStatus, address_in, url_statuses
from mannerly.status.url_rights import verdict_in_words
from mannerly.store import Database, budgets

MOST_REQUESTS = 20


def answer(db: Database, snapshot: JobSnapshot, asked: Query) -> Section:
    status, query = snapshot.status, asked.why
    if "/" not in query:
        word = urls.site(query.lower())
        named = budgets.names(db).budget_of(word)
        if found := [one for one in status.budgets if word in one.name.lower() or one.name == named]:
            return replace(fleet.budgets(found, status.now), id="answer", title="Budgets found")
    try:
        url = address_in(snapshot.stored, query)
    except ValueError as error:
        lead = "Not found" if "/" in query else "No budget has that name"
        return Section("answer", "Why", [Paragraph(f"{lead}: {error}.")])
    return Section(
        "answer",
        "Why",
        [part for status in url_statuses(db, snapshot.stored, url) for part in _explanation(status)],
    )


def _uses(status: UrlStatus) -> Iterator[tuple[str, str]]:
    """Purposes that share a verdict share a line."""
    purposes: dict[str, list[str]] = {}
    for purpose, verdict in status.purposes.items():
        purposes.setdefault(verdict_in_words(verdict), []).append(purpose)
    for said, names in purposes.items():
        yield f"For {'any purpose' if len(names) == len(Purpose) else ', '.join(names)}", said
    yield from (
        (name.capitalize(), said) for name, said in (status.url_rights.caveats() if status.url_rights else ())
    )


def _explanation(status: UrlStatus) -> Iterator[Part]:
    facts: list[tuple[str, Text | None]] = [
        ("URL", Url(status.url)),
        ("State", words.badge(status.state)),
        ("Reason", status.reason),
        ("Source", status.source),
        ("Found on", status.found_on and words.address(status.found_on)),
        ("Redirects to", status.redirect and Url(status.redirect)),
        ("Listing", status.listing),
        *_uses(status),
    ]
    yield Facts([(name, value) for name, value in facts if value])
    rows: list[list[Text]] = [
        [
            words.instant(line.at),
            words.outcome(line.status, line.outcome),
            Quantity(words.milliseconds(line.elapsed_ms)),
            line.egress or "direct",
            line.worker,
        ]
        for line in status.requests[-MOST_REQUESTS:]
    ]
    if rows:
        yield Table(["request sent", "answer", "took", "exit", "worker"], rows)
        yield from words.the_rest(len(status.requests) - len(rows), "mannerly why")
