"""Whatever a site sends stays text. Real parsers are the judges."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from mannerly.report import html, markdown, parts
from mannerly.report.parts import Badge, Code, Command, ReportPage, Section, Series, Tone, Url

PIECES = [
    *"<>&\"'`*_[]()!|~$#\\-+=.:@ \t\n\r\0a1\u2028\u202e",
    *("<b>", "</pre>", "</title>", "<!--", "&lt;", "```", "~~~", "---", "    ", "1. ", "[a](b)", "\\|"),
    *("http://a.example", "www.", "<a@b.example>"),
]
TEXTS = (
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=6)
    .map("".join)
    .filter(lambda one: parts.plain(one).strip())
)
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def page_of(text):
    """A page with this text in every place that takes any."""
    spans = [text, Code(text), Command(text), Url(text), Badge(text, Tone.BAD)]
    every_part = [
        *map(parts.Paragraph, spans),
        parts.Verbatim(text),
        parts.Figures([parts.Figure("Label", text, text)]),
        parts.Facts([("Name", span) for span in spans]),
        parts.Shares([parts.Share(text, 1, Tone.GOOD)]),
        parts.Table([text] * len(spans), [spans]),
        parts.Notice(text, spans, text),
        parts.Chart(text, text, 0, 1, [Series(text, Tone.GOOD, [1, None])], str, is_stacked=True),
    ]
    return ReportPage(text, Badge(text, Tone.GOOD), text, [Section("id", text, every_part, text)])


def shape(document, but=()):
    nodes = LexborHTMLParser(document).css("*")
    return [(node.tag, *node.attributes) for node in nodes if node.tag not in but]


@cache
def as_html(text):
    return html.render(page_of(text), link=lambda url: f"/?why={url}")


@cache
def through_markdown(text):
    return GITHUB.render(markdown.render(page_of(text)))


@given(TEXTS)
@settings(derandomize=True, deadline=None, max_examples=50, database=None)
def test_text_never_changes_the_shape_of_the_html(text):
    document = as_html(text)
    assert shape(document) == shape(as_html("plain"))
    assert {cell.text() for cell in LexborHTMLParser(document).css("#id > .body > table td")} == {
        parts.plain(text)
    }


@given(TEXTS)
@settings(derandomize=True, deadline=None, max_examples=80, database=None)
def test_text_never_changes_the_shape_of_the_markdown(text):
    document, expected = through_markdown(text), through_markdown("plain")
    assert shape(document, but=["code"]) == shape(expected, but=["code"])
    cells = LexborHTMLParser(document).css_first("tbody").css("td")
    assert {cell.text().strip() for cell in cells} == {parts.plain(text).strip()}


@pytest.mark.parametrize("address", ["https://a.example/x", "www.a.example", "me@a.example"])
def test_an_address_in_markdown_is_code_so_that_no_renderer_links_it(address):
    assert f"See `{address}` now" in markdown.render(ReportPage("Title", None, f"See {address} now", []))


def test_characters_that_hide_or_reorder_text_are_shown_as_a_mark():
    assert parts.plain("a\u202eb\x1b[31m\nc 한") == "a\ufffdb\ufffd[31m c 한"
