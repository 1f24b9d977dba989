"""What the search box answers: a URL's story, or the budgets whose names hold a word."""

from collections.abc import Iterator
from dataclasses import replace

from mannerly.model import Purpose
from mannerly.parse import urls
from mannerly.report import fleet, words
from mannerly.report.parts import Facts, Paragraph, Part, Quantity, Section, Table, Text, Url
from mannerly.report.standing import Standing
from mannerly.status.url import Story, stories
from mannerly.store import Database, budgets

MOST_REQUESTS = 20


def answer(db: Database, standing: Standing, query: str) -> Section:
    status = standing.status
    if "/" not in query:
        word = urls.site(query.lower())
        named = budgets.names(db).budget_of(word)
        if found := [one for one in status.budgets if word in one.name.lower() or one.name == named]:
            return replace(fleet.budgets(found, status.now), id="answer", title="Budgets found")
    try:
        url = urls.from_user(query)
    except ValueError as error:
        lead = "Not found" if "/" in query else "No budget has that name"
        return Section("answer", "Why", [Paragraph(f"{lead}: {error}.")])
    return Section(
        "answer", "Why", [part for story in stories(db, standing.stored, url) for part in _told(story)]
    )


def _uses(story: Story) -> Iterator[tuple[str, str]]:
    """Purposes that share a verdict share a line."""
    purposes: dict[str, list[str]] = {}
    for purpose, verdict in story.purposes.items():
        purposes.setdefault(str(verdict), []).append(purpose)
    for said, names in purposes.items():
        yield f"For {'any purpose' if len(names) == len(Purpose) else ', '.join(names)}", said


def _told(story: Story) -> Iterator[Part]:
    facts: list[tuple[str, Text | None]] = [
        ("URL", Url(story.url)),
        ("State", words.badge(story.state)),
        ("Reason", story.reason),
        ("Source", story.source),
        ("Found on", story.found_on and words.address(story.found_on)),
        ("Redirects to", story.redirect and Url(story.redirect)),
        ("Listing", story.listing),
        *_uses(story),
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
        for line in story.requests[-MOST_REQUESTS:]
    ]
    if rows:
        yield Table(["request sent", "answer", "took", "exit", "worker"], rows)
        yield from words.the_rest(len(story.requests) - len(rows), "mannerly why")
