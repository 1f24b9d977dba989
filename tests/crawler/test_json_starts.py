"""A start URL that gives JSON, in a job that does not say `kind = "api"`, as a job from flags never does."""

import json

import pytest

from support.sites import Reply

FAST = ("--rate", "unlimited")
EACH = ("--each", "$.items[*]")


def response(ids, **more):
    body = json.dumps({"items": [{"id": one} for one in ids], **more})
    return Reply(body=body.encode(), headers={"Content-Type": "application/json"})


def test_a_next_url_is_followed(cli, site):
    site["/teas"] = response([1, 2], next="/teas?page=2")
    site["/teas?page=2"] = response([3], next=None)
    assert cli("crawl", f"{site.url}/teas", *EACH, *FAST).code == 0
    assert [row["id"] for row in cli("export").lines] == [1, 2, 3]


def test_a_cursor_makes_the_run_incomplete(cli, site):
    site["/teas"] = response([1, 2], cursor="abc", total=3)
    ran = cli("crawl", f"{site.url}/teas", *EACH, *FAST)
    assert ran.code == 3
    assert 'try kind = "api" and paginate = { by = "cursor"' in ran.err
    assert cli("crawl", f"{site.url}/teas", *EACH, *FAST, "--next", "none").code == 0


@pytest.mark.parametrize("more", [{"cursor": "abc", "total": 3}, {"next": "/teas?page=2"}, {}])
def test_without_each_it_is_one_page_and_more_are_worth_a_look(cli, site, more):
    site["/teas"] = response([1, 2], **more)
    ran = cli("crawl", f"{site.url}/teas", *FAST)
    assert (ran.code, len(cli("export").lines)) == (0, 1)
    assert ("`mannerly init` writes a job" in ran.err) == bool(more)
