"""Rows from a listing and its items' pages: `from`, an API's `follow`, and `Request`."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

import mannerly
from support.sites import Reply, json, page, redirect

FIELDS = """
    fields.name = "h1"
    fields.kind = { css = "h1", from = "listing" }
    fields.was = { css = ".was", type = "number", from = "item" }
    fields.rank = { from = "position" }
    fields.page = { from = "page" }
"""
DETAILS = 'follow = { each = "$.items[*]", url = "/v1/teas/{id}" }'


def card(n, was=None):
    links = f'<a href="/p/{n}"><img src="/{n}.png"></a> <a href="/p/{n}#more">Tea</a> <a href="/maker">M</a>'
    return f'<li class="card">{links} <s class="was">£{was or n * 10}</s></li>'


def shelve(site, *pages):
    for number, cards in enumerate(pages, 1):
        more = f'<a rel="next" href="/teas?page={number + 1}">more</a>' * (number < len(pages))
        site["/teas" if number == 1 else f"/teas?page={number}"] = page(
            "Teas", body=f"<h1>Green</h1><ul>{cards}</ul>{more}"
        )


@pytest.fixture
def shop(site):
    """Each tea's page shows the last tea as a related one."""
    shelve(site, card(1) + card(2), card(3) + card(4), card(5))
    site["/maker"] = page("Maker")
    for n in range(1, 6):
        site[f"/p/{n}"] = page(f"Tea {n}", body=f"<h1>Tea {n}</h1><ul>{card(5, was=1)}</ul>")
    return lambda follow='"li.card"', fields=FIELDS: (
        f'start = "{site.url}/teas"\nfollow = {follow}\n[source.extract]\nmatch = "/p/*"\n{fields}'
    )


def table(rows, *names):
    return sorted((tuple(row[name] for name in names) for row in rows), key=str)


def test_a_row_has_its_listing_its_item_and_its_place(shop, crawl, either_store):
    rows = crawl(source=shop()).rows
    assert table(rows, "name", "kind", "was", "rank", "page") == [
        (f"Tea {n}", "Green", n * 10, n, (n + 1) // 2) for n in range(1, 6)
    ]


@pytest.mark.parametrize("follow", ['"li.card a"', '"ul"', '"a"', '["li.card", "ul a"]'])
def test_a_position_counts_items_and_not_links(shop, crawl, follow):
    rows = crawl(source=shop(follow, 'fields = { name = "h1", rank.from = "position" }')).rows
    assert table(rows, "name", "rank") == [(f"Tea {n}", n) for n in range(1, 6)]


def test_a_mended_selector_costs_no_request(shop, site, crawl):
    assert "'was' matched on no page" in crawl(source=shop().replace('".was"', '".wrong"'), code=3).err
    asked = len(site.pages)
    assert crawl(source=shop()).column("was") == [10, 20, 30, 40, 50]
    assert len(site.pages) == asked


def test_redirects_and_params_lie_between_the_link_and_the_page(shop, site, crawl):
    site["/p/2"], site["/p/two"] = redirect("/p/two"), page("Tea 2", body="<h1>Tea 2</h1>")
    site["/teas?lang=en"] = page("Teas", body=f"<h1>Green</h1>{card(1)}{card(2)}")
    rows = crawl(source=f'params.lang = "en"\ndepth = 1\n{shop()}').rows
    assert table(rows, "name", "was", "rank") == [("Tea 1", 10, 1), ("Tea 2", 20, 2)]


def test_a_changed_listing_changes_the_rows_of_unchanged_pages(shop, site, crawl, either_store):
    crawl(source=shop())
    since = datetime.now(UTC)
    shelve(site, card(1) + card(3, was=33), card(2) + card(4), card(5))
    crawl("--revisit", "0s", source=shop())
    assert table(mannerly.rows(since=since), "change", "name", "was", "rank") == [
        ("changed", "Tea 2", 20, 3),
        ("changed", "Tea 3", 33, 2),
    ]


def test_a_listing_that_is_taken_down_leaves_no_value_and_no_wrong_position(shop, site, crawl, cli):
    crawl("-o", "rows.csv", source=shop())
    assert "rows.csv" in cli("takedown", f"{site.url}/teas?page=2", "--reason", "asked").out
    assert table(mannerly.rows(), "name", "was", "rank")[1:] == [
        ("Tea 2", 20, 2),
        ("Tea 3", None, None),
        ("Tea 4", None, None),
        ("Tea 5", 50, None),
    ]


def test_flags_take_from_the_listing_without_follow(shop, site, crawl):
    rows = crawl(site.url + "/teas", "--match", "/p/*", "--field", "kind:from-listing=h1").rows
    assert [row["kind"] for row in rows] == ["Green"] * 5


def test_inspect_joins_the_pages_too(shop, cli):
    Path("job.toml").write_text(f'[[source]]\nrate = "unlimited"\n{shop()}')
    ran = cli("inspect", "job.toml")
    assert ran.code == 0, ran.out
    assert "Green" in ran.out


def test_a_picture_is_followed_to_its_source(site, crawl):
    site["/"] = page("Home", body='<img src="/a.png"><img src="data:," data-src="/b.png"><img>')
    site["/a.png"], site["/b.png"] = Reply("a", type="image/png"), Reply("b", type="image/png")
    assert crawl(site.url, "--follow", "img", "--types", "image/*").targets == ["/", "/a.png", "/b.png"]


def api(site, *keys):
    return "\n".join(['kind = "api"', f'start = "{site.url}/v1/teas?page=1"', *keys])


def test_an_api_is_paged_by_its_listing_and_gives_the_rows_of_its_details(site, crawl, either_store):
    ids = {"1": [1, "a/b"], "2": ["é ?"]}
    site["/v1/teas"] = lambda visit: json(
        {"of": "T", "items": [{"id": one} for one in ids.get(visit.query["page"], [])]}
    )
    for n, spelling in enumerate(["1", "a%2Fb", "%C3%A9%20%3F"], 1):
        site[f"/v1/teas/{spelling}"] = json({"n": n, "items": [{"id": 9}], "next": "/v1/other"})
    job = api(
        site, DETAILS, 'paginate = { by = "page", param = "page" }', '[source.extract.fields]\nn = "$.n"'
    )
    crawl(source=job)
    job += '\nid = { path = "$.id", from = "item" }\nof = { path = "$.of", from = "listing" }'
    job += '\nat.from = "position"'
    rows = crawl(source=job).rows
    assert table(rows, "n", "at", "id", "of") == [(1, 1, 1, "T"), (2, 2, "a/b", "T"), (3, 3, "é ?", "T")]
    assert len(site.pages) == 6


@pytest.mark.parametrize(
    ("item", "url"),
    [(7, "/v1/{}"), ({"a": {"b-c": 7}}, "{a.b-c}"), ({"a": [7]}, "/v1/{$.a[0]}"), ({"to": "/v1/7"}, "{to}")],
)
def test_the_ways_to_name_a_value(site, crawl, item, url):
    site["/v1/teas"], site["/v1/7"] = json([item]), json({})
    assert crawl(source=api(site, f'follow = {{ each = "$[*]", url = "{url}" }}')).targets == ["/v1/7"]


def test_the_later_pages_of_a_detail_have_its_item(site, crawl):
    site["/v1/teas"] = json({"items": [{"id": 1}]})
    site["/v1/teas/1"] = lambda visit: json(
        {"notes": ["b"]} if visit.query else {"notes": ["a"], "next": "/v1/teas/1?page=2"}
    )
    extract = (
        'extract = { each = "$.notes[*]", fields = { note = "$", id = { path = "$.id", from = "item" } } }'
    )
    assert table(crawl(source=api(site, DETAILS, extract)).rows, "note", "id") == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("item", [{}, {"id": ".."}, {"id": [1]}, 3])
def test_an_item_without_its_value_is_reported(site, crawl, item):
    site["/v1/teas"], site["/v1/teas/1"] = json({"items": [{"id": 1}, item]}), json({})
    done = crawl(source=api(site, DETAILS), code=3)
    assert "item 2 has no usable {id}" in done.err
    assert done.targets == ["/v1/teas/1"]


def test_an_item_on_another_host_is_reported_and_not_asked_for(site, new_site, crawl):
    other = new_site()
    site["/v1/teas"] = json([other.url + "/1"])
    assert "add hosts" in crawl(source=api(site, 'follow = { each = "$[*]", url = "{}" }'), code=3).err
    assert not other.pages


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (DETAILS, 'follow: is a table, which is for an API; add kind = "api"'),
        ('follow = { each = "$.a", url = "/a" }', "follow.url: must name a value"),
        ('follow = { each = "$.a", url = "/{a}}" }', "follow.url: must name a value"),
        ('follow = { each = "a", url = "/{a}" }', "follow.each: 'a' is not a JSONPath"),
        ('follow = { each = "$.a", uri = "/{a}" }', "follow.uri: unknown key"),
        ('extract.fields.a = { from = "position" }', "a.from: needs follow"),
        ('extract.fields.a = { from = "listing" }', "needs exactly one of css"),
        ('extract.fields.a = { from = "page", css = "b" }', "has no use with from"),
        ('extract.fields.a = { from = "listing", path = "$.a" }', "needs css"),
        ('extract.fields.a = { from = "item", xpath = "//b" }', "would search the whole page"),
        ('extract.fields.a = { from = "parent", css = "b" }', "listing"),
    ],
)
def test_a_mistake_is_told_with_its_line(site, cli, keys, message):
    Path("job.toml").write_text(f'[[source]]\nstart = "{site.url}"\n{keys}')
    ran = cli("crawl", "job.toml")
    assert ran.code == 2
    assert "line 3" in ran.err
    assert message in " ".join(ran.err.split())


def run(site, links, **keys):
    mannerly.crawl(site.url + "/teas", links=links, rate="unlimited", **keys)
    return list(mannerly.rows(extract=lambda one: one.context or None))


def prices(selector):
    def links(one):
        for item in one.css("li.card"):
            yield mannerly.Request(item.first("a::attr(href)"), context={"was": item.first(selector)})

    return links


def test_a_context_outlives_its_run_and_a_redirect_and_can_be_mended(shop, site, cli, either_store):
    site["/p/2"], site["/p/two"] = redirect("/p/two"), page("Tea 2")
    assert run(site, prices(".wrong"), max_pages=1) == []
    assert table(run(site, prices(".wrong")), "was") == [(None,)] * 3
    asked = len(site.pages)
    assert table(run(site, prices(".was")), "was") == [("£1",), ("£10",), ("£20",)]
    assert len(site.pages) == asked


def test_a_context_follows_an_item_to_another_page_of_its_listing(shop, site, cli):
    run(site, prices(".was"), next="a[rel=next]", depth=1)
    shelve(site, card(1) + card(3, was=33), card(2) + card(4), card(5))
    rows = run(site, prices(".was"), next="a[rel=next]", depth=1, revisit="0s")
    assert table(rows, "was") == [("£10",), ("£20",), ("£33",), ("£40",), ("£50",)]


def test_pages_that_hand_each_other_a_growing_context_come_to_rest(site, cli):
    site["/teas"], site["/b"] = page("A", "/b", "/teas"), page("B", "/teas", "/b")

    def links(one):
        return [
            mannerly.Request(url, context={"n": one.context.get("n", 0) + 1})
            for url in one.all("a::attr(href)")
        ]

    for keys in ({}, {"revisit": "0s"}):
        assert len(run(site, links, **keys)) == 2


def test_two_bodies_to_one_url_are_two_tasks(site, cli):
    site["/teas"], site["/price"] = page("Teas"), lambda visit: Reply(visit.body, type="text/plain")

    def links(one):
        if not one.context:
            yield from (mannerly.Request("/price", json={"id": n}, context={"n": n}) for n in (1, 2, 2))
            yield mannerly.Request("/price", form={"id": 3}, context={"n": 3})
            yield mannerly.Request(None)

    assert table(run(site, links), "n") == [(1,), (2,), (3,)]
    assert [visit.body for visit in site.pages[1:]] == [b'{"id":1}', b'{"id":2}', b"id=3"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": 3}, "must be a string"),
        ({"context": [1]}, "must be a dict"),
        ({"context": {"a": {1}}}, "it holds a set"),
        ({"context": {"a": "x" * 100_000}}, "larger than 100 kB"),
        ({"json": {}, "form": {}}, "not both"),
        ({"form": {"password": "made-up"}}, "would be stored"),
    ],
)
def test_a_bad_request_is_refused_where_it_is_made(keys, message):
    with pytest.raises(mannerly.UsageError, match=message):
        mannerly.Request(**{"url": "/a"} | keys)
