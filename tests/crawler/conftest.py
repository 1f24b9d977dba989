"""`crawl` runs the command in this process, at full speed, and reads back what it left in the store."""

from dataclasses import dataclass
from pathlib import Path

import pytest

import mannerly
from mannerly.parse import urls
from support.sites import Reply


@dataclass
class Crawled:
    err: str
    rows: list[dict]

    @property
    def targets(self):
        """The path and query of each row, sorted."""
        return sorted(urls.target(row["url"]) for row in self.rows)

    def column(self, name):
        return sorted(row[name] for row in self.rows)


@pytest.fixture
def crawl(cli):
    """`crawl(url, "--depth", 1)`, or `crawl(source='start = ...')` with the keys of a job file's source."""

    def run(*args, source=None, code=0):
        if source:
            Path("job.toml").write_text(f'[[source]]\nname = "s"\n{source}', encoding="utf-8")
            args = ("job.toml", *args)
        ran = cli("crawl", *args, "--rate", "unlimited")
        assert ran.code == code, ran.err
        return Crawled(" ".join(ran.err.split()), list(mannerly.rows()))

    return run


@pytest.fixture
def why(cli):
    return lambda url: " ".join(cli("why", url).out.split())


@pytest.fixture
def sitemap(site):
    """`sitemap("/a", ("/b", "2026-05-01"))` is the reply of a sitemap of the site's, with any dates."""

    def entry(tag, place, lastmod=""):
        url = place if "://" in place else site.url + place
        return f"<{tag}><loc>{url}</loc>{lastmod and f'<lastmod>{lastmod}</lastmod>'}</{tag}>"

    def make(*places, index=False):
        root, tag = ("sitemapindex", "sitemap") if index else ("urlset", "url")
        entries = (entry(tag, *([place] if isinstance(place, str) else place)) for place in places)
        return Reply(f"<{root}>{''.join(entries)}</{root}>", type="application/xml")

    return make


@pytest.fixture
def rss():
    def make(*links):
        items = "".join(f"<item><title>Tea & caf&eacute;</title><link>{link}</link></item>" for link in links)
        return Reply(f'<rss version="2.0"><channel>{items}</channel></rss>', type="application/rss+xml")

    return make
