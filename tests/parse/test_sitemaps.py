import gzip

import pytest

from mannerly.parse import sitemaps
from mannerly.parse.entries import Entry
from mannerly.parse.sitemaps import NO_SITEMAP, read_sitemap

SITE = "https://a.example"
NEW_YEAR = 1_704_067_200.0
WARNING = "<br />\n<b>Notice</b>:  Undefined index in <b>/srv/map.php</b> on line <b>8</b><br />\n"
PLAIN_WARNING = "\nWarning: Undefined index in /srv/map.php on line 8\n"


def entry(path):
    return f"<url><loc>{SITE}{path}</loc></url>"


def read(body):
    return read_sitemap(body if isinstance(body, bytes) else body.encode(), SITE + "/sitemap.xml")


def paths(body):
    return [found.url.removeprefix(SITE) for found in read(body)]


def outcome(body):
    sitemap = read(body)
    return [found.url.removeprefix(SITE) for found in sitemap], sitemap.loss


def test_an_index_lists_sitemaps():
    body = f"<s:sitemapindex><s:sitemap><s:lastmod>2023</s:lastmod><s:loc>{SITE}/a</s:loc></s:sitemap>"
    assert list(read(body)) == [Entry(SITE + "/a", NEW_YEAR, is_sitemap=True)]


@pytest.mark.parametrize(
    ("text", "lastmod"),
    [
        ("2023-12", NEW_YEAR),
        (" <![CDATA[2023-12-31]]> ", NEW_YEAR),
        ("2023-12-31-05:00", NEW_YEAR + 5 * 3600),
        ("2023-02-30", None),
        ("0000", None),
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
    assert outcome(gzip.compress(text.encode())[:-4]) == (["/1"], "its gzip data is cut short or damaged")


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_SITEMAP_BYTES", 2**20)
    body = gzip.compress((entry("/1") + " " * 2**20 + entry("/2")).encode())
    assert outcome(body) == (["/1"], "it is larger than 1 MiB unpacked")


@pytest.mark.parametrize("template", ["{}\n", "<url><loc>{}</loc></url>"])
def test_junk_is_read_only_up_to_a_limit(monkeypatch, template):
    monkeypatch.setattr("mannerly.parse.sitemaps.MAX_BAD_ENTRIES", 2)
    places = [SITE + "/1", "x/y", "x/y", SITE + "/2", "x/y", SITE + "/3"]
    body = "".join(map(template.format, places))
    assert outcome(body) == (["/1", "/2"], "it has more than 2 entries that are no URL")


def test_a_cut_anywhere_gives_only_whole_entries_and_says_so():
    body = f'<?xml version="1.0"?><urlset xmlns="x">{entry("/one")}{entry("/two")}</urlset>'
    for end in range(body.index("<urlset") + 1, len(body)):
        found, loss = outcome(body[:end])
        assert loss
        assert found == ["/one", "/two"][: len(found)]
    assert outcome(body[: body.index("/two")]) == (["/one"], "it is cut short")


@pytest.mark.parametrize("loc", ["a.example/2", f"{SITE}/a<b", f"{SITE}/&a;"])
def test_an_entry_that_cannot_be_read_is_a_loss(loc):
    body = f"<urlset>{entry('/1')}<url><loc>{loc}</loc></url></urlset>"
    assert outcome(body) == (["/1"], "the URL of 1 of its entries cannot be read")


@pytest.mark.parametrize("warning", [WARNING, PLAIN_WARNING])
def test_a_scripts_warnings_cost_nothing(warning):
    body = f"{warning}<urlset>{warning}<url><loc>{warning}{SITE}/1</loc></url>{entry('/' + warning + '2')}"
    assert outcome(body + "</urlset>") == (["/1", "/2"], None)
    assert outcome(f"{warning}{SITE}/1\n{warning}{SITE}/2") == (["/1", "/2"], None)


@pytest.mark.parametrize(
    "body",
    [
        "",
        " \r\n",
        gzip.compress(b"", mtime=0),
        '<?xml version="1.0"?>\n<!-- none yet -->',
        '<urlset xmlns="x"/>',
        "<urlset><url><loc/></url><url><loc> </loc></url><url><loc>ftp://a.example/</loc></url></urlset>",
    ],
)
def test_an_empty_sitemap_has_lost_nothing(body):
    assert outcome(body) == ([], None)


@pytest.mark.parametrize("body", ["<html><h1>Not found</h1></html>", "Not found.", '{"error": 1}'])
def test_another_document_is_no_sitemap(body):
    assert outcome(body) == ([], NO_SITEMAP)
