import json as json_text
import tomllib
from pathlib import Path

import pytest

import mannerly
from mannerly.job import make_job
from support.sites import Reply, json, page, redirect

MENU = "<nav><ul>{}</ul></nav>".format("".join(f'<li><a href="/m/{n}">Menu {n}</a></li>' for n in range(12)))
TEAS = range(1, 9)


@pytest.fixture(autouse=True)
def at_full_speed(monkeypatch):
    monkeypatch.setattr(
        "mannerly.preflight.draft.make_job", lambda *args, **keys: make_job(*args, rate="unlimited", **keys)
    )


@pytest.fixture
def collect(cli, site):
    """The rows of the job that `init` writes, unedited, without the columns that every row has."""

    def run(path, *examples):
        run.init = cli("init", site.url + path, *(word for one in examples for word in ("--example", one)))
        assert run.init.code == 0, run.init.err
        run.source = tomllib.loads(Path("job.toml").read_text("utf-8"))["source"][0]
        crawled = cli("crawl", "job.toml", "--rate", "unlimited")
        assert crawled.code == 0, crawled.err
        return [
            {key: row[key] for key in row if key not in ("url", "source", "fetched_at")}
            for row in mannerly.rows()
        ]

    return run


def open_shop(site, card, item=None):
    for first, path in ((1, "/teas"), (5, "/teas/page/2")):
        cards = "".join(card(n) for n in range(first, first + 4))
        pager = '<a class="next" href="/teas/page/2">Next</a>' if first == 1 else ""
        site[path] = page("Teas", body=f"{MENU}<main><h1>Teas</h1><ul>{cards}</ul>{pager}</main>")
    for n in TEAS if item else ():
        site[f"/teas/{n}" if n < 8 else "/gifts/8"] = item(n)


def card(n):
    state = "instock" if n < 5 else "soldout"
    href = f"/teas/{n}" if n < 8 else "/gifts/8"
    return f'<li class="col-3 {state} tea"><h2><a href="{href}">Tea {n}</a></h2> from ${n}.00</li>'


def item_page(n):
    body = f"""<header><h1>Shop</h1><span class="cart">$0.00</span></header><h1 class="name">Tea {n}</h1>
        <p><del class="price">$99.00</del> <b class="price">${n},000.50</b></p>
        <p class="left">Only {n * 3} left</p><table><tr><th>Code</th><td>00{n}</td></tr></table>"""
    return page("Shop", body=body)


def test_a_shop_gives_a_row_for_each_items_page(site, collect):
    open_shop(site, card, item_page)
    assert collect("/teas") == [
        {"title": f"Tea {n}", "price": n * 1000 + 0.5, "code": f"00{n}"} for n in TEAS
    ]
    assert collect.source["follow"] == ["li.tea h2 > a"]
    assert "Tea 1" in collect.init.out
    assert not site.visits("/m/0")


def test_structured_data_comes_before_markup(site, collect):
    def item(n):
        product = {"@type": ["Product"], "name": f"Tea {n}", "offers": [{"price": f"{n}.250"}]}
        shop = {"@type": "LocalBusiness", "name": "Shop", "address": "Here"}
        return page(
            "Shop", head=f'<script type="application/ld+json">{json_text.dumps([shop, product])}</script>'
        )

    open_shop(site, card, item)
    assert collect("/teas") == [{"title": f"Tea {n}", "price": n + 0.25} for n in TEAS]


def test_items_without_pages_of_their_own_are_read_from_the_listing(site, collect):
    quote = (
        '<li class="quote"><q class="words">Saying {0}</q> <a class="by" href="/who/{1}">Sage {1}</a></li>'
    )
    open_shop(site, lambda n: quote.format(n, n % 2))
    assert collect("/teas") == [{"words": f"Saying {n}", "by": f"Sage {n % 2}"} for n in TEAS]


def test_a_blog_keeps_its_featured_post_and_is_paged_by_a_mere_arrow(site, collect):
    post = '<article><h2><a href="/post-{0}.html">Post {0}</a></h2><p>How it began</p></article>'.format
    pager = '<nav><a href="/index2.html">⟩</a></nav>'
    site["/"] = page("Blog", body=f'<aside id="top">{post(1)}</aside><main>{post(2)}{post(3)}</main>{pager}')
    site["/index2.html"] = page("Blog", body=f"<main>{post(4)}{post(5)}</main>")
    for n in range(1, 6):
        site[f"/post-{n}.html"] = page("Blog", body=f"<h1>Post {n}</h1><time>{n}. März 2025</time>")
    assert collect("/") == [{"title": f"Post {n}", "date": f"2025-03-0{n}"} for n in range(1, 6)]


def test_a_table_gives_its_columns_by_their_headings(site, collect):
    head = """<tr><th rowspan=2>URL<th colspan=2>Größe<th rowspan=2>ZIP<th rowspan=2>Day<tr><th>min<th>max"""
    rows = "".join(f"<tr><th>r{n}<td>{n},5<td>1.20{n}<td>1000{n}<td>0{n}/03/2025" for n in (1, 2))
    body = f"<html lang=de><table>{head}{rows}<tr><td colspan=5>More"
    site["/"] = Reply(body + "<tr><th>r3<td>3<td>7<td>10003<td>13/03/2025</table>")
    first, _, last = collect("/")
    assert first == {
        "item_url": "r1",
        "größe_min": 1.5,
        "größe_max": 1201,
        "zip": "10001",
        "day": "2025-03-01",
    }
    assert last["day"] == "2025-03-13"


def test_a_page_that_is_no_listing_starts_a_crawl_of_pages(site, collect):
    parts = "".join(
        f'<section><h2>Part {n}</h2><p>{"Some words. " * 60}<a href="/{n}">see</a></p></section>'
        for n in TEAS
    )
    site["/"] = page("Manual", body=MENU + parts)
    site.otherwise = lambda visit: page(f"Chapter {visit.path}")
    assert len(collect("/")) == 21
    assert "No list of items" in collect.init.err


def test_a_feed_gives_its_entries_pages(site, collect):
    entries = "".join(f"<item><link>/teas/{n}</link></item>" for n in (1, 2))
    site["/feed"] = Reply(f"<rss><channel>{entries}</channel></rss>", type="application/rss+xml")
    site["/teas/1"], site["/teas/2"] = item_page(1), item_page(2)
    assert [row["title"] for row in collect("/feed")] == ["Tea 1", "Tea 2"]


def test_a_feed_without_pages_gives_its_own_elements(site, collect):
    entry = '<item><title>Talk {0}</title><pubDate>{0} Mar 2025</pubDate><enclosure url="https://a.example/{0}"/></item>'
    site["/feed"] = Reply(
        f"<rss><channel>{entry.format(1)}{entry.format(2)}</channel></rss>", type="text/xml"
    )
    assert collect("/feed")[1] == {
        "title": "Talk 2",
        "pub_date": "2025-03-02",
        "enclosure": "https://a.example/2",
    }


def test_an_api_that_draws_html_is_asked_for_json(site, collect):
    def answer(visit):
        if not visit.headers["Accept"].startswith("application/json"):
            return page("Browse", headers={"Vary": "Accept"})
        is_first = visit.target == "/teas"
        return json({"next": "/teas?page=2" if is_first else None, "results": [{"id": 1 if is_first else 2}]})

    site["/teas"] = answer
    assert collect("/teas") == [{"id": 1}, {"id": 2}]


@pytest.mark.parametrize("param", ["cursor", "resume"])
def test_a_guessed_parameter_is_kept_only_if_it_gives_new_items(cli, site, param):
    site["/teas"] = lambda visit: json(
        {"data": [{"id": 2}]} if f"{param}=" in visit.target else {"data": [{"id": 1}], "next_cursor": "b2Zm"}
    )
    ran = cli("init", site.url + "/teas")
    is_kept = "paginate" in tomllib.loads(Path("job.toml").read_text())["source"][0]
    assert (is_kept, "Set `paginate`" in ran.err) == (param == "cursor", param != "cursor")


def test_examples_are_found_on_an_items_page(site, collect):
    open_shop(site, card, item_page)
    site["/old"] = redirect("/teas")
    rows = collect("/old", "name=tea 2", "price=$2,000.50", "left=6", "code=002")
    assert rows == [
        {"name": f"Tea {n}", "price": n * 1000 + 0.5, "left": n * 3, "code": f"00{n}"} for n in TEAS
    ]


def test_examples_on_the_listing_cost_no_items_page(site, collect):
    open_shop(site, card, item_page)
    assert collect("/teas", "name=Tea 1", "price=1.00") == [{"name": f"Tea {n}", "price": n} for n in TEAS]
    assert not site.visits("/teas/1")


def test_examples_on_one_page_give_one_row(site, collect):
    site["/tea"] = item_page(1)
    assert collect("/tea", "name=Tea 1", "code=001") == [{"name": "Tea 1", "code": "001"}]


def test_examples_choose_among_an_apis_keys(site, collect):
    site["/teas"] = json([{"id": n, "of": {"a b": f"Tea {n}"}, "cost": f"{n}.50"} for n in (1, 2)])
    assert collect("/teas", "name=Tea 1", "price=1.50")[1] == {"name": "Tea 2", "price": 2.5}


def test_an_example_that_is_not_on_the_page_writes_no_job(cli, site):
    open_shop(site, card, item_page)
    ran = cli("init", site.url + "/teas", "--example", "name=Tea 1", "--example", "left=Only 3 lfet")
    assert (ran.code, Path("job.toml").exists()) == (2, False)
    assert "left: 'Only 3 lfet' is not on the page" in ran.err
    assert "'Only 3 left'" in ran.err


@pytest.mark.parametrize("example", ["price", "=1", "price=", "url=/a", "a=" + "x" * 2000])
def test_a_bad_example_is_refused_before_anything_is_sent(cli, site, example):
    assert (cli("init", site.url, "--example", example).code, site.log) == (2, [])


def test_only_what_robots_txt_allows_is_looked_at(site, collect):
    open_shop(site, card, item_page)
    site.robots("Disallow: /teas/1", "Disallow: /teas/5", "Disallow: /gifts")
    assert [row["title"] for row in collect("/teas")] == [f"Tea {n}" for n in TEAS]
    assert not site.visits("/teas/1")
