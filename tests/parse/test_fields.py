import json

import pytest

from mannerly.job import Extract
from mannerly.parse.html import Page
from mannerly.parse.jsons import JsonDocument

PRODUCT = """
<meta property="og:title" content="Kettle!"><base href="/shop/">
<h1> Blue <b>ket</b>tle<script>track()</script></h1>
<div id="about"><p>One</p><p>Two<br>lines</p></div>
<p class="price">1.299,00&nbsp;€ <s>1.499,00 €</s></p><p class="raised">$12<sup>99</sup></p>
<img class="main" src="k.jpg"><a href="mailto:a@b.example">mail</a><a class="more" href="x#top">more</a>
<ul><li class="a">1<li>2<li>many</ul><i></i><input disabled>
<script type="application/ld+json">{"@graph": [
  {"@type": "Organization", "name": "Shop"},
  {"@type": "Product", "name": "Kettle", "weight": NaN, "offers": {"price": "19.90"}}]}</script>
"""


def page(html):
    return Page(html.encode(), "https://shop.example/p/1", "text/html; charset=utf-8")


def answer(value):
    return JsonDocument(json.dumps(value).encode())


def values(document, **keys):
    return [record.values for record in Extract(**keys).extractor().records(document)]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("h1", "Blue kettle"),
        ("h1::text", "Blue tle"),
        ("h1 ::text", "Blue kettle"),
        ("#about", "One Two lines"),
        ("#about::html", "<p>One</p><p>Two<br>lines</p>"),
        ("meta[property='og:title']", "Kettle!"),
        ("img.main::attr(src)", "https://shop.example/shop/k.jpg"),
        ("a::attr(HREF)", "mailto:a@b.example"),
        ("a.more::attr('href')", "https://shop.example/shop/x#top"),
        ("a::attr(class)", "more"),
        ("input::attr(disabled)", ""),
        ("i", ""),
        (".absent", None),
        ("$.id", None),
        ({"css": "li, li.a", "list": True}, ["1", "2", "many"]),
        ({"css": ".absent", "list": True}, None),
        ({"css": ".price::text", "type": "number"}, 1299.0),
        ({"css": ".raised", "type": "number"}, 12.99),
        ({"jsonld": "$..price", "type": "number"}, 19.9),
        ({"jsonld": "$.offers.price"}, "19.90"),
        ({"jsonld": "$['@type']", "list": True}, ["Organization", "Product"]),
        ({"jsonld": "$[?@['@type'] == 'Product'].name"}, "Kettle"),
        ({"jsonld": "$.weight"}, None),
    ],
    ids=str,
)
def test_a_field_takes_its_part_of_the_page(field, value):
    assert values(page(PRODUCT), fields={"x": field}) == [{"x": value}]


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        ({"css": ".absent", "required": True}, None, "missing"),
        ({"css": "i", "required": True}, "", "missing"),
        ({"css": "h1", "type": "number"}, None, "not a number"),
        ({"css": ".price", "type": "number"}, None, "more than one"),
        ({"css": "li", "type": "number", "list": True}, [1, 2, None], "'many' is not a number"),
    ],
)
def test_a_value_that_cannot_be_read_says_why(field, value, problem):
    (record,) = Extract(fields={"x": field, "name": "h1"}).extractor().records(page(PRODUCT))
    assert record.values == {"x": value, "name": "Blue kettle"}
    assert list(record.problems) == ["x"]
    assert problem in record.problems["x"]


def test_an_extractor_knows_its_columns():
    extractor = Extract(fields={"b": "h1", "a": {"css": "p", "required": True}}).extractor()
    assert (extractor.names, extractor.required) == (("b", "a"), {"a"})


def test_each_match_gives_a_row_and_may_be_the_field_itself():
    listing = page('<a class="item" href="/1"><b>One</b></a><a class="item" href="/2">Two</a><b>Other</b>')
    fields = {"link": "a::attr(href)", "own": "::attr(class)", "bold": "b"}
    assert values(listing, each="a.item", fields=fields) == [
        {"link": "https://shop.example/1", "own": "item", "bold": "One"},
        {"link": "https://shop.example/2", "own": "item", "bold": None},
    ]


def test_a_match_inside_the_item_is_preferred_to_the_item():
    listing = page('<div class="card"><div>Name</div>and the rest</div>')
    assert values(listing, each=".card", fields={"name": "div"}) == [{"name": "Name"}]


@pytest.mark.parametrize("each", ["$['hydra:member']", '$["hydra:member"]', "$['hydra:member'][0:2]"])
def test_a_list_with_a_colon_in_its_name_gives_its_items(each):
    assert values(answer({"hydra:member": [{"id": 1}, {"id": 2}]}), each=each) == [{"id": 1}, {"id": 2}]


@pytest.mark.parametrize("each", ["$.items[*]", "$.items"])
def test_json_values_keep_their_types(each):
    document = answer({"items": [{"id": 0, "ok": False, "tags": ["a"], "cost": "1,5"}]})
    fields = {
        "id": {"path": "$.id", "required": True},
        "ok": {"path": "$.ok", "required": True},
        "tags": {"path": "$.tags", "list": True},
        "cost": {"path": "$.cost", "type": "number"},
    }
    (record,) = Extract(each=each, fields=fields).extractor().records(document)
    assert json.dumps(record.values) == '{"id": 0, "ok": false, "tags": ["a"], "cost": 1.5}'
    assert record.problems == {}


def test_without_fields_an_item_gives_its_own_keys_and_hides_no_column():
    document = answer([{"id": 1, "url": "a", "item_url": "b"}, 7, None])
    assert values(document, each="$[*]") == [{"id": 1, "item_item_url": "a", "item_url": "b"}, {"value": 7}]


def test_a_document_of_the_other_kind_has_no_items():
    assert values(page(PRODUCT), each="$[*]") == []
    assert values(answer([1]), each="li", fields={"x": "b"}) == []


def test_items_are_told_apart_by_content_and_not_by_markup():
    items = Extract(each="li", fields={"name": "a"}).extractor().items
    first = items(page('<li data-nonce="1"><a href="/1">Kettle</a>'))
    assert first == items(page('<li data-nonce="2">\n<a href="/1">Kettle</a>'))
    assert first != items(page('<li><a href="/2">Kettle</a>'))
    assert items(page("<p>No results")) == []
    items = Extract(each="$[*]").extractor().items
    assert items(answer([{"a": 1, "b": 2}])) == items(answer([{"b": 2, "a": 1}])) != items(answer([{"a": 2}]))
