"""Who wrote a page and when."""

import json

import pytest

from mannerly.parse.html import Page
from mannerly.parse.maintext import extract
from mannerly.parse.maintext.byline import day


def facts(html):
    found = extract(Page(html.encode(), "http://a.test/", "text/html; charset=utf-8"))
    return found.author, found.published


def json_ld(*items):
    return f'<script type="application/ld+json">{json.dumps({"@graph": items})}</script>'


@pytest.mark.parametrize(
    "html",
    [
        json_ld({"@type": "NewsArticle", "author": {"name": "Ada Reed"}, "datePublished": "2025-03-04"}),
        json_ld(
            {"@type": ["BlogPosting"], "author": [{"@id": "#a"}], "datePublished": "2025-03-04T23:00-08:00"},
            {"@type": "Person", "@id": "#a", "name": "Ada Reed"},
        ),
        '<meta name=Author content="By Ada Reed"><meta property=article:published_time content=2025-03-04>',
        "<meta itemprop=author content='Ada Reed'><meta itemprop=datePublished content=2025-03-04>",
        "<p itemprop=author>Our <b itemprop=name>Ada Reed</b><p itemprop=datePublished>March 4th, 2025",
        '<a rel=author href=/ada>Ada\n Reed</a><time class=published datetime="2025-03-04">Tuesday</time>',
    ],
)
def test_each_way_to_declare_them_is_read(html):
    assert facts(html) == ("Ada Reed", "2025-03-04")


def test_several_authors_are_all_named():
    html = '<meta name=citation_author content="Reed, Ada"><meta name=citation_author content="Li Bo">'
    assert facts(html) == ("Reed, Ada; Li Bo", None)


@pytest.mark.parametrize(
    "html",
    [
        "<p>On 4 March 2025 Ada Reed wrote this.",
        '<meta property="article:author" content="https://social.test/ada">',
        '<div class="comment"><b itemprop=author>Bo</b><time itemprop=datePublished>2025-03-04</time></div>',
        json_ld({"@type": "Review", "itemReviewed": {}, "author": "Bo", "datePublished": "2025-03-04"}),
        json_ld({"@type": "Article", "author": [[1], {"name": {}}], "datePublished": [None]}, {"@type": 3}),
    ],
)
def test_what_is_not_declared_of_the_page_itself_is_not_taken(html):
    assert facts(html) == (None, None)


@pytest.mark.parametrize("text", ["2025/3/4", "20250304", "2025年3月4日", "Tue, 04 Mar 2025 10:00:00 GMT"])
def test_a_day_is_read_however_it_is_written(text):
    assert day(text) == "2025-03-04"


@pytest.mark.parametrize(
    "text", ["03/04/2025", "2025-02-30", "0001-01-01T00:00:00", "1970-01-01", "2025", ""]
)
def test_a_doubtful_or_unset_day_is_none(text):
    assert day(text) is None


@pytest.mark.parametrize(
    ("html", "found"),
    [
        (
            json_ld(
                {"@type": "NewsArticle", "url": "/other", "author": "Bo Lee", "datePublished": "2020-01-01"},
                {"@type": "NewsArticle", "url": "/", "author": "Ada Reed"},
            ),
            ("Ada Reed", None),
        ),
        (
            '<time class="entry-date updated" datetime=2025-05-05></time>'
            '<time class="entry-date published" datetime=2019-01-01></time>',
            (None, "2019-01-01"),
        ),
        ('<meta name=author content="Von Miller">', ("Von Miller", None)),
        ('<meta name=author content="Von Ada Reed">', ("Ada Reed", None)),
        ("<p><a rel=author>Ada</a> and <a rel=author>Bo</a><p><a rel=author>Cy</a>", ("Ada; Bo", None)),
    ],
)
def test_of_several_candidates_the_pages_own_is_taken(html, found):
    assert facts(html) == found
