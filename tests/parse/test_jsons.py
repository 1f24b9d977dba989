import json

import pytest

from mannerly.parse.jsons import DEEPEST, JsonDocument, check_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_unicode_is_read_whatever_the_label_says(encoding):
    body = '{"name": "café"}'.encode(encoding)
    assert JsonDocument(body, "application/json; charset=latin1").value == {"name": "café"}


def test_a_legacy_charset_is_read_by_its_label():
    assert JsonDocument('["价格"]'.encode("gbk"), "application/json; charset=gbk").value == ["价格"]


@pytest.mark.parametrize("body", [b"", b"<html>", b'{"a": 1', b"{} {}", b"\xff\xfe\x00"])
def test_what_is_not_json_is_refused(body):
    with pytest.raises(ValueError, match="not JSON"):
        JsonDocument(body)


def test_every_value_can_be_written_again():
    body = b'[NaN, -Infinity, 1e999, 12345678901234567890, %s, "\\ud83d", "\\ud83d\\ude00"]' % (b"9" * 5000)
    value = JsonDocument(body).value
    assert value == [None, None, None, 12345678901234567890, "9" * 5000, "\ufffd", "😀"]
    assert json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == value


@pytest.mark.parametrize("depth", [DEEPEST + 1, 100_000])
def test_deep_nesting_is_refused(depth):
    with pytest.raises(ValueError, match="levels deep"):
        JsonDocument(b"[" * depth + b"]" * depth)


def test_the_deepest_document_can_be_searched():
    body = b'{"a":' * (DEEPEST - 1) + b'{"b": "%s"}' % (b"[" * 500) + b"}" * (DEEPEST - 1)
    assert JsonDocument(body).find("$..b") == ["[" * 500]


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("$.meta.total", [2]),
        ("$['meta']['total']", [2]),
        ("$.meta.next", [None]),
        ("$.meta.total.more", []),
        ("$.items.id", []),
        ("$.items[*].id", [1, "2"]),
        ("$.items[?@.id == 1].id", [1]),
    ],
)
def test_paths_find_values_with_their_types(path, found):
    document = JsonDocument(b'{"meta": {"total": 2, "next": null}, "items": [{"id": 1}, {"id": "2"}]}')
    assert document.find(path) == found
    assert document.first(path) == next(iter(found), None)


@pytest.mark.parametrize("path", ["items", "$.", "$.items[", "$.@type", "$[?" + "(" * 3000], ids=range(5))
def test_a_bad_path_is_refused_with_examples(path):
    with pytest.raises(ValueError, match="not a JSONPath; write one like"):
        check_path(path)
