import pytest
from multidict import CIMultiDict

from mannerly.job import Paginate
from mannerly.parse.jsons import select
from mannerly.parse.pagers import api_signs_of_more, api_total, find_next_url

URL = "https://api.example/things"
NEXT = f"{URL}?page=2"
TWO = [{"id": 1}, {"id": 2}]


@pytest.mark.parametrize(
    "response",
    [
        *({"results": TWO, key: NEXT} for key in ("next", "next_url", "next_page_url", "@odata.nextLink")),
        {"data": TWO, "links": {"self": URL, "next": "/things?page=2"}},
        {"data": [], "paging": {"next": "?page=2"}},
        {"_embedded": {"things": TWO}, "_links": {"next": {"href": NEXT}}},
        {"@id": "/things", "hydra:member": TWO, "hydra:view": {"@id": "/things", "hydra:next": NEXT}},
        {"features": TWO, "links": [{"rel": "self", "href": URL}, {"rel": "next", "href": NEXT}]},
        {"id": "b", "entry": TWO, "link": [{"relation": "next", "url": NEXT}]},
        {"d": {"results": TWO, "__next": NEXT}},
        {"albums": {"items": TWO, "next": NEXT}},
        {"rows": TWO, "next": "2", "next_url": NEXT},
        {"things": TWO, "meta": {"pagination": {"links": {"next": NEXT}}}},
    ],
)
def test_a_next_url_and_the_path_that_pins_it(response):
    found = find_next_url(response, URL)
    assert found.url == NEXT
    assert next(select(found.path, response)).endswith("?page=2")


@pytest.mark.parametrize(
    "response",
    [
        None,
        [{"next": NEXT}],
        {"results": [{"next": NEXT}], "next": None},
        {"results": TWO, "next": "b2Zm"},
        {"results": TWO, "next": "/9jQwErTy12+ab=="},
        {"results": TWO, "featured": {"next": NEXT}},
        {"id": 1, "tags": ["a"], "next": f"{URL}/2"},
        {"id": 1, "comments": {"data": TWO, "paging": {"next": NEXT}}},
    ],
)
def test_no_next_url(response):
    assert find_next_url(response, URL) is None


@pytest.mark.parametrize(
    ("response", "headers", "kind", "by", "param"),
    [
        ({"results": TWO, "next_cursor": "b2Zm", "has_more": True}, {}, "cursor", "cursor", "cursor"),
        ({"items": TWO, "nextPageToken": "x"}, {}, "cursor", "cursor", "pageToken"),
        ({"data": {"children": TWO, "after": "t3"}}, {}, "cursor", "cursor", "after"),
        (
            {"data": {"a": {"nodes": TWO, "pageInfo": {"endCursor": "x", "hasNextPage": True}}}},
            {},
            "cursor",
            "cursor",
            "after",
        ),
        ({"data": TWO, "has_more": True}, {}, "flag", "page", "page"),
        ({"products": TWO, "total": 57, "skip": 0}, {}, "total", "offset", "skip"),
        ({"hits": {"total": {"value": 57}, "hits": TWO}}, {}, "total", "page", "page"),
        ({"data": TWO, "meta": {"current_page": 1, "last_page": 3}}, {}, "pages", "page", "page"),
        ([{"page": 1, "pages": 3}, TWO], {}, "pages", "page", "page"),
        (TWO, {"x-wp-total": "57"}, "total", "page", "page"),
        (TWO, {"Content-Range": "0-1/57"}, "total", "page", "page"),
    ],
)
def test_a_sign_of_more(response, headers, kind, by, param):
    sign = api_signs_of_more(response, URL, CIMultiDict(headers))[0]
    how = Paginate(**sign.paginate)
    assert (sign.kind, how.by, how.param) == (kind, by, param)


@pytest.mark.parametrize(
    ("response", "headers"),
    [
        ({"results": TWO, "count": 2}, {}),
        ({"items": TWO, "total": 59.9}, {}),
        ({"items": TWO, "total": 5990, "currency": "EUR"}, {}),
        ({"items": [{"cost": 20, "quantity": 2}, {"cost": 5, "quantity": 1}], "total": 45}, {}),
        ({"id": 7, "title": "A book", "pages": 320, "authors": ["A"]}, {}),
        ({"items": TWO, "next_cursor": ""}, {}),
        ({"items": TWO, "cursor": "x", "has_more": False}, {}),
        ({"items": TWO, "total": 12, "offset": 10}, {}),
        ({"items": TWO, "total": 22, "page": 3, "total_pages": 3}, {}),
        ({"content": TWO, "number": 2, "totalPages": 3}, {}),
        (TWO, {"X-Total-Count": "2"}),
        (TWO, {"Content-Range": "bytes 0-99/500"}),
    ],
)
def test_what_raises_no_alarm(response, headers):
    assert api_signs_of_more(response, URL, CIMultiDict(headers)) == []


def test_a_total_is_held_against_all_the_items_so_far():
    response = {"count": 6, "results": TWO}
    assert api_total(response, CIMultiDict()) == 6
    assert [bool(api_signs_of_more(response, URL, CIMultiDict(), seen)) for seen in (4, 6)] == [True, False]
