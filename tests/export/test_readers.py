"""`export --changes`: each reader gets each change once."""

import time

import pytest

import mannerly
from mannerly.errors import UsageError
from support.sites import Reply, page, text


def changes(reader="index", name="title"):
    return [
        (row["change"], row["url"].rpartition("/")[2], row[name]) for row in mannerly.rows(changes=reader)
    ]


@pytest.fixture
def night(site, cli):
    site["/"], site["/a"], site["/b"] = page("Home", "/a", "/b"), page("A"), page("B")
    return lambda **keys: mannerly.crawl(site.url, name="j", rate="unlimited", revisit=0, **keys)


def test_each_change_comes_once_to_each_reader(either_store, site, night, cli):
    night()
    assert [row["change"] for row in cli("export", "--changes", "index").lines] == ["added"] * 3
    night()
    assert changes() == []
    site["/a"], site["/b"] = page("A2"), Reply(status=410)
    night()
    assert changes() == [("dropped", "b", "B"), ("changed", "a", "A2")]
    assert changes("other") == [("added", "", "Home"), ("added", "a", "A2")]


def test_an_export_that_breaks_off_loses_nothing(site, night):
    night()
    rows = mannerly.rows(changes="index")
    next(rows)
    rows.close()
    assert len(changes()) == 3


def test_of_two_exports_at_once_the_later_is_refused(either_store, site, night):
    night()
    slow = mannerly.rows(changes="index")
    next(slow)
    changes()
    with pytest.raises(UsageError, match="Another export"):
        list(slow)


def test_takedowns_forgetting_and_edits_arrive(either_store, site, night, cli):
    night(fields={"title": "title"})
    changes()
    cli("takedown", f"{site.url}/a", "--reason", "asked")
    assert changes() == [("dropped", "a", None)]
    night(fields={"title": "a"}, match="/b")
    assert changes() == [("dropped", "", "Home"), ("changed", "b", None)]
    cli("forget", "--job", "j")
    assert changes() == [("dropped", "b", None)]


def test_a_row_with_a_key_that_moves_to_another_page_has_changed(site, night, cli):
    site["/a"], site["/b"] = page("A", body="<li>x<li>y"), page("A", body="<li>z")
    keys = {"each": "li", "fields": {"v": "li"}, "key": "v"}
    night(**keys)
    changes(name="v")
    site["/a"], site["/b"] = page("A", body="<li>x"), page("A", body="<li>y<li>w")
    night(**keys)
    assert changes(name="v") == [("dropped", "b", "z"), ("changed", "b", "y"), ("added", "b", "w")]
    cli("takedown", f"{site.url}/a", "--reason", "asked")
    assert changes(name="v") == [("dropped", "a", None), ("changed", "b", "y"), ("changed", "b", "w")]


def test_a_new_opt_out_drops_rows_until_it_is_lifted(either_store, site, cli):
    site["/"], site["/a"] = page("Home", "/a"), page("A")
    source = {"start": site.url, "rate": "unlimited"}
    job = mannerly.Job(name="j", purpose="rag", robots={"refresh": "0.3s"}, source=[source])
    mannerly.crawl(job)
    changes()
    for signal, wanted in (("no", "dropped"), ("yes", "added")):
        site["/robots.txt"] = text(f"User-agent: *\nContent-Signal: ai-input={signal}\nAllow: /\n")
        time.sleep(0.4)
        mannerly.crawl(job, revisit=0)
        assert [change for change, *_ in changes()] == [wanted] * 2


def test_a_change_in_a_listing_changes_the_row_that_takes_from_it(site, cli):
    site["/a"] = page("A")
    fields = {"title": "title", "price": {"css": "b", "from": "item"}}
    source = {"start": site.url, "rate": "unlimited", "follow": "li"}
    job = mannerly.Job(name="j", source=[source | {"extract": {"match": "/a", "fields": fields}}])
    for price, change in (("1", "added"), ("2", "changed")):
        site["/"] = page("Shop", body=f'<ul><li><a href="/a">A</a> <b>{price}</b></li></ul>')
        assert mannerly.crawl(job, revisit=0).complete
        assert changes(name="price") == [(change, "a", price)]
    assert changes(name="price") == []
    assert cli("takedown", f"{site.url}/", "--reason", "asked").code == 0
    assert changes(name="price") == [("changed", "a", None)]
