"""Count the pages in a site's sitemaps, from a sample of the files."""

from collections.abc import Callable
from contextlib import suppress

from mannerly.errors import NotFetched
from mannerly.parse import media, urls
from mannerly.parse.media import Kind
from mannerly.parse.sitemaps import MAX_SITEMAP_BYTES, Entry, SitemapCut, read_sitemap
from mannerly.preflight.asker import Asker
from mannerly.preflight.findings import Census, Findings
from mannerly.rules.robots import Robots
from mannerly.rules.scope import root_of

MOST_FILES = 4


def take_census(asker: Asker, findings: Findings, robots: Robots) -> Census:
    url = findings.url
    is_sitemap = findings.clues is not None and findings.clues.kind is Kind.SITEMAP
    named = [url] if is_sitemap else [one for name in robots.sitemaps if (one := urls.resolve(name, url))]
    census = Census(list(dict.fromkeys(named)), is_guessed=not named)
    pending = [*census.sitemaps] or [f"{urls.origin(url)}/sitemap.xml"]
    is_wanted, known = _wanted(f"{urls.origin(url)}/" if is_sitemap else url, robots), set(pending)
    pages = wanted = 0
    for turn in range(MOST_FILES):
        if not pending:
            break
        # The first files of an index are seldom typical, and the last is seldom full.
        file = pending.pop(len(pending) * turn // (MOST_FILES + 1))
        try:
            entries = _entries(asker, file, is_guess=not census.sitemaps)
        except NotFetched as error:
            if census.sitemaps:
                findings.unchecked.append(f"the sitemap {file}: {error.reason}")
            continue
        census.sitemaps = census.sitemaps or [file]
        if inner := [entry.url for entry in entries if entry.is_sitemap and entry.url not in known]:
            pending += dict.fromkeys(inner)
            known.update(inner)
            continue
        listed = {entry.url for entry in entries if not entry.is_sitemap}
        pages, wanted = pages + len(listed), wanted + sum(map(is_wanted, listed))
        census.files_read += 1
    census.files_known = census.files_read + len(pending)
    if census.files_read:
        scale = census.files_known / census.files_read
        census.pages, census.wanted = round(pages * scale), round(wanted * scale)
    return census


def _wanted(start: str, robots: Robots) -> Callable[[str], bool]:
    server, folder = root_of(start)
    return lambda url: root_of(url)[0] == server and urls.path(url).startswith(folder) and robots.allows(url)


def _entries(asker: Asker, file: str, *, is_guess: bool) -> list[Entry]:
    url, answer = asker.get(file, MAX_SITEMAP_BYTES)
    if answer.status != 200:
        raise NotFetched(file, f"HTTP {answer.status}")
    kind = media.kind_of(answer.headers.get("Content-Type", ""), answer.body)
    if kind is not Kind.SITEMAP and (is_guess or kind is not Kind.TEXT):
        raise NotFetched(file, f"it is no sitemap, but {kind}")
    entries: list[Entry] = []
    with suppress(SitemapCut):  # what came before the cut counts
        entries.extend(read_sitemap(answer.body, url))
    return entries
