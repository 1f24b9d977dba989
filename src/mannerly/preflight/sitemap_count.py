"""Count the pages that a site's sitemaps list, from the first few files."""

from collections.abc import Callable

from mannerly.errors import NotFetched
from mannerly.parse import media, urls
from mannerly.parse.entries import Entry
from mannerly.parse.media import Kind
from mannerly.parse.sitemaps import MAX_SITEMAP_BYTES, read_sitemap
from mannerly.preflight.findings import Findings, SitemapCount
from mannerly.preflight.inspector import Inspector
from mannerly.rules.robots import Robots
from mannerly.rules.scope import root_of

MOST_FILES = 10


def count_sitemaps(inspector: Inspector, findings: Findings, robots: Robots) -> SitemapCount:
    url = findings.url
    is_sitemap = findings.hints is not None and findings.hints.kind is Kind.SITEMAP
    named = [url] if is_sitemap else [one for name in robots.sitemaps if (one := urls.resolve(name, url))]
    sitemap_count = SitemapCount(list(dict.fromkeys(named)), is_guessed=not named)
    pending = [*sitemap_count.sitemaps] or [f"{urls.origin(url)}/sitemap.xml"]
    is_wanted, known = _wanted(f"{urls.origin(url)}/" if is_sitemap else url, robots), set(pending)
    pages: set[str] = set()
    for tried in range(MOST_FILES):
        if not pending or (tried > 1 and inspector.is_short_of_time):
            break
        file = pending.pop(0)
        try:
            entries, loss = _entries(inspector, file, is_guess=not sitemap_count.sitemaps)
        except NotFetched as error:
            entries, loss = [], error.reason
            if not sitemap_count.sitemaps:
                continue
        else:
            sitemap_count.sitemaps = sitemap_count.sitemaps or [file]
        if loss:
            findings.unchecked.append(f"the sitemap {file}: {loss}")
        inner = [entry.url for entry in entries if entry.is_sitemap and entry.url not in known]
        pending += dict.fromkeys(inner)
        known.update(inner)
        pages.update(entry.url for entry in entries if not entry.is_sitemap)
        sitemap_count.files_read += not (inner or loss)
        sitemap_count.files_known += bool(loss or not inner)
    sitemap_count.files_known += len(pending)
    if pages or sitemap_count.files_read:
        sitemap_count.pages, sitemap_count.wanted = len(pages), sum(map(is_wanted, pages))
    return sitemap_count


def _wanted(start: str, robots: Robots) -> Callable[[str], bool]:
    server, folder = root_of(start)
    return lambda url: root_of(url)[0] == server and urls.path(url).startswith(folder) and robots.allows(url)


def _entries(inspector: Inspector, file: str, *, is_guess: bool) -> tuple[list[Entry], str | None]:
    """With why there may be more."""
    url, response = inspector.get(file, MAX_SITEMAP_BYTES)
    if response.status != 200:
        raise NotFetched(file, f"HTTP {response.status}")
    kind = media.kind_of(response.headers.get("Content-Type", ""), response.body)
    is_named_text = not is_guess and (kind is Kind.TEXT or not response.body.strip())
    if kind is not Kind.SITEMAP and not is_named_text:
        raise NotFetched(file, f"it is no sitemap, but {kind}")
    sitemap = read_sitemap(response.body, url)
    return list(sitemap), sitemap.loss
