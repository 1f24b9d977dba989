"""With a purpose, what a page or its feed says of its use decides whether it gives rows."""

from pathlib import Path

import pytest

import mannerly
from support import sites
from support.pdfs import xmp
from support.sites import Reply, page, redirect, text

RSL = "https://rslstandard.org/rsl"
NO_TRAINING = '<r:license><r:prohibits type="usage">ai-train</r:prohibits></r:license>'


@pytest.fixture
def crawl(cli):
    return lambda start, **keys: mannerly.crawl(start, rate="unlimited", **keys)


def feed(*items, channel=""):
    entries = "".join(f"<item><link>{link}</link>{more}</item>" for link, more in items)
    return Reply(f'<rss xmlns:r="{RSL}"><channel>{channel}{entries}</channel></rss>', type="text/xml")


def terms(url=""):
    return f'<r:content url="{url}">{NO_TRAINING}</r:content>'


def paths(**keys):
    return sorted(row["url"].split("/", 3)[3] for row in mannerly.rows(**keys))


@pytest.mark.parametrize(
    "opting_out",
    [
        page("A", "/b", head='<meta name="robots" content="noai">'),
        page("A", "/b", headers={"TDM-Reservation": "1"}),
    ],
    ids=["tag", "header"],
)
def test_a_new_opt_out_drops_the_row_until_it_is_lifted(either_store, site, crawl, cli, opting_out):
    site["/"], site["/a"], site["/b"] = page("Home", "/a"), page("A"), page("B")
    crawl(site.url, purpose="train")
    assert paths(changes="index") == ["", "a"]
    site["/a"] = opting_out
    ran = cli("crawl", site.url, "--purpose", "train", "--rate", "unlimited", "--revisit", "0s")
    assert (ran.code, paths()) == (0, ["", "b"])
    assert "1 left out for opting out of train" in ran.err
    changes = {row["url"]: row["change"] for row in mannerly.rows(changes="index")}
    assert changes == {f"{site.url}/a": "dropped", f"{site.url}/b": "added"}
    site["/a"] = page("A")
    crawl(site.url, purpose="train", revisit=0)
    assert paths() == ["", "a", "b"]


def test_a_purpose_that_is_set_later_judges_the_stored_pages(site, crawl):
    site["/"], site["/a"] = page("Home", "/a", "/a.pdf"), page("A", headers={"X-Robots-Tag": "noai"})
    packet = xmp('tdm:reservation="1"')
    site["/a.pdf"] = Reply(
        f"%PDF-1.7\n1 0 obj<</Type/Metadata>>stream\n{packet}\nendstream", type="application/pdf"
    )
    for purpose, wanted in ((None, 3), ("train", 1), ("search", 3)):
        summary = crawl(site.url, name="j", purpose=purpose, types=["text/html", "application/pdf"])
        assert (summary.complete, summary.rows) == (True, wanted)
    assert len(site.pages) == 3


def test_opt_outs_are_no_drop(site, cli):
    site.spread(12)
    source = f'[[source]]\nstart = "{site.url}"\nrate = "unlimited"'
    Path("job.toml").write_text(f'purpose = "train"\n[expect]\nmax_drop = "10%"\n{source}')
    assert cli("crawl", "job.toml", "-o", "rows.jsonl").code == 0
    for number in range(8):
        site[f"/p/{number}"] = page("Mine", headers={"X-Robots-Tag": "noai"})
    assert cli("crawl", "job.toml", "-o", "rows.jsonl", "--revisit", "0s").code == 0
    assert len(Path("rows.jsonl").read_text().splitlines()) == 5


def test_a_feeds_terms_hold_for_the_pages_that_they_are_for(either_store, site, crawl):
    site.otherwise = page("Post")
    site["/robots.txt"], site["/.well-known/tdmrep.json"] = text(""), sites.json([])
    sound = f'<enclosure url="{site.url}/a.mp3"/>{terms(f"{site.url}/a.mp3")}'
    site["/feed"] = feed(
        (f"{site.url}/1?from=feed", terms("/elsewhere")),
        (f"{site.url}/10", ""),
        (f"{site.url}/sound", sound),
        (f"{site.url}/paid/2", ""),
        channel=terms("/paid/"),
    )
    crawl(f"{site.url}/feed", purpose="train")
    assert sorted(site.targets) == ["/10", "/feed", "/sound"]


def test_terms_that_a_feed_adds_reach_a_stored_page_behind_a_redirect(either_store, site, crawl, cli):
    site["/go"], site["/post"] = redirect("/post"), page("Post")
    for more, wanted in (("", ["post"]), (terms(), [])):
        site["/feed"] = feed((f"{site.url}/go", more))
        crawl(f"{site.url}/feed", purpose="train", revisit=0)
        assert paths() == wanted
    assert "RSL in its feed: prohibits usage ai-train" in cli("why", f"{site.url}/post").out
