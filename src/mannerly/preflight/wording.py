"""Findings as people and programs read them: labelled facts, Markdown and JSON."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from mannerly.parse import urls
from mannerly.parse.media import Kind
from mannerly.preflight.advice import advise, least_time
from mannerly.preflight.findings import Findings, Inspection, Lead, PageHints, SitemapCount
from mannerly.text import counted, escape_markdown, quotable
from mannerly.units import HOUR, iso_time, spoken_duration

Fact = tuple[str, str]
"""A label, and lines of text."""

MOST_SITEMAPS = 3

_NO_HINTS = PageHints(Kind.OTHER)
_URL = re.compile(r"(https?://[^\s<>|\\]+(?<![:,.;]))")


def sections(findings: Findings) -> dict[str, list[Fact]]:
    found = {"May I?": _permission(findings)}
    if findings.robots:
        found |= {
            "How fast?": _pace(findings),
            "For what?": _rights(findings),
            "Which way in?": _ways(findings),
        }
    found["Left unchecked"] = iter([("", "\n".join(findings.unchecked))])
    kept = {title: [fact for fact in facts if fact[1]] for title, facts in found.items()}
    return {title: facts for title, facts in kept.items() if facts}


def as_markdown(findings: Findings) -> str:
    """For the top of a project's README."""
    day = iso_time(findings.at)[:10]
    facts = [fact for title, facts in sections(findings).items() for fact in _titled(title, facts)]
    return "\n".join(
        [
            f"## The rules of {_escaped(urls.host(findings.url))}",
            "",
            f"As `{findings.agent}` found them on {day}, for {_escaped(findings.url)}",
            "",
            "| Topic | Finding |",
            "|---|---|",
            *(f"| {label[0].upper()}{label[1:]} | {_escaped(text)} |" for label, text in facts),
            "",
            "Being allowed to fetch a page is not a licence to use it.",
        ]
    )


def as_json(inspection: Inspection) -> dict[str, object]:
    found = _findings_as_json(inspection.findings) if inspection.findings else {}
    if trial := inspection.trial:
        pages = [{"url": page.url, "outcome": page.label} for page in trial.pages]
        found = {"source": inspection.source, **found, "trial": asdict(trial) | {"pages": pages}}
    return found


def _findings_as_json(findings: Findings) -> dict[str, object]:
    hints, sitemap_count, advice = findings.hints or _NO_HINTS, findings.sitemap_count, advise(findings)
    seconds = _seconds(findings)
    return {
        "url": findings.url,
        "allowed": findings.allowed,
        "reason": findings.reason,
        "trouble": findings.trouble,
        "crawl_delay": findings.robots.crawl_delay if findings.robots else None,
        "sitemaps": sitemap_count.sitemaps,
        "pages": sitemap_count.wanted,
        "estimated": sitemap_count.is_estimate,
        "hours": None if seconds is None else round(seconds / HOUR, 4),
        "feeds": hints.feeds,
        "apis": [lead.url for lead in hints.apis],
        "datasets": [lead.url for lead in hints.datasets],
        "purposes": {purpose: verdict.as_json() for purpose, verdict in findings.purposes.items()},
        "license": hints.license and hints.license.spdx,
        "license_evidence": hints.license and hints.license.evidence,
        "notice": hints.notice,
        "terms": [lead.url for lead in hints.terms],
        "way_in": advice.way,
        "recommendation": str(advice),
        "unchecked": findings.unchecked,
    }


def _permission(findings: Findings) -> Iterator[Fact]:
    verdict = "yes" if findings.allowed else "no" if findings.robots or findings.is_refused else "not now"
    yield "allowed", f"{verdict}: {findings.reason}"
    yield "redirected from", findings.asked if findings.asked != findings.url else ""
    yield "but the page", findings.trouble or ""
    for flaw in findings.robots.review if findings.robots else ():
        yield "worth a look", f"its robots.txt {flaw}"


def _pace(findings: Findings) -> Iterator[Fact]:
    limits, seconds = findings.limits, _seconds(findings)
    if limits.delay >= limits.rate_gap and limits.delay:
        pace = f"one request in {spoken_duration(limits.delay)}, as robots.txt asks"
    elif limits.on_default_pace:
        pace = "one request a second, the default"
        pace += f"; robots.txt allows one in {spoken_duration(limits.delay)}" if limits.delay else ""
    else:
        pace = f"{limits.rate}, as the job says"
    yield "pace", pace
    yield "quota", ", ".join(map(str, limits.quotas))
    yield "hours", ", ".join(map(str, limits.hours))
    if seconds:
        pages = _pages(findings.sitemap_count, findings.sitemap_count.wanted)
        yield "time", f"at least {spoken_duration(seconds)} for {pages}"


def _rights(findings: Findings) -> Iterator[Fact]:
    for purpose, verdict in findings.purposes.items():
        evidence = "\n".join(map(str, verdict.evidence))
        yield f"for {purpose}", "no objection" if verdict.allowed else f"no: {evidence}"
    if hints := findings.hints:
        declared = hints.license
        yield "licence", f"{declared.spdx} ({declared.evidence})" if declared else "the page declares none"
        yield "notice", hints.notice or ""
        yield "terms", _leads(hints.terms) or ("no link found" if hints.kind is Kind.HTML else "")
    else:
        yield "the page", "was not read, so its own signals and licence are unknown"


def _ways(findings: Findings) -> Iterator[Fact]:
    hints, sitemap_count = findings.hints or _NO_HINTS, findings.sitemap_count
    yield "API", _leads(hints.apis)
    yield "data set", _leads(hints.datasets)
    lines = sitemap_count.sitemaps[:MOST_SITEMAPS]
    if more := len(sitemap_count.sitemaps) - len(lines):
        lines.append(f"and {more:,} more")
    if sitemap_count.pages is not None:
        count = _pages(sitemap_count, sitemap_count.pages)
        if sitemap_count.is_estimate:
            count += (
                f"; {sitemap_count.files_read} of {counted(sitemap_count.files_known, 'file')} read whole"
            )
        if sitemap_count.wanted != sitemap_count.pages:
            count += f"; {sitemap_count.wanted:,} allowed under {urls.folder(findings.url)}"
        lines.append(count)
    yield "sitemap", "\n".join(lines) or ("none found" if sitemap_count.is_guessed else "")
    yield "feed", "\n".join(hints.feeds)


def _seconds(findings: Findings) -> float | None:
    return (
        None
        if findings.sitemap_count.wanted is None
        else least_time(findings.sitemap_count.wanted, findings.limits)
    )


def _pages(sitemap_count: SitemapCount, number: int | None) -> str:
    return ("at least " if sitemap_count.is_estimate else "") + counted(number or 0, "page")


def _leads(leads: list[Lead]) -> str:
    return "\n".join(f"{lead.url}  {lead.label}" for lead in leads)


def _titled(title: str, facts: list[Fact]) -> list[Fact]:
    return [(label or title, text) for label, text in facts]


def _escaped(text: str) -> str:
    """A site's words stay text, and its URLs become links."""
    lines = (enumerate(_URL.split(quotable(line))) for line in text.split("\n"))
    return "<br>".join(
        "".join(f"<{piece}>" if index % 2 else escape_markdown(piece) for index, piece in line)
        for line in lines
    )
