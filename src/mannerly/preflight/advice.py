"""What to do. The best way in is an API, then a data set, a sitemap or feed, and last the pages."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mannerly.parse import urls
from mannerly.parse.media import Kind
from mannerly.preflight.findings import Findings, PageHints
from mannerly.rules.limits import Limits
from mannerly.units import DAY, UNLIMITED

MOST_STARTS = 10
NEEDS_RENDER = "The page is drawn by scripts, so it needs `render` (--render), which runs them in Chromium."

_PAGE = PageHints(Kind.HTML)


@dataclass(frozen=True, slots=True)
class Advice:
    way: str
    """One of: none, api, dataset, sitemap, feed, pages."""
    sentences: list[str]
    keys: dict[str, Any] = field(default_factory=dict)
    """Of a source that goes in by this URL; empty if there is no way."""
    better_way: list[str] = field(default_factory=list)
    """The sentence that points to an API or a data set, if there is one."""
    cautions: list[str] = field(default_factory=list)
    """The sentences that hold whichever way is taken."""

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def least_time(pages: int, limits: Limits) -> float:
    """Seconds that the pace, the daily hours and the quotas need, however quickly the site answers."""
    open_share = min((((hours.end - hours.start) % 1440 or 1440) / 1440 for hours in limits.hours), default=1)
    quotas = [quota for quota in limits.quotas if quota != UNLIMITED]
    paced = pages * limits.gap
    days_shut = paced // (open_share * DAY) * (1 - open_share) * DAY
    return max([paced + days_shut, *((pages - 1) // quota.count * quota.seconds for quota in quotas)])


def advise(findings: Findings) -> Advice:
    hints = findings.hints or _PAGE
    if obstacle := _obstacle(findings):
        return Advice("none", [obstacle])
    way, how, keys = _way_in(findings, hints)
    if hints.needs_scripts:
        how, keys["render"] = f"{how} {NEEDS_RENDER}", True
    better_way, cautions = [], list(_cautions(findings, hints))
    if hints.kind is Kind.HTML and (better := hints.apis or hints.datasets):
        way, how = "api" if hints.apis else "dataset", f"Otherwise: {how}"
        offer = "an API" if hints.apis else "its data as a download"
        better_way = [f"The site seems to offer {offer}, so look at that first: {better[0].url}"]
    if hints.called:
        better_way = [
            f"The page takes its content from a JSON API, which needs no browser: {hints.called[0].url}"
        ]
    keys |= {"terms": hints.terms[0].url} if hints.terms else {}
    return Advice(way, [*better_way, how, *cautions], keys, better_way, cautions)


def _cautions(findings: Findings, hints: PageHints) -> Iterator[str]:
    if barred := [purpose for purpose, verdict in findings.purposes.items() if not verdict.allowed]:
        yield f"Do not use it for {', '.join(barred)}."
    if hints.notice and not hints.license:
        yield "The page forbids copying, so ask its owner before you reuse its text."
    if hints.terms:
        yield "Read the terms before you start."


def command_for(advice: Advice) -> str | None:
    """The next command, without a contact. An API needs a job file."""
    if not (starts := advice.keys.get("start")):
        return None
    if advice.keys.get("kind") == "api" or (advice.way == "api" and advice.keys.get("render")):
        return shlex.join(["mannerly", "init", *starts])
    flags = [
        word for key in ("include", "types") for one in advice.keys.get(key, ()) for word in (f"--{key}", one)
    ]
    flags += ["--render"] if advice.keys.get("render") else []
    return shlex.join(["mannerly", "crawl", *starts, *flags, "-o", "pages.jsonl"])


def _obstacle(findings: Findings) -> str | None:
    ask = "Ask the site's owner for permission, an API or a data set."
    if findings.is_refused:
        return f"The site refuses this crawler, so leave it alone. {ask}"
    if findings.robots is None:
        return "The site could not be asked. Check the address, or try again later."
    if not findings.allowed:
        return f"Do not collect this URL. {ask}"
    if findings.trouble:
        return "This URL gave no page. Check the address, or try again later."
    return None


def _way_in(findings: Findings, hints: PageHints) -> tuple[str, str, dict[str, Any]]:
    url, sitemap_count, folder = findings.url, findings.sitemap_count, urls.folder(findings.url)
    keys: dict[str, Any] = {"start": [url]}
    if hints.kind is Kind.JSON:
        keys |= {
            "kind": "api",
            "each": hints.items_path,
            "paginate": {"by": "link"} if hints.has_next_link else None,
        }
        return "api", 'This is a JSON API: collect it as a source of kind "api".', keys
    if hints.kind in (Kind.SITEMAP, Kind.FEED):
        return (
            hints.kind.value,
            f"This is a {hints.kind}: a crawl that starts here takes just its entries.",
            keys,
        )
    if hints.download_types:
        keys["types"] = hints.download_types
        return "pages", "This is a download, which a crawl keeps only if `types` asks for it.", keys
    if sitemap_count.wanted and urls.target(url) == folder:
        # Only its own host's: a start URL names its host, which a site must not do for the user.
        own = [one for one in sitemap_count.sitemaps if urls.host(one) == urls.host(url)]
        if folder != "/" or sitemap_count.is_guessed:  # or else a crawl reads them unasked
            keys["start"] += own[:MOST_STARTS]
        if folder != "/":
            keys["include"] = [f"{folder}*"]
        return (
            "sitemap",
            "Collect it with its sitemap, which also finds the pages that nothing links to.",
            keys,
        )
    if hints.feeds:
        return (
            "feed",
            f"Follow its links, or for just what is new, start from its feed: {hints.feeds[0]}",
            keys,
        )
    return "pages", "Follow its links, and choose among them with `follow` or `include`.", keys
