"""The page for a site's operator. It tells of that host alone, and names no machine, exit or store."""

from collections.abc import Iterator

from mannerly import replay
from mannerly.errors import UsageError
from mannerly.job import Job
from mannerly.parse import charsets, urls
from mannerly.report import words
from mannerly.report.check import audit_check
from mannerly.report.host_stats import HostStats, Wait
from mannerly.report.parts import (
    Code,
    Facts,
    Figure,
    Figures,
    Paragraph,
    Part,
    Quantity,
    ReportPage,
    Section,
    Table,
    Text,
    Url,
    Verbatim,
)
from mannerly.report.timeline import charts
from mannerly.store import Database, audit, jobs
from mannerly.store.audit import Selection
from mannerly.text import counted
from mannerly.units import MINUTE, spoken_duration

MOST_VERSIONS = 20
LONGEST_QUOTE = 4000
"""Characters of a robots.txt."""
DIGEST_BYTES = 8


def host_page(db: Database, selection: Selection) -> ReportPage:
    stats = HostStats.of(audit.lines(db, selection))
    if not stats.timeline:
        by_job = f" by the job {selection.job!r}" if selection.job else ""
        raise UsageError(f"No request went to {selection.host}{by_job}. `mannerly status` lists the hosts.")
    asked = {job for job, _ in stats.agents}
    known = [jobs.find(db, name).job for name in jobs.names(db) if name in asked]
    sections = [
        Section("summary", "In short", [_figures(stats), *charts(stats.timeline)]),
        _who(stats, known),
        _opting_out(stats, known),
        audit_check(replay.check(db, selection)),
        Section("robots", "The robots.txt in force", [*_robots(db, stats)]),
        _waits(stats),
        _log(stats),
    ]
    period = f"From {words.moment(stats.times[0])} to {words.moment(stats.times[-1])}"
    return ReportPage(f"Our requests to {selection.host}", None, period, sections)


def _figures(stats: HostStats) -> Figures:
    gap, count = stats.smallest_gap, len(stats.times)
    lasted = spoken_duration(stats.times[-1] - stats.times[0])
    return Figures(
        [
            Figure("Requests", f"{count:,}", f"in {lasted}"),
            Figure("Smallest gap", "none" if gap is None else words.seconds(gap), "between two requests"),
            Figure("Peak rate", f"{stats.peak(1):,}/s", f"and {stats.peak(MINUTE):,} in the busiest minute"),
            Figure("Asked to slow down", counted(stats.throttled, "time"), "by a 429 or a Retry-After"),
        ]
    )


def _who(stats: HostStats, known: list[Job]) -> Section:
    facts: list[tuple[str, Text]] = [
        *(("User-Agent", Code(user_agent)) for _, user_agent in stats.agents),
        *(("Contact", Code(job.contact)) for job in known if job.contact),
        *(("Purpose", words.PURPOSES[job.purpose]) for job in known if job.purpose),
    ]
    return Section("who", "Who we are", [Facts([*dict.fromkeys(facts)])])


def _opting_out(stats: HostStats, known: list[Job]) -> Section:
    group = "\n".join(dict.fromkeys(f"User-agent: {agent.partition('/')[0]}" for _, agent in stats.agents))
    refresh = spoken_duration(max(job.robots.refresh for job in known)) if known else "24 h"
    erasure = " To have your pages erased, write to our contact." * any(job.contact for job in known)
    parts: list[Part] = [
        Paragraph("To keep us out, add this to your robots.txt:"),
        Verbatim(f"{group}\nDisallow: /"),
        Paragraph(
            [
                *("To slow us down instead, put ", Code("Crawl-delay: 10"), " in place of the last line, "),
                *(
                    "and repeat your rules under it: a group that names us replaces the one for ",
                    Code("*"),
                    ".",
                ),
            ]
        ),
        Paragraph(f"We see a change within {refresh}.{erasure}"),
    ]
    if stats.permissions:
        parts.append(
            Paragraph("Requests under a written permission do not read robots.txt: write to end them.")
        )
    return Section("opt-out", "How to opt out", parts)


def _robots(db: Database, stats: HostStats) -> Iterator[Part]:
    rows: list[list[Text]] = []
    newest: dict[bytes, None] = {}
    for origin_id, url in stats.origins.items():
        readings: dict[bytes | None, list[float]] = {}
        for version in audit.robots_versions(db, origin_id):
            readings.setdefault(version.digest, []).append(version.fetched_at)
        rows += [
            [
                Url(f"{urls.origin(url)}/robots.txt"),
                Code(digest[:DIGEST_BYTES].hex()) if digest else "there was no file",
                words.moment(times[0]),
                len(times),
                stats.under_robots[origin_id, digest],
            ]
            for digest, times in readings.items()
        ]
        if digest := max(readings, key=lambda digest: readings[digest][-1], default=None):
            newest[digest] = None
    if rows:
        headings = ["file", "SHA-256 begins", "first read", "readings", "requests under it"]
        yield Table(headings, rows[-MOST_VERSIONS:])
        yield from words.the_rest(max(len(rows) - MOST_VERSIONS, 0))
    elif not stats.permissions:
        yield Paragraph("It could not be read, so no page was asked for.")
    for digest in [*newest][:MOST_VERSIONS]:
        text = charsets.decode(audit.robots_text(db, digest), html=False)[0].strip()
        yield Paragraph(["As we last read it (", Code(digest[:DIGEST_BYTES].hex()), "):"], is_aside=True)
        yield Verbatim(text[:LONGEST_QUOTE] + "\n…" * (len(text) > LONGEST_QUOTE))
    for permission, count in stats.permissions.items():
        yield Paragraph(f"{counted(count, 'request')} went out under a written permission: {permission}")


def _waits(stats: HostStats) -> Section:
    parts: list[Part] = [Paragraph("You never did.")]
    if rows := [*map(_wait_row, stats.waits())]:
        headings = ["sent", "URL", "response", "you asked for", "our next request", "already on their way"]
        parts = [Table(headings, rows), *words.the_rest(stats.throttled - len(rows))]
    return Section("waits", "When you asked us to slow down", parts)


def _wait_row(wait: Wait) -> list[Text]:
    line = wait.line
    asked = "no stated time" if line.hold is None else words.seconds(line.hold)
    waited = "none" if wait.next_after is None else f"{words.seconds(wait.next_after)} later"
    figures: list[Text] = [Quantity(str(line.status)), Quantity(asked), Quantity(waited), wait.in_flight]
    return [words.instant(line.at), Url(line.url), *figures]


def _log(stats: HostStats) -> Section:
    responses = ", ".join(
        f"{count:,} {outcome} ({status or 'no response'})"
        for (status, outcome), count in stats.responses.most_common()
    )
    rows: list[list[Text]] = [
        [
            words.instant(line.at),
            Url(line.url),
            words.outcome(line.status, line.outcome),
            Quantity(words.milliseconds(line.elapsed_ms)),
        ]
        for line in stats.lines
    ]
    parts: list[Part] = [Paragraph(f"{responses}."), Table(["sent", "URL", "response", "took"], rows)]
    return Section("log", "What we asked for", [*parts, *words.the_rest(len(stats.times) - len(rows))])
