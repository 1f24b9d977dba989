import pytest

from mannerly.job import Extract
from mannerly.parse.html import Page
from mannerly.parse.loose_json import read_loose_json


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('{"a": "the "tall" jug", "b": 1}', [{"a": 'the "tall" jug', "b": 1}]),
        ('{"a": "12"", "b": "",}', [{"a": '12"', "b": ""}]),
        (r'{"a": "it\'s C:\dos"}', [{"a": "it's C:\\dos"}]),
        ('{"a": 1},\n{"a": 2};', [{"a": 1}, {"a": 2}]),
        ("<!-- nothing -->", []),
    ],
)
def test_a_slip_with_one_reading_is_mended(text, values):
    assert read_loose_json(text) == (values, "", False)


@pytest.mark.parametrize(
    ("text", "values", "is_cut"),
    [
        ('{"a": 1, "b": {"c": [1], "d": 12', [{"a": 1, "b": {"c": [1]}}], True),
        ('{"a": 1, "b": "ha', [{"a": 1}], True),
        ('{"a": 1, "b": ["x" "y"]}', [{"a": 1}], False),
        ('{"a": 1, "price": 12,50}', [{"a": 1}], False),
        ('{"a": 1}, "b": 2}', [{"a": 1}], False),
    ],
)
def test_any_other_flaw_leaves_what_is_whole_before_it(text, values, is_cut):
    found = read_loose_json(text)
    assert found.unread
    assert (found.values, found.is_cut) == (values, is_cut)


def test_a_broken_block_is_a_problem_only_for_a_field_that_it_may_hold():
    html = b'<script type="application/ld+json">{"name": "Jug", "price": , "sku": "A1"}</script>'
    fields = {name: {"jsonld": f"$.{name}"} for name in ("name", "sku", "brand")}
    [record] = Extract(fields=fields).extractor().records(Page(html, "https://a.example/"))
    assert record.values == {"name": "Jug", "sku": None, "brand": None}
    assert record.problems == {"sku": "a JSON-LD block is not valid JSON"}


def test_a_reference_with_thousands_of_digits_spoils_only_itself():
    assert read_loose_json(f"[&quot;&#{'9' * 5000};&quot;]").values == [["\ufffd"]]
