from datetime import UTC, datetime

import pytest
from multidict import CIMultiDict

from mannerly.parse.document import Document
from mannerly.parse.html import Page, TooDeep
from mannerly.parse.markup import MAX_DEPTH
from mannerly.parse.media import Kind
from mannerly.parse.view import PageView, document_of

URL = "https://shop.example/teas"


def document(body, content_type="text/html"):
    return Document(URL, CIMultiDict({"Content-Type": content_type}), body)


def view_of(body, content_type="text/html"):
    return PageView(URL, 200, CIMultiDict({"Content-Type": content_type}), body, datetime.now(UTC))


def test_a_page_is_parsed_once_for_all_its_readers():
    view = view_of("<title>Thé</title><h1>Thé</h1>".encode("cp1252"), "text/html; charset=cp1252")
    html = document_of(view)
    assert (html.kind, html.page.title, view.first("h1")) == (Kind.HTML, "Thé", "Thé")
    assert html.page is html.readable_page is html.content
    assert view.text is html.text


def test_json_is_read_whatever_its_label_and_a_user_gets_a_copy():
    view = view_of(b'{"teas": [1, 2]}')
    api = document_of(view)
    view.json()["teas"].clear()
    assert (api.kind, api.page, api.json.value) == (Kind.JSON, None, {"teas": [1, 2]})
    assert api.content is api.json


def test_markup_past_the_limits_raises_or_reads_as_empty():
    deep = document(b"<div>" * (4 * MAX_DEPTH) + b"text")
    for _ in range(2):
        with pytest.raises(TooDeep):
            _ = deep.page
    assert (deep.readable_page, deep.content.text()) == (None, "")


def test_broken_json_raises_or_reads_as_empty():
    cut = document(b'{"teas": [1,', "application/json")
    with pytest.raises(ValueError, match="not JSON"):
        _ = cut.json
    assert isinstance(cut.content, Page)
