import gzip

import pytest

from mannerly.parse import sitemaps
from mannerly.parse.sitemaps import Entry, SitemapCut, read_sitemap

SITE = "https://a.example"
NEW_YEAR = 1_704_067_200.0


def entry(path):
    return f"<url><loc>{SITE}{path}</loc></url>"


def read(body):
    return read_sitemap(body if isinstance(body, bytes) else body.encode(), SITE + "/sitemap.xml")


def paths(body):
    return [found.url.removeprefix(SITE) for found in read(body)]


def test_an_index_lists_sitemaps():
    body = f"<s:sitemapindex><s:sitemap><s:lastmod>2024</s:lastmod><s:loc>{SITE}/a</s:loc></s:sitemap>"
    assert list(read(body)) == [Entry(SITE + "/a", NEW_YEAR, is_sitemap=True)]


@pytest.mark.parametrize(
    ("text", "lastmod"),
    [
        ("2024-01", NEW_YEAR),
        (" <![CDATA[2024-01-01]]> ", NEW_YEAR),
        ("2024-01-01T09:00+09:00", NEW_YEAR),
        ("2024-01-01 00:00:00.5z", NEW_YEAR + 0.5),
        ("0000-00-00", None),
    ],
)
def test_lastmod_belongs_to_its_own_entry(text, lastmod):
    body = f"<urlset><url><loc>{SITE}/a</loc><lastmod>{text}</lastmod></url>{entry('/b')}</urlset>"
    assert list(read(body)) == [Entry(SITE + "/a", lastmod), Entry(SITE + "/b")]


@pytest.mark.parametrize(
    "loc",
    [
        f"{SITE}/?a=1&copy=2",
        f"\n {SITE}/?a=1&amp;copy=2\n",
        f"{SITE}/?a=1&#x26;copy=2",
        f" <![CDATA[{SITE}/?a=1&copy=2]]> ",
        "/?a=1&copy=2",
    ],
)
def test_an_ampersand_survives_however_it_is_written(loc):
    assert paths(f"<urlset><url><loc>{loc}</loc></url></urlset>") == ["/?a=1&copy=2"]


@pytest.mark.parametrize(
    "flaw",
    [
        "<url><loc>not a URL</loc></url>",
        "<url><loc/></url>",
        f"<url><loc>{SITE}/a<b</loc></url>",
        f"<url><loc><![CDATA[{SITE}/unclosed</loc></url>",
        f"<!-- {entry('/old')} -->",
        "<!-- unclosed",
        "<br><b>Warning</b>: \0 & <",
        "</urlset><urlset>",
        f"<url><image:image><image:loc>{SITE}/a.png</image:loc></image:image></url>",
        f'<url><image xmlns="i"><loc>{SITE}/a.png</loc></image></url>',
    ],
)
def test_a_flaw_costs_no_other_entry(flaw):
    assert paths(f"\n<?xml?><urlset>{entry('/1')}{flaw}{entry('/2')}</urlset>") == ["/1", "/2"]


def test_missing_tags_cost_nothing_and_half_a_url_is_no_entry():
    body = f"<urlset><url><loc>{SITE}/1</loc><loc>{SITE}/2</loc><url><loc>{SITE}/3</loc><url><loc>{SITE}/ha"
    assert paths(body) == ["/1", "/2", "/3"]


def test_no_entity_is_resolved(tmp_path):
    (tmp_path / "secret").write_text("secret")
    dtd = f'<!DOCTYPE urlset [<!ENTITY a SYSTEM "{(tmp_path / "secret").as_uri()}"><!ENTITY b "b">]>'
    assert paths(f"{dtd}<urlset>{entry('/&a;')}{entry('/&b;')}{entry('/c')}</urlset>") == ["/c"]


@pytest.mark.parametrize(
    ("declaration", "codec"), [("", "utf-8-sig"), ("", "utf-16"), ('<?xml encoding="latin1"?>', "latin-1")]
)
def test_other_encodings_are_read(declaration, codec):
    assert paths(f"{declaration}<urlset>{entry('/é')}".encode(codec)) == ["/%C3%A9"]


def test_text_has_a_url_on_each_line():
    assert paths(f"\ufeff# all\r\n {SITE}/1 \r\n\r\nrubbish\r{SITE}/2?a&amp;b") == ["/1", "/2?a&amp;b"]
    assert paths("") == []


@pytest.mark.parametrize("form", [entry, lambda path: f"{SITE}{path}\n"], ids=["xml", "text"])
def test_no_entry_is_lost_between_chunks_or_gzip_members(form):
    expected = [f"/{n}/{'x' * (n % 997)}" for n in range(6000)]
    body = "".join(map(form, expected)).encode()
    packed = gzip.compress(body[:1001], 1) + gzip.compress(body[1001:], 1)
    assert paths(packed + b"<!-- cached -->") == expected


@pytest.mark.parametrize("text", [f"{entry('/1')}<url><loc>{SITE}/ha", f"{SITE}/1\n{SITE}/ha"])
def test_a_cut_archive_gives_what_is_whole_and_says_so(text):
    entries = read(gzip.compress(text.encode())[:-4])
    assert next(entries).url == SITE + "/1"
    with pytest.raises(SitemapCut, match="cut short"):
        next(entries)


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_SITEMAP_BYTES", 2**20)
    entries = read(gzip.compress((entry("/1") + " " * 2**20 + entry("/2")).encode()))
    assert next(entries).url == SITE + "/1"
    with pytest.raises(SitemapCut, match="larger than 1 MiB"):
        next(entries)


@pytest.mark.parametrize("template", ["{}\n", "<url><loc>{}</loc></url>"])
def test_junk_is_read_only_up_to_a_limit(monkeypatch, template):
    monkeypatch.setattr("mannerly.parse.sitemaps.MAX_BAD_ENTRIES", 2)
    places = ["https://a.example/1", "x", "x", "https://a.example/2", "x", "https://a.example/3"]
    entries = read_sitemap("".join(map(template.format, places)).encode(), "https://a.example/map")
    assert [next(entries).url, next(entries).url] == [places[0], places[3]]
    with pytest.raises(SitemapCut, match="more than 2 entries that are no URL"):
        next(entries)
