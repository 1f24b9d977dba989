import json

import pytest

from mannerly import JobError
from mannerly.job import Extract, load_job
from mannerly.job.extract import parse_field_flag
from mannerly.parse.document import Document

PAGE = """<html lang="en"><table><tr><th>UPC</th><td>a-17<i hidden>x</i></td><tr><th>In  stock<td>None</table>
<p class="ref" @click="go" o:x="1">Ref. 4471/B, 4472/C\x0c</p><o:p>odd</o:p><template><a>no</a></template>
<a href="/tea#top"> <b>Tea</b> time </a><time datetime="2025-03-04T10:00+01:00">yesterday</time>
<script id="data" type="application/json">{"props": {"weight": 1.5, "name": "a  b"}}</script>
<script>var layer = layer || []; window["state"] = {"cart": {"ids": [1, 2]}}; show({size: 3});</script>
<div data-props='{"day": "3 March 2025"}'></div>"""
BOATS = """<?xml version="1.0" encoding="utf-8"?><!DOCTYPE boats [<!ENTITY secret "x">]>
<boats xmlns="urn:boats" xmlns:dc="urn:dc"><boat ID="1" href="/1">
<Name>Big</Name><name><![CDATA[Salt & <Reed>]]></name>
<link>a&b&eacute;&secret;</link><dc:creator>Ada</dc:creator><size><m>24</m><cm>95</cm></size></boat></boats>"""


def records(body, label="text/html; charset=utf-8", **keys):
    document = Document("https://a.example/p/1", {"Content-Type": label}, body.encode())
    return list(Extract(**keys).extractor().records(document.content))


def read(body, field, **keys):
    [record] = records(body, fields={"v": field}, **keys)
    return record.values["v"], record.problems.get("v")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"xpath": "//th[.='UPC']/following-sibling::td"}, "a-17"),
        ({"xpath": "//th[.='In  stock']/../td"}, "None"),
        ("/html/body/table/tbody/tr[1]/th", "UPC"),
        ("//a/@href", "https://a.example/tea#top"),
        ("//a/text()", "time"),
        ({"xpath": "count(//tr)"}, 2),
        ({"xpath": "boolean(//video)"}, False),
        ({"xpath": "//th", "list": True}, ["UPC", "In stock"]),
        ({"xpath": "//th[re:test(., '^U')]"}, "UPC"),
        ("//dc:title", None),
        ({"css": ".ref", "regex": r"(\d+)/"}, "4471"),
        ({"css": ".ref", "regex": r"\d+", "type": "number", "list": True}, [4471, 4472]),
        ({"css": "th, .ref", "regex": r"#(\d+)|/(\w)"}, "B"),
        ({"css": ".ref", "regex": "absent"}, None),
        ({"css": "tr + tr td", "type": "number", "default": 0}, 0),
        ({"css": ".absent", "default": "none"}, "none"),
        ({"css": ".ref", "regex": "absent", "default": False}, False),
        ({"css": "time", "type": "date"}, "2025-03-04T10:00:00+01:00"),
        ({"css": "#data", "path": "$.props.weight"}, 1.5),
        ({"xpath": "//script", "path": "$.props.name"}, "a  b"),
        ({"css": "script", "path": "$.cart.ids", "list": True}, [1, 2]),
        ({"css": "script", "path": "$.absent"}, None),
        ({"css": "div::attr(data-props)", "path": "$.day", "type": "date"}, "2025-03-03"),
    ],
    ids=str,
)
def test_a_field_gives_its_value(field, value):
    assert read(PAGE, field) == (value, None)


@pytest.mark.parametrize(
    ("field", "problem"),
    [
        ({"css": ".ref", "type": "number", "default": 0}, "more than one number"),
        ({"css": "script", "path": "$.size", "default": 0}, "not valid JSON"),
        ({"css": "th", "type": "date"}, "is not a date"),
        ({"xpath": "//th[count(1)]"}, "the XPath failed"),
    ],
    ids=str,
)
def test_what_cannot_be_read_is_reported_even_with_a_default(field, problem):
    value, said = read(PAGE, field)
    assert value is None
    assert problem in said


def test_an_xpath_starts_at_its_item():
    found = records(PAGE, each="tr", fields={"name": "./th", "day": "/descendant::time"})
    assert [[*record.values.values()] for record in found] == [
        ["UPC", "yesterday"],
        ["In stock", "yesterday"],
    ]


@pytest.mark.parametrize(
    ("field", "hard"),
    [
        ({"css": "p", "regex": r"^((a|aa)+)\2$"}, f"<p>{'a' * 80}b</p>" * 300),
        ({"xpath": "self::p[count(//p[count(//p[count(//p[count(//p)])])])]"}, "<p>a</p>" * 300),
    ],
    ids=["regex", "xpath"],
)
def test_a_search_that_runs_away_costs_one_page(monkeypatch, field, hard):
    with monkeypatch.context() as patch:
        patch.setattr("mannerly.parse.xpath.MAX_SECONDS", 0.2)
        patch.setattr("mannerly.parse.field_rule.MAX_REGEX_SECONDS", 0.2)
        found = records(hard, each="p", fields={"v": field, "other": "p"})
    assert all("was stopped" in record.problems["v"] and record.values["other"] for record in found)
    assert read("<p>aa</p>", field, each="p")[1] is None


@pytest.mark.parametrize(
    ("markup", "text", "number"),
    [
        ('€<span>24</span><span class="cents">95</span>', "€24.95", 24.95),
        ('<b>1.299</b> <span class="price__fraction">95</span> €', "1.299,95 €", 1299.95),
        ("$1,299<sup>95</sup>", "$1,299.95", 1299.95),
        ('24<span class="decimal">,</span><span class="fraction">95</span>', "24,95", 24.95),
        ('$<span class="fraction">24</span><span class="cents">95</span>', "$24.95", 24.95),
        ("€<span>24</span><span>95</span>", "€24 95", None),
        ("<span>24</span><span>95</span>", "2495", None),
        ('$12<sup><a href="#note">10</a></sup>', "$12 10", None),
        ('<span style="color: red; DISPLAY : none">0412</span>412', "412", 412),
        ('<i hidden>9</i><i style="visibility:hidden">9</i><b>-</b><b>7</b>', "-7", -7),
        ("<ruby>川<rp>(</rp><rt>かわ</rt><rp>)</rp></ruby>1", "川1", 1),
    ],
)
def test_text_and_numbers_are_what_a_reader_sees(markup, text, number):
    body = f"<p hidden>{markup}</p>"
    value, problem = read(body, {"css": "p", "type": "number"})
    assert (read(body, "p")[0], value, problem is None) == (text, number, number is not None)


@pytest.mark.parametrize(
    "author",
    [
        {"name": "Ada"},
        [{"name": "Ada"}],
        {"name": ["Ada"]},
        {"name": {"@value": "Ada", "@language": "en"}},
        {"@id": "#ada"},
        [{"@id": "#ada"}],
        "#ada",
        "Ada",
    ],
    ids=str,
)
def test_json_ld_gives_one_value_however_it_is_laid_out(author):
    graph = [{"@type": "Book", "@id": "#it", "author": author}, {"@id": "#ada", "name": "Ada", "of": "#it"}]
    body = f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'
    for path in (
        "$.author.name",
        "$.author[0].name",
        "$.author[*].name",
        "$[?@['@type']=='Book'].author.name",
    ):
        assert read(body, {"jsonld": path}) == ("Ada", None), path


@pytest.mark.parametrize("label", ["application/xml", "application/xhtml+xml", "text/html", "text/plain"])
def test_selectors_read_xml(label):
    fields = {
        "lower": "name",
        "upper": "Name",
        "link": "link",
        "id": "::attr(ID)",
        "href": "@href",
        "by_css": r"dc\:creator",
        "by_xpath": "./dc:creator",
        "default": ".//size/m",
        "size": "size",
    }
    [record] = records(BOATS, label, each="boats > boat", fields=fields)
    assert [*record.values.values()] == [
        *("Salt & <Reed>", "Big", "a&bé&secret;", "1", "https://a.example/1", "Ada", "Ada", "24", "24 95")
    ]


def test_xml_that_is_cut_gives_its_whole_items_and_says_so():
    whole, half = records("<a><b>one</b><b>tw", "text/xml", each="b", fields={"v": "b"})
    assert (whole.values, whole.problems, half.values) == ({"v": "one"}, {}, {"v": None})
    assert "the XML is broken" in half.problems["v"]


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ('{ xpath = "//td[" }', "is not an XPath"),
        ("""{ xpath = ".//td[ends-with(., 'a')]" }""", "no function ends-with()"),
        ('{ xpath = ".//td[$n]" }', "no variable $n"),
        ('{ xpath = "//td" }', 'start it with ".//"'),
        ('{ css = "a", xpath = "a" }', "exactly one of"),
        ('{ css = "a", regex = "(" }', "not a regular expression"),
        ('{ css = "a", regex = "(?:(?:ab{100}){100}){1000}" }', "more than 100,000"),
        (r'{ css = "a", regex = "\bword" }', "single quotes"),
        ('{ css = "a", format = "%d/%m/%Y" }', 'add type = "date"'),
        ('{ css = "a", type = "date", format = "DD/MM/YYYY" }', "strptime"),
        ('{ css = "a", type = "date", format = "%d/%M/%Y" }', "the month is %m"),
        ('{ css = "a", type = "date", format = "%-d/%q/%Y" }', "strptime"),
        ('{ css = "a", type = "number", default = "0" }', "without quotes"),
        ('{ css = "a", type = "number", default = nan }', "must be a short text"),
        ('{ css = "a", default = "", required = true }', "no use with required"),
    ],
)
def test_a_bad_field_is_refused_with_its_line(tmp_path, field, words):
    path = tmp_path / "job.toml"
    path.write_text(
        f'[[source]]\nstart = "http://localhost/"\nextract.each = "tr"\nextract.fields.v = {field}'
    )
    with pytest.raises(JobError, match=r"(?:line |:)4\b") as raised:
        load_job(path)
    assert words in str(raised.value)


def test_flags_can_say_xpath_and_date():
    assert parse_field_flag("d:date=//th[.='a']") == ("d", {"xpath": "//th[.='a']", "type": "date"})
    assert parse_field_flag("n:xpath=count(//a)") == ("n", {"xpath": "count(//a)"})
