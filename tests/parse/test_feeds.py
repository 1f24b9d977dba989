import json

import pytest

from mannerly.parse.entries import Entry
from mannerly.parse.feed_terms import terms_of_entries
from mannerly.parse.feeds import Feed, read_feed
from mannerly.rules.opt_outs import trail_with_terms

BLOG = "https://a.example/blog/"
NEW_YEAR = 1_704_067_200


def feed(body):
    return read_feed(body if isinstance(body, bytes) else body.encode(), BLOG + "feed")


def read(body):
    return feed(body).entries


def rss(*items):
    listed = "".join(f"<item>{item}</item>" for item in items)
    return f'<rss version="2.0"><channel><link>/</link>{listed}</channel></rss>'


def test_rss_gives_links_and_permalinks():
    body = rss(
        "<link>1</link><pubDate>Mon, 01 Jan 2024 01:00:00 +0100</pubDate>",
        f"<guid>{BLOG}2</guid>",
        "<guid>post-3</guid><enclosure url='3.mp3'/>",
    )
    assert read(body) == [Entry(BLOG + "1", NEW_YEAR), Entry(BLOG + "2")]


def test_atom_gives_the_page_and_not_its_other_links():
    body = """<?xml version="1.0" encoding="EUC-KR"?><feed xmlns="http://www.w3.org/2005/Atom">
        <entry><link rel="edit" href="e"/><link type="application/pdf" href="p"/><link href="똠"/>
          <published>2020-01-01T00:00:00Z</published><updated>2024-01-01T00:00:00Z</updated></entry>
        <entry xml:base="https://b.example/x/"><link href="2"/></entry>
        <entry xml:base="/y/"><link href="3"/></entry></feed>"""
    assert read(body.encode("cp949")) == [
        Entry(BLOG + "%EB%98%A0", NEW_YEAR),
        Entry("https://b.example/x/2"),
        Entry("https://a.example/y/3"),
    ]


def test_a_date_with_no_time_covers_its_whole_day():
    assert read(rss("<link>1</link><pubDate>2023-12-31</pubDate>")) == [Entry(BLOG + "1", NEW_YEAR)]


def test_rdf_is_a_feed_too():
    namespaces = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"'
    assert read(f"<rdf:RDF {namespaces}><item><link>1</link></item></rdf:RDF>") == [Entry(BLOG + "1")]


def test_json_feed_skips_what_is_no_entry():
    items = [
        {"url": "1", "date_published": "2024-01-01T00:00:00Z"},
        None,
        {"url": 5},
        {"id": "7"},
        {"id": BLOG},
    ]
    assert read(json.dumps({"items": items})) == [Entry(BLOG + "1", NEW_YEAR), Entry(BLOG)]


@pytest.mark.parametrize(
    "flaw",
    ["", "Tea & caf&eacute;", "a < b", "<b>bold", "\0\x0b", "&#xD800;", "&#55357;&#56832;", "&#99999999999;"],
)
def test_a_flaw_costs_no_link(flaw):
    link = "?a=1&copy=2&amp;b=3&#38;c"
    body = rss(f"<title>{flaw}</title><link>1{link}</link>", "<link><![CDATA[2?a&b]]></link>")
    assert read("Warning: x\n" + body) == [Entry(BLOG + "1?a=1&copy=2&b=3&c"), Entry(BLOG + "2?a&b")]


def test_no_entity_is_resolved(tmp_path):
    (tmp_path / "file").write_text("secret")
    dtd = f'<!DOCTYPE rss [<!ENTITY a SYSTEM "{(tmp_path / "file").as_uri()}"><!ENTITY b "secret">]>'
    found = read(dtd + rss("<link>&a;&b;</link>", "<link>2</link>"))
    assert found[-1] == Entry(BLOG + "2")
    assert "secret" not in str(found)


@pytest.mark.parametrize("body", ["{", '{"items": 1}', "<html>", "feed.xml"])
def test_what_is_no_feed_has_no_entries_and_says_so(body):
    assert read(body) == []
    assert feed(body).loss


@pytest.mark.parametrize("body", ["", "<feed/>", rss(), '{"items": []}', rss("<title>A podcast</title>")])
def test_an_empty_feed_has_lost_nothing(body):
    assert feed(body) == Feed()


@pytest.mark.parametrize(
    "flaw",
    [
        "<title><![CDATA[left open</title>",
        "<!-- left open",
        "<title><![CDATA[<item> <!-- <![CDATA[ ]]></title>",
        '<enclosure url="a"b" />',
        "<br />\n<b>Warning</b>:  No date in <b>/srv/feed.php</b> on line <b>8</b><br />\n",
    ],
)
def test_a_flaw_in_one_entry_loses_nothing(flaw):
    body = rss(f"<link>1</link>{flaw}", "<title><![CDATA[Two]]></title><link>2</link>")
    assert feed(body) == Feed([Entry(BLOG + "1"), Entry(BLOG + "2")])


@pytest.mark.parametrize(
    "body",
    [
        rss("<link>one</link>", "<link><![CDATA[two]]></link>"),
        rss(f"<guid>{BLOG}one</guid>", f"<guid>{BLOG}two</guid>"),
        '<feed><entry><link href="one"/></entry><entry><link href="two"/></entry></feed>',
        json.dumps({"items": [{"url": "one", "title": "1, 2"}, {"url": "two"}]}),
    ],
)
def test_a_cut_anywhere_gives_only_whole_entries_and_says_so(body):
    whole = [Entry(BLOG + "one"), Entry(BLOG + "two")]
    for end in range(1, len(body) - 1):
        found = feed(body[:end])
        assert found.loss
        assert found.entries == whole[: len(found.entries)]
    assert feed(body[: body.index("two")]) == Feed(whole[:1], loss="it is cut short")


def test_a_bare_quote_in_a_json_feed_loses_nothing():
    assert feed('{"items": [{"title": "a "b" c", "url": "1"}]}') == Feed([Entry(BLOG + "1")])


@pytest.mark.parametrize(
    "body",
    [
        '<feed xmlns="http://www.w3.org/2005/Atom"><link rel="next" href="?p=2"/></feed>',
        '<feed xmlns="http://www.w3.org/2005/Atom"><link rel="prev-archive" href="?p=2"/></feed>',
        '<rss xmlns:a="http://www.w3.org/2005/Atom"><channel><a:link rel="next" href="?p=2"/></rss>',
        '{"items": [], "next_url": "?p=2"}',
    ],
)
def test_a_feed_names_its_next_page(body):
    assert feed(body) == Feed(next_url=BLOG + "feed?p=2")


@pytest.mark.parametrize(
    ("file", "element"),
    [("photo.jpg", ""), ("sound", '<link rel="enclosure" href="https://a.example/sound"/>')],
)
def test_the_terms_of_an_entrys_file_do_not_replace_the_feeds(file, element):
    feed = f"""<feed xmlns:rsl="https://rslstandard.org/rsl"><rsl:content url="/">of the feed</rsl:content>
        <entry>{element}<rsl:content url="https://a.example/{file}">of the file</rsl:content>
        </entry></feed>"""
    [terms] = terms_of_entries(feed, 1)
    assert (b"of the feed" in terms, b"of the file" in terms) == (True, False)


@pytest.mark.parametrize(("level", "count"), [("<rsl:content>", 1), ("<entry><rsl:content>", 100)])
def test_terms_that_nest_are_kept_once(level, count):
    feed = f'<feed xmlns:rsl="https://rslstandard.org/rsl">{level * 100}the terms'
    assert b"".join(terms_of_entries(feed, count)).count(b"the terms") == 1


@pytest.mark.parametrize("count", [1, 2], ids=["its own", "entries miscounted"])
def test_terms_that_are_left_open_do_not_hide_an_entrys(count):
    feed = """<feed xmlns:rsl="https://rslstandard.org/rsl"><rsl:content url="/"><rsl:license/>
        <entry><rsl:content url="/a"><rsl:license><rsl:prohibits>ai-train</rsl:prohibits></rsl:license>
        </rsl:content></entry></feed>"""
    terms = terms_of_entries(feed, count)[0]
    assert "train" in trail_with_terms("https://a.example/a", terms).ruled_out.split()


def test_a_feed_that_the_parser_fails_on_is_a_loss():
    assert feed("<rss><channel><item><link>/a</item></link></channel></rss>") == Feed(
        loss="its XML is too broken to read"
    )
