"""A job's page, for its owner. The dashboard and the report both show it."""

import re
import shlex
from collections.abc import Sequence

from mannerly.model import TaskState
from mannerly.report import data, fleet, words
from mannerly.report.parts import (
    Badge,
    Choice,
    Code,
    Command,
    Figure,
    Figures,
    Notice,
    Paragraph,
    Part,
    ReportPage,
    Section,
    Share,
    Shares,
    Span,
    Table,
    Text,
    Tone,
    Url,
)
from mannerly.report.snapshot import JobSnapshot
from mannerly.report.timeline import Timeline, charts
from mannerly.text import counted
from mannerly.units import spoken_duration

_SETTLED_FIRST = sorted(TaskState, key=lambda state: (state is TaskState.QUEUED, state is TaskState.RUNNING))

MOST_NOTICES = 8

_QUOTED = re.compile(r"(?<!\S)`(.+?)`(?![^\s.,])")


def job_page(
    snapshot: JobSnapshot,
    timeline: Timeline,
    store: str | None,
    *,
    first: Sequence[Section] = (),
    last: Sequence[Section] = (),
    spans: Sequence[Choice] = (),
) -> ReportPage:
    """`store` is what the suggested commands need as --store, if anything."""
    status = snapshot.status
    sections = [
        _progress(snapshot),
        _attention(snapshot, store),
        data.schedule(snapshot),
        data.fields(snapshot),
        data.runs(snapshot),
        _traffic(timeline, spans),
        fleet.budgets(status.budgets, status.now),
        _reasons(snapshot),
        fleet.workers(status),
        fleet.exits(status),
    ]
    return titled(snapshot, [*first, *(s for s in sections if s.parts), *last])


def titled(snapshot: JobSnapshot, sections: Sequence[Section]) -> ReportPage:
    status = snapshot.status
    subtitle: Text = [f"{words.moment(status.now)} · as ", Code(snapshot.stored.job.user_agent)]
    return ReportPage(status.job, _state(snapshot), subtitle, sections)


def _traffic(timeline: Timeline, spans: Sequence[Choice] = ()) -> Section:
    drawn: Sequence[Part] = (
        charts(timeline) if timeline.total().kinds else [Paragraph("No response in this time.")]
    )
    note = "still reading older requests" if timeline.is_partial else ""
    return Section("traffic", "Over time", drawn, note, spans)


def _attention(snapshot: JobSnapshot, store: str | None) -> Section:
    def marked(text: str) -> list[Span]:
        pieces = enumerate(_QUOTED.split(text))
        return [quoted(piece) if index % 2 else piece for index, piece in pieces]

    def quoted(text: str) -> Span:
        if not text.startswith("mannerly "):
            return Code(text)
        job = ["--job", snapshot.status.job] if text.startswith("mannerly why ") else []
        return Command(" ".join([text, *map(shlex.quote, [*job, *(["--store", store] if store else [])])]))

    reviews = snapshot.status.review
    notices = [
        Notice([words.address(one.subject), f" {one.reason}"], (), quoted(one.command))
        for one in reviews[:MOST_NOTICES]
    ]
    rest = words.the_rest(len(reviews) - len(notices), "mannerly status")
    problems = [
        Notice(marked(one.message), [*map(_example, one.examples)], marked(one.advice))
        for one in snapshot.findings.judgement.problems
    ]
    return Section("attention", "Needs a person", [*notices, *rest, *problems])


def _state(snapshot: JobSnapshot) -> Badge:
    if snapshot.is_running:
        return Badge("running", Tone.INFO)
    return words.completeness(snapshot.findings.judgement.complete)


def _progress(snapshot: JobSnapshot) -> Section:
    counts = snapshot.status.counts
    shares = [Share(state, counts[state], words.TONES[state]) for state in _SETTLED_FIRST if counts[state]]
    known = sum(share.size for share in shares)
    throttled = f"{words.percent(counts['throttled'], counts['requests'])} of requests"
    rows = snapshot.findings.judgement.rows
    figures = [
        Figure("Rows", "–", "counted when a run ends") if rows is None else Figure("Rows", f"{rows:,}"),
        Figure("Pages", f"{counts['pages']:,}", f"from {counted(counts['requests'], 'request')}"),
        Figure("To go", f"{snapshot.to_go:,}", f"of {counted(known, 'URL')} found"),
        *_timing(snapshot),
        Figure("Throttled", f"{counts['throttled']:,}", throttled),
    ]
    note = f"{words.percent(known - snapshot.to_go, known)} settled" if known else ""
    return Section("progress", "Progress", [Figures(figures), *([Shares(shares)] if shares else [])], note)


def _timing(snapshot: JobSnapshot) -> list[Figure]:
    if not snapshot.is_running:
        took, ago = snapshot.findings.time_worked, max(snapshot.status.now - snapshot.ended_at, 0)
        return [
            Figure("Duration", spoken_duration(took), f"at work, since {words.moment(snapshot.began_at)}"),
            Figure("Stopped", f"{spoken_duration(ago)} ago", f"at {words.moment(snapshot.ended_at)}"),
        ]
    left = snapshot.time_left
    return [
        Figure("Time left", spoken_duration(left) if left else "unknown", "at least, for what is queued"),
        Figure("Pace", words.rate(snapshot.pace), "pages, in the last minute"),
    ]


def _reasons(snapshot: JobSnapshot) -> Section:
    findings, counts = snapshot.findings, snapshot.status.counts
    groups = [*findings.reasons, *(("listing ended", group) for group in findings.endings)]
    rows: list[list[Text]] = [
        [words.badge(state), one.label, Url(one.example), one.size] for state, one in groups
    ]
    note = f"and {counted(counts['outside'], 'link')} out of scope" if counts["outside"] else ""
    table = Table(["state", "reason", "example", "URLs"], rows)
    return Section("reasons", "Dead ends", [table] if rows else [], note)


def _example(line: str) -> Text:
    subject, _, cause = line.partition("  ")
    return [words.address(subject), f" · {cause}" if cause else ""]
