import pytest

from mannerly.parse.feeds import read_feed
from mannerly.parse.field_rule import FieldRule
from mannerly.parse.fields import Extractor
from mannerly.parse.xml import XmlDocument
from support.sites import Reply


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("&#55357;&#56832; &#xD83D;&#xde00;", "😀 😀"),
        ("a&#xd800;b&#99999999;", "a\ufffdb\ufffd"),
        ("a&#1;&#0;b&#60;&#38;&#13;", "ab<&\r"),
        ("&#zz; &nbsp;& <![CDATA[&#1;]]>", "&#zz; \xa0& &#1;"),
    ],
)
def test_characters_that_xml_forbids_lose_nothing_else(written, text):
    document = XmlDocument(f"<a>{written}</a>".encode(), "https://site.example/")
    assert (document.root.text, document.loss) == (text, None)


def test_a_blank_in_a_namespace_does_not_spoil_a_feed():
    feed = b'<rss xmlns:m="my own space"><channel><item><link>/a</link><m:b/></item></channel></rss>'
    assert [entry.url for entry in read_feed(feed, "https://site.example/").entries] == [
        "https://site.example/a"
    ]


def test_xml_that_is_broken_before_its_first_item_is_no_empty_list(site, crawl):
    site["/"] = Reply("<a>" * 5000 + "<item><id>1</id></item>", type="application/xml")
    summary = crawl(site.url, kind="api", extract={"each": "item", "fields": {"id": "id"}})
    assert "the XML is broken" in str(summary.problems[0])


def test_a_selector_for_siblings_works_and_has_a_time_limit(monkeypatch):
    extractor = Extractor([FieldRule("id", css="id")], "item ~ item")

    def records(count):
        body = f"<a>{'<item><id>1</id></item>' * count}</a>"
        return list(extractor.records(XmlDocument(body.encode(), "https://site.example/")))

    assert [record.values for record in records(3)] == [{"id": "1"}] * 2
    monkeypatch.setattr("mannerly.parse.xpath.MAX_SECONDS", 0.05)
    assert "took too long" in records(20_000)[0].problems["id"]
