"""Shops, forums and APIs over several nights: they grow, shrink, move and go down."""

import re
import zlib
from json import dumps
from pathlib import Path

import pytest

import mannerly
from support.sites import Reply, json, redirect

pytestmark = pytest.mark.usefixtures("quick_retries")
EACH = ("--depth", 0, "--each", "li.item", "--field", "v=.name")
NIGHT = ("--revisit", "0s")
DOWN = Reply(
    "<!doctype html><title>Maintenance</title><h1>We'll be back soon</h1><p>Scheduled maintenance.</p>"
)


@pytest.fixture
def go(cli):
    def run(*args, source=None):
        if source:
            Path("job.toml").write_text(f'[[source]]\nname = "s"\n{source}')
            args = ("job.toml", *args)
        ran = cli("crawl", *args, "--rate", "unlimited")
        ran.rows = list(mannerly.rows())
        ran.v = sorted(str(row.get("v")) for row in ran.rows)
        status = cli("status", "--json").json
        assert status["complete"] == (ran.code == 0), status
        return ran

    return run


def every(lists):
    return [item for one in lists.values() for item in one]


def names(n, p="p"):
    return [f"{p}{i:03}" for i in range(n)]


def html(title, body):
    return Reply(
        f"<!doctype html><title>{title} | Acme</title><body><header><a href='/'>Acme</a></header>"
        f"<main><h1>{title}</h1>{body}</main><footer>© Acme</footer>"
    )


def ul(items):
    return (
        "<ul class=list>"
        + "".join(f"<li class=item><a class=name href='/p/{i}'>{i}</a>" for i in items)
        + "</ul>"
    )


def paged(items, title="Shop", size=5, past="404", prev=False):
    def serve(visit):
        n, last = int(visit.query.get("page", 1)), max(1, -(-len(items) // size))
        if n > last:
            if past == "404":
                return Reply("Not found", 404)
            if past in ("to_last", "to_first"):
                return redirect(f"{visit.path}?page={last}" if past == "to_last" else visit.path)
            n = {"clamp": last, "first": 1, "empty": n}[past]
        nav = f"<a class=prev href='?page={n - 1}'>Previous</a>" * (prev and n > 1)
        nav += f"<a class=next href='?page={n + 1}'>Next</a>" * (n < last)
        some = items[(n - 1) * size : n * size]
        return html(
            title, (ul(some) if some else "<p>No products.</p>") + f"<nav class=pagination>{nav}</nav>"
        )

    return serve


def products(site):
    site.otherwise = lambda v: (
        html(v.path[3:], "<p class=price>5</p>") if v.path[:3] == "/p/" else Reply("no", 404)
    )


def keyset(items):
    def serve(visit):
        rest = [i for i in items if i < visit.query.get("before", "z")][::-1]
        more = f"<a rel=next href='?before={rest[4]}'>Older</a>" if len(rest) > 5 else ""
        return html("News", ul(rest[:5]) + more)

    return serve


def test_html_cursor_night(site, go):
    items = names(18)
    site["/news"] = keyset(items)
    go(site.url + "/news", *EACH)
    items.append("p900")
    ran = go(site.url + "/news", *EACH, *NIGHT)
    assert (ran.code, ran.v) == (0, items)


@pytest.mark.parametrize("past", ["404", "clamp", "first", "empty", "to_last", "to_first"])
@pytest.mark.parametrize("left", [14, 10])
def test_shrink_and_regrow(site, go, past, left):
    items = names(17)
    site["/s"] = paged(items, past=past)
    go(site.url + "/s", *EACH)
    del items[left:]
    for _ in range(2):
        ran = go(site.url + "/s", *EACH, *NIGHT)
        assert (ran.code, ran.v) == (0, items)
    items += names(12, "q")
    ran = go(site.url + "/s", *EACH, *NIGHT)
    assert (ran.code, ran.v) == (0, items)


CATS = ("--follow", "a.cat", "--match", "/c/*", "--each", "li.item", "--field", "v=.name")


def shop(site, past="404", **keys):
    cats = {c: names(12, c) for c in "abc"}
    site["/"] = html("Home", "".join(f"<a class=cat href='/c/{c}'>{c}</a>" for c in cats))
    for c in cats:
        site[f"/c/{c}"] = paged(cats[c], f"Category {c}", past=past, **keys)
    return cats


@pytest.mark.parametrize("past", ["404", "clamp", "first", "to_first"])
def test_category_shrinks_to_one_page(site, go, past):
    cats = shop(site, past)
    go(site.url, *CATS)
    del cats["a"][4:]
    ran = go(site.url, *CATS, *NIGHT)
    assert (ran.code, ran.v) == (0, every(cats))


def test_category_head_in_maintenance(site, go):
    cats = shop(site)
    go(site.url, *CATS)
    site["/c/a"] = DOWN
    site["/c/a?page=2"] = site["/c/a?page=3"] = paged(cats["a"], "Category a")
    ran = go(site.url, *CATS, *NIGHT)
    assert (ran.code, len(ran.v)) == (3, 36)


def test_whole_site_each_with_previous_link(site, go):
    cats = shop(site, prev=True)
    products(site)
    ran = go(site.url, *CATS[2:])
    assert (ran.code, ran.v) == (0, every(cats))


def test_one_empty_category_among_starts(site, go):
    cats = shop(site)
    starts = [f"{site.url}/c/{c}" for c in cats]
    go(*starts, *EACH)
    cats["a"].clear()
    go(*starts, *EACH, *NIGHT)
    assert go(*starts, *EACH, *NIGHT).code == 0


def api(site, paginate="", each="$.data[*]"):
    extract = f'extract = {{ each = "{each}", fields.v = "$.id" }}'
    return f'kind = "api"\nstart = "{site.url}/v1"\n{extract}\n{paginate}'


@pytest.mark.parametrize("style", ["stripe", "notion", "pages"])
def test_advised_paginate_is_ignored_by_api(site, go, style):
    items = names(25)

    def serve(visit):
        q = visit.query
        at = (
            items.index(q["starting_after"]) + 1
            if "starting_after" in q
            else int(q.get("start_cursor", "c0")[1:])
        )
        at = (int(q["pageNumber"]) - 1) * 10 if "pageNumber" in q else at
        body = {"data": [{"id": i} for i in items[at : at + 10]]}
        more = at + 10 < 25
        return json(
            body
            | {
                "stripe": {"object": "list", "has_more": more},
                "notion": {"has_more": more, "next_cursor": f"c{at + 10}" if more else None},
                "pages": {"pageNumber": at // 10 + 1, "totalPages": 3},
            }[style]
        )

    site["/v1"] = serve
    advice = re.search(r"paginate = \{.*?\}", " ".join(go(source=api(site)).err.split()))[0]
    ran = go(source=api(site, advice))
    assert ran.code == 3
    assert "the API ignores" in " ".join(ran.err.split())


@pytest.mark.parametrize("grow", [True, False])
def test_304_with_new_link_header(site, go, grow):
    items = names(20 if grow else 21)

    def serve(visit):
        n = int(visit.query.get("page", 1))
        body = dumps([{"id": i} for i in items[(n - 1) * 10 : n * 10]])
        headers = {"ETag": f'"{zlib.crc32(body.encode())}"', "X-Total-Count": len(items)}
        headers["Link"] = (
            f'<{site.url}/v1?page={n + 1}>; rel="next"'
            if n * 10 < len(items)
            else f'<{site.url}/v1?page=1>; rel="first"'
        )
        fresh = visit.headers.get("If-None-Match") == headers["ETag"]
        return Reply(body, 304 if fresh else 200, headers, "application/json")

    site["/v1"] = serve
    go(source=api(site, each="$[*]"))
    items[20:] = ["q"] * grow
    ran = go(*NIGHT, source=api(site, each="$[*]"))
    assert (ran.code, ran.v) == (0, items)


def test_start_sitemap_in_maintenance(site, go, sitemap):
    products(site)
    site["/sitemap.xml"] = sitemap(*(f"/p/{i}" for i in names(12)))
    args = (site.url + "/sitemap.xml", "--field", "v=h1")
    go(*args)
    site["/sitemap.xml"] = DOWN
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (3, names(12))


def test_start_feed_in_maintenance(site, go, rss):
    products(site)
    site["/feed/"] = rss(*(f"{site.url}/p/{i}" for i in names(12)))
    args = (site.url + "/feed/", "--field", "v=h1")
    go(*args)
    site["/feed/"] = DOWN
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (3, names(12))


def test_whole_site_maintenance_and_recovery(site, go):
    items = names(22)
    products(site)
    site["/s"] = paged(items)
    args = (site.url + "/s", "--follow", "a.name", "--match", "/p/*", "--field", "v=h1")
    go(*args)
    site["/s"] = site.otherwise = DOWN
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (3, items)
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (3, items)
    products(site)
    site["/s"] = paged(items)
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (0, items)


def test_logout_and_recovery(site, go):
    items = names(22)
    products(site)
    site["/s"] = paged(items)
    args = (site.url + "/s", "--follow", "a.name", "--field", "v=h1")
    first = go(*args)
    site["/login"] = html("Log in", "<form><input type=password></form>")
    site["/s"] = site.otherwise = lambda v: redirect("/login?next=" + v.target)
    assert go(*args, *NIGHT).code == 3
    products(site)
    site["/s"] = paged(items)
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (0, first.v)


def test_forum_threads(site, go):
    posts = {t: names(12, t) for t in "ab"}
    site["/f"] = html(
        "Forum",
        "".join(
            f"<div class=topic><a href='/t/{t}'>{t}</a> "
            + "".join(f"<a href='/t/{t}?page={n}'>{n}</a> " for n in (2, 3))
            + "</div>"
            for t in posts
        ),
    )
    for t in posts:
        site[f"/t/{t}"] = paged(posts[t], t, past="clamp")
    args = (site.url + "/f", "--follow", ".topic a", "--match", "/t/*", *EACH[2:])
    assert go(*args).v == every(posts)
    posts["a"] += names(9, "az")
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (0, every(posts))


def test_overshoot_404_then_shrunk(site, go):
    """A pager that offers Next whenever the page is full, with exactly full pages."""
    items = names(15)

    def serve(visit):
        n = int(visit.query.get("page", 1))
        some = items[(n - 1) * 5 : n * 5]
        return html("Shop", ul(some) + f"<a rel=next href='?page={n + 1}'>Next</a>" * (len(some) == 5))

    site["/s"] = serve
    for change in (0, -1, 3, -2, -5, 5):
        items[:] = names(len(items) + change)
        ran = go(site.url + "/s", *EACH, *NIGHT)
        assert (ran.code, ran.v) == (0, items)


@pytest.mark.parametrize("how", ["", 'paginate = { by = "page", param = "page" }'])
def test_drf_nights(site, go, how):
    items = []

    def serve(visit):
        n = int(visit.query.get("page", 1))
        if n > 1 and (n - 1) * 10 >= len(items):
            return json({"detail": "Invalid page."}, status=404)
        more = f"{site.url}/v1?page={n + 1}" if n * 10 < len(items) else None
        return json(
            {"count": len(items), "next": more, "results": [{"id": i} for i in items[(n - 1) * 10 : n * 10]]}
        )

    site["/v1"] = serve
    for n in (25, 31, 30, 19, 42):
        items[:] = names(n)
        ran = go(*NIGHT, source=api(site, how, "$.results[*]"))
        assert (ran.code, ran.v) == (0, items)


def test_api_cursor_night_with_a_failure(site, go):
    items, bad = names(30), []

    def serve(visit):
        rest = [i for i in items if i < visit.query.get("before", "z")][::-1]
        if bad and len(rest) < 15:
            return Reply("x", 500)
        return json(
            {
                "data": [{"id": i} for i in rest[:10]],
                "next": f"/v1?before={rest[9]}" if len(rest) > 10 else None,
            }
        )

    site["/v1"] = serve
    go(source=api(site))
    items.append("q1")
    bad.append(1)
    assert go(*NIGHT, source=api(site)).code == 3
    items.append("q2")
    bad.clear()
    ran = go(*NIGHT, source=api(site))
    assert (ran.code, ran.v) == (0, items)


def test_renamed_category(site, go):
    cats = shop(site)
    go(site.url, *CATS)
    site["/"] = html("Home", "".join(f"<a class=cat href='/c/{c}'>{c}</a>" for c in "xbc"))
    site["/c/x"] = paged(cats["a"], "Category x")
    site["/c/a"] = lambda v: redirect(v.target.replace("/c/a", "/c/x"), 301)
    for _ in range(2):
        ran = go(site.url, *CATS, *NIGHT)
        assert (ran.code, ran.v) == (0, every(cats))


@pytest.mark.parametrize("how", ["404", "home"])
def test_removed_category(site, go, how):
    cats = shop(site)
    go(site.url, *CATS)
    site["/"] = html("Home", "".join(f"<a class=cat href='/c/{c}'>{c}</a>" for c in "bc"))
    site["/c/a"] = Reply("no", 404) if how == "404" else redirect("/", 301)
    ran = go(site.url, *CATS, *NIGHT)
    assert (ran.code, ran.v) == (0, cats["b"] + cats["c"])


def test_edit_start_page_size(site, go):
    items = names(22)
    site["/s"] = paged(items)
    site["/all"] = paged(items, size=10)
    keys = 'depth = 0\nextract.each = "li.item"\nextract.fields.v = ".name"\n'
    go(source=f'start = "{site.url}/s"\n{keys}')
    ran = go(source=f'start = "{site.url}/all"\n{keys}')
    assert (ran.code, ran.v) == (0, items)


def test_maintenance_redirect_and_recovery(site, go):
    products(site)
    site["/s"] = paged(names(22))
    args = (site.url + "/s", "--follow", "a.name", "--match", "/p/*", "--field", "v=h1")
    first = go(*args)
    site["/maintenance.html"] = DOWN
    site["/s"] = site.otherwise = redirect("/maintenance.html")
    go(*args, *NIGHT)
    products(site)
    site["/s"] = paged(names(22))
    go(*args, *NIGHT)
    ran = go(*args, *NIGHT)
    assert (ran.code, ran.v) == (0, first.v)


def test_edit_start_filter(site, go):
    site["/c/a"], site["/c/b"] = paged(names(12, "a")), paged(names(12, "b"))
    keys = 'depth = 0\nextract.each = "li.item"\nextract.fields.v = ".name"\n'
    go(source=f'start = "{site.url}/c/a"\n{keys}')
    go(source=f'start = "{site.url}/c/b"\n{keys}')
    ran = go(*NIGHT, source=f'start = "{site.url}/c/b"\n{keys}')
    assert (ran.code, ran.v) == (0, names(12, "b"))


def test_start_page_in_maintenance_with_each(site, go):
    items = names(22)
    site["/s"] = paged(items)
    go(site.url + "/s", *EACH, "-o", "out.csv")
    site["/s"] = lambda v: paged(items)(v) if v.query else DOWN
    ran = go(site.url + "/s", *EACH, *NIGHT, "-o", "out.csv")
    assert ran.code == 3
    assert ran.v == items


def test_one_of_three_starts_is_a_maintenance_page(site, go):
    cats = shop(site)
    site["/c/a"] = DOWN
    assert go(*(f"{site.url}/c/{c}" for c in cats), *EACH).code == 3


def test_one_start_has_no_items_with_follow(site, go):
    products(site)
    a = names(3, "a")
    site["/c/a"], site["/c/b"] = paged(a), paged(names(12))
    args = (site.url + "/c/a", site.url + "/c/b", "--follow", "a.name", "--match", "/p/*", "--field", "v=h1")
    go(*args)
    a.clear()
    go(*args, *NIGHT)
    assert go(*args, *NIGHT).code == 0
