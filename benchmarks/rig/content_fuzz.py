"""For the fuzzer: the parsers of a page's content, each with what must hold of its result, and samples."""

import json
import math
from contextlib import suppress
from datetime import datetime

from multidict import CIMultiDict

from mannerly.parse import pagers, stand_ins, url_template
from mannerly.parse.dates import parse_date
from mannerly.parse.feeds import read_feed
from mannerly.parse.field_rule import FieldRule, ValueMaker, check_regex
from mannerly.parse.fields import Extractor
from mannerly.parse.html import Page, TooDeep
from mannerly.parse.jsons import JsonDocument
from mannerly.parse.loose_json import read_loose_json
from mannerly.parse.maintext import extract
from mannerly.parse.numbers import parse_number
from mannerly.parse.pdf import xmp
from mannerly.parse.xml import XmlDocument
from mannerly.rules import api_listing, opt_outs

URL = "https://site.example/teas?page=2"
CHUNK = 120

_PAGE_FIELDS = Extractor(
    [
        FieldRule("price", css=".price", type="number"),
        FieldRule("day", css="time", type="date"),
        FieldRule("left", css="p", regex=r"(\d+) left", list=True),
        FieldRule("link", css="a::attr(href)"),
        FieldRule("name", jsonld="Product.name"),
        FieldRule("state", css="script", path="$..id"),
    ]
)
_XML_FIELDS = Extractor(
    [
        FieldRule("name", css="name"),
        FieldRule("id", css="g|id::attr(g:kind)"),
        FieldRule("all", css="name::html"),
    ],
    "item",
)


def _text(data):
    return data.decode(errors="replace")


def _of_page(read):
    def parse(data):
        with suppress(TooDeep):
            read(Page(data, URL, "text/html"))

    return parse


def _check_records(records):
    for record in records:
        json.dumps(record.values, allow_nan=False)


@_of_page
def read_pagers(page):
    link = pagers.find_next_link(page)
    if link and link.selector:
        pagers.choose_next(page, link.selector)
    assert not link or link.url.startswith(("http://", "https://"))
    assert pagers.are_alike(pagers.shape_of(page), pagers.shape_of(page))
    pagers.signs_of_more(page, 20), pagers.stated_total(page)
    stand_ins.is_not_found(page), stand_ins.is_outage_notice(page), stand_ins.is_shell(page)


@_of_page
def read_main_text(page):
    for markdown in (True, False):
        found = extract(page, markdown=markdown, links=True)
        assert b"\0" not in f"{found.text}{found.author}".encode()
        assert all(len(chunk.text) <= CHUNK for chunk in found.chunks(CHUNK))
        assert not found.published or datetime.fromisoformat(found.published)


@_of_page
def read_fields(page):
    _check_records(_PAGE_FIELDS.records(page))


def read_api_response(data):
    try:
        value = JsonDocument(data, "application/json").value
    except ValueError:
        return
    headers = CIMultiDict()
    pagers.find_next_url(value, URL), pagers.api_signs_of_more(value, URL, headers)
    pagers.api_total(value, headers), pagers.api_page_number(value)
    api_listing.complaint(value, items_are_due=True), api_listing.partial_errors(value)
    with suppress(ValueError):
        assert url_template.fill("/teas/{$..id}", value).count("/") == 2, "a value has left its segment"


def read_script(data):
    read_loose_json(_text(data))


def read_template(data):
    try:
        template = url_template.check_template(_text(data))
    except ValueError:
        return
    with suppress(ValueError):
        url_template.fill(template, {"id": 7, "owner": {"name": "a/b"}})


def read_date(data):
    for form in (None, "%d %B %Y", "unix"):
        try:
            found = parse_date.__wrapped__(_text(data), form, "de")
        except ValueError:
            continue
        datetime.fromisoformat(found)


def read_number(data):
    for decimal in (None, ".", ","):
        try:
            found = parse_number(_text(data), decimal)
        except ValueError as error:
            assert "could not convert" not in str(error) and "literal" not in str(error)  # noqa: PT017, PT018
        else:
            assert math.isfinite(found)


def read_regex(data):
    try:
        regex = check_regex(_text(data)[:1000])  # compiling a job's 8,192 characters may take seconds
    except ValueError:
        return
    ValueMaker(FieldRule("any", regex=regex, list=True)).value(["Only 12 left, at 3,50 €"])


def read_xml(data):
    try:
        document = XmlDocument(data, URL)
    except ValueError as error:
        if str(error) != "it is not XML":
            raise
    else:
        _check_records(_XML_FIELDS.records(document))
        _XML_FIELDS.items(document)


def read_feed_terms(data):
    for entry in read_feed(data, URL).entries:
        opt_outs.feed_signal(opt_outs.trail_with_terms(entry.url, entry.terms))


LISTINGS = [
    """<title>Teas</title><ul><li><a href=/t/1>Green</a></ul><p>Showing 21–40 of 1,234 results</p><nav
    class=pagination aria-label=Pages><a href="?page=1">‹ Prev</a><span class=current>2</span><a
    href="?page=3">3</a> … <a class="next page" href="/teas?page=3&amp;n=20">Next »</a></nav>""",
    """<title>404</title><div id=root></div><script src=a.js></script><button data-url="/more?offset=40">Load
    more</button><p>Seite 2 von 17 <a id="a:1" title=Weiter
    href=/teas/page/3/><img alt=next src=n.png></a>""",
]
_PROSE = "<p>Steep the <em>green</em> leaves for a minute or two, and pour <a href=/a>gently</a>.</p>"
ARTICLES = [
    f"""<title>Tea</title><meta name=author content="Ann Lee"><meta property=article:published_time
    content=2025-03-01T10:00Z><nav><a href=/>Home</a></nav><article><h1 id=t>Tea</h1>{_PROSE * 3}<ol start=3>
    <li>One<ul><li>*two*</ul></ol><blockquote>x<sup>2</sup><br>y</blockquote>
    <img src=a.png alt="[a]"></article>""",
    f"""<meta name=generator content=Sphinx><div role=main><h2>Use</h2>{_PROSE}<pre class=language-py><code>a
    = `1`</code></pre><table><tr><th colspan=2>A|<td rowspan=3>1<tr><td><p>b</table><dl><dt>f(x)<dd>g</dl>
    <math><mfrac><mi>a</mi><msup><mn>2</mn><mi>n</mi></msup></mfrac></math><details><summary>More</details>""",
]
PRODUCTS = [
    """<html lang=de><b class=price>1.299<sup>95</sup> €</b><time datetime=2025-03-01>1. März</time><p>12 left
    <a href=/a#b>a</a><script type=application/ld+json>{"@graph":[{"@type":"Product","name":"Tea &amp; 1"},
    {"@id":"#a"}]}</script><script>window.state = {"items": [{"id": 1.5e3}]};</script>""",
]
RESPONSES = [
    '{"count": 120, "page": 2, "per_page": 20, "next": "/teas?page=3", "results": [{"id": 1}, {"id": "a"}]}',
    '{"data": {"teas": {"edges": [{"id": 1}], "pageInfo": {"hasNextPage": true, "endCursor": "Y3"}}}}',
    '{"meta": {"total": "55", "offset": 20, "total_pages": 3}, "links": [{"rel": "next", "href": "?p=3"}]}',
    '{"errors": [{"message": "No", "code": 5}], "success": false, "items": []}',
]
SCRIPTS = ['<!--/* a */ {"a": "say "b"", "c": [1, 2,], // d\n "e": "it\\\'s"};[{&quot;f&quot;: 1e5}] //]]>']
DATES = "3. März 2025|Mar 3, 2025 1:30 pm EST|2025-03-01T10:00+01:00|2025年3月1日 10時30分|1740823200"
NUMBERS = "1.299,00 €|-$1,299.50|1 234 567|1'000.5|١٢٫٥|2.5e10|12,34,567|3 million"
REGEXES = [r"(\d+) left", r"(?i)(?P<n>[0-9]{1,3}(?:,\d{2})?)\s*€|\p{L}+?", r"(?<=a)(?:b{2,5}){3}(?x) \1"]
XML = [
    """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE a [<!ENTITY e "x">]><feed xmlns="urn:a"
    xmlns:g="urn:g">
    <item><name>A &e; &nbsp;&#65; & <b>c</b></name><g:id g:kind="1"/><!-- d -->
    <![CDATA[<e>]]></item></feed>""",
]
FEEDS = [
    """<rss xmlns:r="https://rslstandard.org/rsl"><channel><r:content url="/"><r:license/></r:content><item>
    <link>/a?b=1&c</link><pubDate>Sat, 01 Mar 2025 10:00:00 GMT</pubDate><enclosure url="/a.mp3"/><r:content
    url="/a"><r:license><r:permits type="usage">search</r:permits></r:license></r:content>
    </item></channel></rss>""",
]
XMP = [
    """<?xpacket begin=""?><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
    xmlns:t="http://www.w3.org/ns/tdmrep/" t:reservation="1">
    <t:policy rdf:resource="/p"/></rdf:Description>""",
]
CONTENT_PARSERS = {
    "pagers": (read_pagers, LISTINGS),
    "api-pagers": (read_api_response, RESPONSES),
    "main-text": (read_main_text, ARTICLES),
    "fields": (read_fields, PRODUCTS),
    "loose-json": (read_script, SCRIPTS + RESPONSES),
    "dates": (read_date, DATES.split("|")),
    "numbers": (read_number, NUMBERS.split("|")),
    "regexes": (read_regex, REGEXES),
    "url-templates": (read_template, ["/teas/{id}?by={owner.name}", "{$.owner[?@ == 'a' && length(@) > 1]}"]),
    "xml": (read_xml, XML),
    "feeds": (read_feed_terms, FEEDS),
    "xmp": (xmp.rights, XMP),
}
