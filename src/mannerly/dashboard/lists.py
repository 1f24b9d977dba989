"""The long lists, a page at a time: a job's rows, and the URLs that gave none."""

from itertools import chain, islice

from mannerly.dashboard.query import Query
from mannerly.export.columns import LEFT_OUT_OF_PREVIEWS
from mannerly.export.lines import to_json
from mannerly.export.rows import Rows
from mannerly.model import TaskState
from mannerly.report import words
from mannerly.report.parts import Choice, Paragraph, Part, Quantity, Section, Table, Text, Url
from mannerly.report.snapshot import JobSnapshot
from mannerly.store import Database, overview
from mannerly.store.losses import WITHOUT_PAGE
from mannerly.text import shortened

PER_PAGE = 50
MOST_ROWS = 10_000
"""Rows are taken from the pages in order, so each further page of the table costs more."""
MOST_COLUMNS = 30
LONGEST_CELL = 200

_STATES = (*WITHOUT_PAGE, TaskState.REMOVED)


def rows(db: Database, snapshot: JobSnapshot, query: Query) -> Section:
    first = min(query.skipped, MOST_ROWS - PER_PAGE)
    found = list(islice(Rows(db, snapshot.stored), first, first + PER_PAGE + 1))
    shown, has_more = found[:PER_PAGE], len(found) > PER_PAGE
    names = [name for name in dict.fromkeys(chain(*shown)) if name not in LEFT_OUT_OF_PREVIEWS]
    names = sorted(names, key=lambda name: name == "url")[:MOST_COLUMNS]
    parts: list[Part] = [Table(names, [[_cell(name, row.get(name)) for name in names] for row in shown])]
    links = [("Previous", query.link(after=str(max(first - PER_PAGE, 0))))] if first else []
    if has_more and first + PER_PAGE < MOST_ROWS:
        links.append(("Next", query.link(after=str(first + PER_PAGE))))
    elif has_more:
        parts.append(Paragraph("A download has the rest.", is_aside=True))
    links += [
        (f"Download {kind.upper()}", Query(query.job).link(f"/rows.{kind}")) for kind in ("csv", "jsonl")
    ]
    if not shown:
        return Section("rows", "Rows", [Paragraph("No rows here.")])
    total = snapshot.findings.judgement.rows
    note = f"{first + 1:,} to {first + len(shown):,}" + (f" of {total:,}" if total else "")
    return Section("rows", "Rows", parts, note, [Choice(*link, False) for link in links])


def dead_ends(db: Database, snapshot: JobSnapshot, query: Query) -> Section:
    counts = snapshot.status.counts
    states = [state for state in _STATES if state == query.state] or _STATES
    found = overview.dead_ends(db, snapshot.stored.id, states, query.find, query.skipped, PER_PAGE + 1)
    choices = [
        Choice(
            f"{state} {counts[state]:,}" if state else "all",
            query.link(state=state, after=""),
            state == query.state,
        )
        for state in ("", *(state for state in _STATES if counts[state]))
    ]
    if len(found) > PER_PAGE:
        choices.append(Choice("Next", query.link(after=str(found[PER_PAGE - 1][0])), False))
    lines: list[list[Text]] = [[words.badge(state), why, Url(url)] for _, url, state, why in found[:PER_PAGE]]
    shown: Part = Table(["state", "reason", "URL"], lines) if lines else Paragraph("No such URL.")
    return Section("urls", "URLs that gave no page", [shown], choices=choices)


def _cell(name: str, value: object) -> Text:
    if name == "url":
        return Url(str(value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Quantity(str(value))
    return (
        "" if value is None else shortened(value if isinstance(value, str) else to_json(value), LONGEST_CELL)
    )
