"""A build reads the sites' policy files, and holds a page to the stricter of then and now."""

from hashlib import sha256
from pathlib import Path

import pytest

from mannerly.store.sqlite import Sqlite
from support import sites
from support.pdfs import column, pdf, xmp
from support.sites import Reply, text

TDMREP = "/.well-known/tdmrep.json"
SEARCH_ONLY = """<rsl xmlns="https://rslstandard.org/rsl"><content url="/">
    <license><permits type="usage">search</permits></license></content></rsl>"""


def asked_since(site, count):
    return [visit.path for visit in site.log[count:]]


@pytest.fixture
def aged(monkeypatch):
    """`aged()` makes a day pass for the store."""
    now = Sqlite.now
    return lambda: monkeypatch.setattr(Sqlite, "now", lambda db: now(db) + 86_400)


def test_only_what_is_missing_is_read_and_through_the_gate(either_store, cli, site, article, collect, build):
    collect({"/": article("home"), "/news/a": article("a"), "/b": article("b")}, headers={"X-Team": "ours"})
    cli("takedown", site.url + "/", "--reason", "the home page")
    site[TDMREP], before = sites.json([{"location": "/news/*", "tdm-reservation": 1}]), len(site.log)
    corpus = build()
    assert corpus.excluded["/news/a"] == ("opt-out", "tdmrep.json: tdm-reservation: 1 for /news/*")
    assert list(build(purpose="search").kept) == ["/news/a", "/b"]
    assert asked_since(site, before) == [TDMREP]
    assert "X-Team" not in site.log[-1].headers
    assert cli("audit").lines[-1]["url"] == site.url + TDMREP


def test_a_no_holds_whether_it_came_later_or_was_lifted(site, article, collect, build, aged):
    site.robots("Content-Usage: /then train-ai=n")
    collect({path: article(path) for path in ("/then", "/now", "/barred", "/free")})
    site.robots("Content-Usage: /now train-ai=n", "Disallow: /barred")
    aged()
    corpus = build()
    assert corpus.reasons == dict.fromkeys(["/then", "/now", "/barred"], "opt-out")
    assert [path for path, (_, why) in corpus.excluded.items() if "when the page was fetched" in why] == [
        "/then"
    ]
    then = b"User-agent: *\nContent-Usage: /then train-ai=n\n"
    assert corpus.kept["/free"]["robots_sha256"] == sha256(then).hexdigest()


def test_offline_sends_nothing_and_says_what_went_unchecked(site, article, collect, build, aged):
    collect({"/a": article("a", head='<link rel=license type="application/rsl+xml" href="/terms.xml">')})
    aged()
    before = len(site.log)
    assert build("--offline").kept["/a"]["signals"] == [
        "unchecked: robots.txt is stale (built offline)",
        "unchecked: tdmrep.json was never read (built offline)",
        "unchecked: an RSL file was never read (built offline)",
    ]
    assert asked_since(site, before) == []


def test_a_site_that_cannot_be_asked_makes_the_build_incomplete(site, article, collect, build):
    collect({"/a": article("a")})
    site[TDMREP] = sites.throttle(3600)
    corpus = build(code=3)
    assert corpus.kept["/a"]["signals"] == ["unchecked: tdmrep.json was never read (it could not be fetched)"]
    assert f"{site.url}: its turn is" in corpus.ran.err


def test_an_rsl_file_that_pages_name_is_read_once(site, article, collect, build):
    link = {"Link": '</terms.xml>; rel="license"; type="application/rsl+xml"'}
    site["/terms.xml"] = Reply(SEARCH_ONLY, type="application/rsl+xml")
    collect({"/a": article("a", headers=link), "/b": article("b", headers=link), "/c": article("c")})
    assert build().reasons == {"/a": "opt-out", "/b": "opt-out"}
    assert len(site.visits("/terms.xml")) == 1
    assert build(purpose="search").kept["/a"]["signals"] == ["RSL file: permits usage search (for /)"]


def test_a_page_cannot_send_the_build_to_a_private_address(new_site, article, collect, build):
    inner = new_site()
    collect({"/a": article("a", head=f'<link rel=license type="application/rsl+xml" href="{inner.url}/x">')})
    assert "an RSL file was never read" in build(code=3).kept["/a"]["signals"][0]
    assert inner.log == []


def test_an_archived_site_is_not_asked(cli, site, article, collect, build):
    collect({"/a": article("a")})
    cli("export", "-o", "old.warc")
    Path("old.toml").write_text('[[source]]\nkind = "warc"\nstart = "old.warc"\nlicense = "CC0-1.0"')
    cli("crawl", "old.toml", "--store", "other.db")
    before = len(site.log)
    document = build("--store", "other.db").kept["/a"]
    assert "unchecked: tdmrep.json was never read (the page comes from an archive)" in document["signals"]
    assert asked_since(site, before) == []


def test_a_written_permission_stands_in_for_the_policy_files(site, article, collect, build):
    site.robots("Disallow: /")
    collect({"/a": text(article("a").body.replace("<", " "))}, kind="api", permission="API terms, section 2")
    assert "written permission" in build().kept["/a"]["signals"][0]
    assert [visit.path for visit in site.log] == ["/a"]


def test_a_pdf_files_own_metadata_counts(site, collect, build, cli):
    def file(name, **parts):
        return pdf(column(f"The {name} ferry carried nine carts."), info={"/Author": "Ada Reed"}, **parts)

    licence = '<cc:license rdf:resource="https://creativecommons.org/licenses/by/4.0/"/>'
    files = {
        "/open": file("first", metadata=xmp(elements=licence)),
        "/reserved": file("second", metadata=xmp('tdm:reservation="1"', licence), owner_password="secret"),
        "/silent": file("third"),
        "/locked": file("fourth", user_password="secret"),
    }
    collect(files, license=None, types=["application/pdf"])
    corpus = build("--no-quality-filters")
    assert [(one["license"], one["author"]) for one in corpus.kept.values()] == [("CC-BY-4.0", "Ada Reed")]
    assert corpus.reasons == {"/reserved": "opt-out", "/silent": "license", "/locked": "quality"}
    assert "PDF metadata: tdm-reservation: 1" in cli("why", f"{site.url}/reserved").out


@pytest.mark.parametrize("response", [Reply("no", 403), sites.page("Sign in")], ids=["403", "html"])
def test_an_rsl_file_that_cannot_be_had_is_noted_as_unchecked(cli, site, article, collect, build, response):
    site.robots("License: /site.xml")
    site["/site.xml"] = site["/page.xml"] = response
    collect({"/a": article("a", head='<link rel="license" type="application/rsl+xml" href="/page.xml">')})
    assert (
        len([said for said in build(code=3).kept["/a"]["signals"] if "unchecked" in said and "RSL" in said])
        == 2
    )
    assert "/site.xml" in cli("why", f"{site.url}/a").out


@pytest.mark.parametrize("tail", [',{"location": "/far"}' * 60_000 + "]", ",]"], ids=["too large", "broken"])
def test_a_tdmrep_file_that_cannot_be_read_reserves_all(site, article, collect, build, tail):
    site[TDMREP] = text('[{"location": "/other", "tdm-reservation": 1}' + tail)
    collect({"/a": article("a")})
    assert "taken as reserved" in build(code=3).excluded["/a"][1]


@pytest.mark.parametrize("purpose", [None, "train"])
def test_what_a_page_or_its_feed_rules_out_is_listed_as_excluded(site, article, collect, build, purpose):
    terms = (
        '<content xmlns="https://rslstandard.org/rsl"><license><permits>search</permits></license></content>'
    )
    site["/post"] = article("post")
    feed = Reply(f"<rss><channel><item><link>{site.url}/post</link>{terms}</item></channel></rss>")
    feed.type = "application/rss+xml"
    collect({"/feed": feed, "/a": article("a", headers={"X-Robots-Tag": "noai"})}, purpose=purpose)
    assert build(code=3).reasons == {"/a": "opt-out"} | ({} if purpose else {"/post": "opt-out"})
