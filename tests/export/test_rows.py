import hashlib
from datetime import UTC, datetime

import pytest

import mannerly
from mannerly.store import open_store, pages
from support.sites import Reply, json, page, text

SHELF = """<li data-sku=1><b>Tea</b><i>2.50</i></li><li data-sku=2><b>Jam</b></li>
           <li data-sku=1><b>Tea again</b></li><li><b>Salt</b></li><li><b>Rice</b></li>"""


def values(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_without_fields_a_row_describes_its_page(site, crawl, cli, either_store):
    site["/"] = home = page("Home", "/missing")
    crawl(site.url)
    [row] = cli("export").lines
    assert row.pop("fetched_at").endswith("Z")
    assert row.pop("source")
    assert row == {
        "url": f"{site.url}/",
        "status": 200,
        "content_type": "text/html",
        "title": "Home",
        "sha256": hashlib.sha256(home.body.encode()).hexdigest(),
    }


def test_match_chooses_the_pages_and_a_field_without_a_match_is_null(site, crawl, cli):
    site["/"] = page("Home", "/p/1", "/p/2", body="<h1>Shop</h1>")
    site["/p/1"], site["/p/2"] = page("1", body="<h1>Tea</h1>"), page("2")
    crawl(site.url, match="/p/*", fields={"name": "h1"})
    assert values(cli("export").lines, "url", "name") == [
        (f"{site.url}/p/1", "Tea"),
        (f"{site.url}/p/2", None),
    ]


def test_a_key_keeps_the_first_row_of_each_value_and_every_row_without_one(site, crawl, cli):
    site["/"] = page("Shelf", body=SHELF)
    summary = crawl(site.url, each="li", key="sku", fields={"sku": "::attr(data-sku)", "name": "b"})
    assert [row["name"] for row in cli("export").lines] == ["Tea", "Jam", "Salt", "Rice"]
    assert summary.rows == 4


def test_a_missing_required_field_keeps_its_row_and_makes_the_run_incomplete(site, crawl, cli):
    site["/"] = page("Shelf", body=SHELF)
    summary = crawl(site.url, each="li", fields={"price": {"css": "i", "type": "number", "required": True}})
    assert not summary.complete
    assert [row["price"] for row in cli("export").lines] == [2.5, None, None, None, None]


def test_an_api_may_key_its_items_by_their_own_url(site, crawl, cli):
    site["/api"] = json([{"url": "a", "n": 1}, {"url": "b", "n": 2}, {"url": "a", "n": 3}])
    crawl(f"{site.url}/api", kind="api", each="$[*]", key="url")
    assert values(cli("export").lines, "item_url", "n") == [("a", 1), ("b", 2)]


def test_text_is_the_main_text_of_html_and_all_of_a_text_file(site, crawl, cli):
    menu = '<nav><a href="/notes">Notes</a><a href="/data">Data</a></nav>'
    site["/"] = page("Guide", body=f"{menu}<main><h1>Guide</h1><pre>x  = 1</pre></main>")
    site["/notes"], site["/data"] = text("Café\n"), json({"a": 1})
    crawl(site.url)
    markdown, plain = (
        [row["text"] for row in cli("export", "--text", as_).lines] for as_ in ("markdown", "plain")
    )
    assert markdown == ["# Guide\n\n```\nx  = 1\n```", "Café\n", None]
    assert plain[0] == "Guide\n\nx  = 1"
    assert cli("export", "--text", "html").code == 2


def test_a_field_named_text_is_not_overwritten(site, crawl, cli):
    site["/"] = page("Quote", body="<h1>To be</h1>")
    crawl(site.url, fields={"text": "title"})
    assert values(cli("export", "--text", "plain").lines, "item_text", "text") == [("Quote", "To be")]


def test_pages_are_read_a_batch_at_a_time(site, crawl, monkeypatch):
    site.spread(5)
    crawl(site.url)
    monkeypatch.setattr(pages, "BATCH", 2)
    rows = mannerly.rows()
    next(rows)
    with open_store() as db:
        db.run("UPDATE capture SET title = 'later'")
    assert [row["title"] == "later" for row in rows] == [False, True, True, True, True]


class TestExtractFunction:
    @pytest.fixture(autouse=True)
    def collected(self, site, crawl):
        site["/"] = page("Shelf", "/stock", "/old", body=f"<ul>{SHELF}</ul>", headers={"X-Shop": "corner"})
        site["/stock"] = json({"left": 3})
        site["/old"] = Reply("<p>café".encode("cp1252"), type="text/html; charset=windows-1252")
        crawl(site.url, fields={"ignored": "title"})

    def test_it_may_give_no_row_one_or_many(self, site):
        def extract(page):
            if page.url.endswith("/stock"):
                return page.json() | {"url": "its own"}
            return (
                ({"name": item.first("b")} for item in page.css("li[data-sku='1']"))
                if page.css("li")
                else None
            )

        tea, again, stock = mannerly.rows(extract=extract)
        assert (tea["url"], tea["name"], again["name"]) == (f"{site.url}/", "Tea", "Tea again")
        assert list(stock.items())[3:] == [("left", 3), ("item_url", "its own")]

    def test_the_page_shows_the_stored_answer_and_cannot_be_changed(self, site):
        seen = []
        assert list(mannerly.rows(extract=seen.append)) == []
        shelf, stock, old = seen
        assert (shelf.status, shelf.headers["x-shop"], shelf.fetched_at.tzinfo) == (200, "corner", UTC)
        assert shelf.fetched_at <= datetime.now(UTC)
        assert shelf.all("a::attr(href)") == [f"{site.url}/stock", f"{site.url}/old"]
        assert [item.text for item in shelf.css("ul")[0].css("li, ul")][:2] == ["Tea2.50", "Jam"]
        assert (old.text, old.body) == ("<p>café", b"<p>caf\xe9")
        assert (stock.css("li"), stock.first("li")) == ([], None)
        with pytest.raises(AttributeError):
            shelf.text = ""
        with pytest.raises(TypeError):
            shelf.headers["X-Shop"] = ""
        with pytest.raises(ValueError, match="not a CSS selector"):
            shelf.first("li[")

    def test_its_error_names_the_page(self, site):
        with pytest.raises(ValueError, match="not JSON") as raised:
            list(mannerly.rows(extract=lambda page: page.json()))
        assert raised.value.__notes__ == [f"The extract function was given {site.url}/"]

    @pytest.mark.parametrize("given", ["a title", ["a title"], 7])
    def test_anything_but_dicts_is_refused(self, given):
        with pytest.raises(mannerly.UsageError, match="Give a dict"):
            list(mannerly.rows(extract=lambda page: given))


GUIDE = "<main><h1>Guide</h1><h2 id=tea>Tea</h2><p>{}<h2 id=jam>Jam</h2><p>Boil <a href=/f>the fruit</a>."


def test_chunks_are_rows_whose_ids_outlast_a_change_elsewhere(site, crawl, cli):
    site["/"] = page("Guide", body=GUIDE.format("Steep the leaves for two minutes."))
    crawl(site.url, depth=0)
    tea, jam = cli("export", "--chunks", "60").lines
    assert values([tea, jam], "chunk", "headings", "anchor", "title", "text") == [
        (0, ["Guide", "Tea"], "tea", "Guide", "# Guide\n\n## Tea\n\nSteep the leaves for two minutes."),
        (1, ["Guide", "Jam"], "jam", "Guide", "## Jam\n\nBoil the fruit."),
    ]
    since = datetime.now(UTC)
    site["/"] = page("Guide", body=GUIDE.format("Steep the leaves for nine minutes."))
    crawl(site.url, depth=0, revisit=0.001)
    changes = list(mannerly.rows(chunks=60, since=since))
    assert values(changes, "change", "anchor") == [("added", "tea"), ("dropped", "tea")]
    assert changes[0]["id"] != changes[1]["id"] == tea["id"]


def test_chunks_of_a_listing_are_the_pages_and_not_each_items(site, crawl, cli):
    site["/"] = page("Shelf", body=SHELF)
    crawl(site.url, each="li", fields={"name": "b"})
    [row] = cli("export", "--chunks", "500").lines
    assert "Rice" in row["text"]
    assert "name" not in row


def test_links_are_absolute_and_options_that_clash_are_refused(site, crawl, cli):
    site["/"] = page("Guide", body=GUIDE.format("Steep."))
    crawl(site.url, depth=0)
    assert f"[the fruit]({site.url}/f)" in cli("export", "--links").lines[0]["text"]
    for clash in (["--links", "--text", "plain"], ["--chunks", "0"], ["--chunks", "500", "-o", "pages/"]):
        assert cli("export", *clash).code == 2


def test_a_source_can_say_what_its_text_is_and_hears_where_that_fails(site, crawl, cli):
    site["/"] = page(
        "Tides", "/bare", body='<aside id="tides"><p>High at six.<p class="ad">Buy rope.</aside>'
    )
    site["/bare"] = page("Bare")
    crawl(site.url, text={"select": "#tides", "drop": ".ad"})
    done = cli("export", "--text", "plain")
    assert [row["text"] for row in done.lines] == ["High at six.", None]
    assert "/bare gave no text" in done.err
