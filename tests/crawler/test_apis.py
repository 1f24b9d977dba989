"""JSON APIs as a way in."""

import time

import pytest

from support.sites import Reply, gaps, json, page, redirect

ALL = list(range(7))
CURSOR = 'by = "cursor", path = "$.cursor", param = "c"'
TOKEN = "made-up/token+for=tests"


@pytest.fixture
def api(site, crawl):
    def run(paginate, *args, more="", each="$.items[*]", code=0):
        extract = f'extract = {{ each = "{each}", fields.id = "$.id" }}' if each else ""
        source = f'kind = "api"\nstart = "{site.url}/items"\npaginate = {{ {paginate} }}\n{extract}\n{more}'
        return crawl(*args, source=source, code=code)

    return run


def answer(start, size=3, headers=None, **keys):
    items = [{"id": number} for number in ALL[start : start + size]]
    return json({"items": items, **keys}, headers=headers or {})


def by_link(visit):
    start = int(visit.query.get("from", 0))
    return answer(start, headers={"Link": f'<?from={start + 3}>; rel="next"' if start < 6 else None})


def by_next(visit):
    start = int(visit.query.get("from", 0))
    return answer(start, next=f"/items?from={start + 3}" if start < 6 else "")


def by_cursor(visit):
    start = len(visit.query.get("c", ""))
    return answer(start, cursor="+/=" * (start // 3 + 1) if start < 6 else None)


def by_offset(visit):
    return answer(int(visit.query.get("offset", 0)), total="7")


def by_page(visit):
    return answer(3 * int(visit.query.get("page", 1)) - 3, now=time.time())


@pytest.mark.parametrize(
    ("paginate", "server", "requests"),
    [
        ('by = "link"', by_link, 3),
        ('by = "next", path = "$.next"', by_next, 3),
        (CURSOR, by_cursor, 3),
        ('by = "offset", param = "offset", total = "$.total"', by_offset, 3),
        ('by = "offset", param = "offset"', by_offset, 4),
        ('by = "page", param = "page"', by_page, 5),  # page 1 too, in case they count from 0
    ],
    ids=["link", "next", "cursor", "offset-total", "offset", "page"],
)
def test_each_kind_gives_every_item_once(site, api, paginate, server, requests):
    site["/items"] = server
    assert api(paginate).column("id") == ALL
    assert len(site.pages) == requests


@pytest.mark.parametrize(
    ("paginate", "server"),
    [
        ('by = "offset", param = "offset"', by_offset),
        ('by = "offset", param = "offset", total = "$.total"', by_offset),
        ('by = "page", param = "page"', by_page),
        (CURSOR, by_cursor),
    ],
)
def test_a_filter_in_each_chooses_rows_and_does_not_end_the_listing(site, api, paginate, server):
    site["/items"] = server
    assert api(paginate, each="$.items[?@.id == 1 || @.id == 6]").column("id") == [1, 6]


def test_an_offset_counts_the_items_and_not_the_parts_that_each_takes(site, api):
    def products(visit):
        numbers = ALL[int(visit.query.get("offset", 0)) :][:3]
        return json({"items": [{"variants": [{"id": 2 * n}, {"id": 2 * n + 1}]} for n in numbers]})

    site["/items"] = products
    assert api('by = "offset", param = "offset"', each="$.items[*].variants[*]").column("id") == [*range(14)]


def test_an_offset_counts_the_items_in_a_list_of_one_wrapper(site, api):
    def wrapped(visit):
        numbers = ALL[int(visit.query.get("offset", 0)) :][:3]
        return json({"groups": [{"items": [{"id": n} for n in numbers]}]})

    site["/items"] = wrapped
    assert api('by = "offset", param = "offset"', each="$.groups[*].items[*]").column("id") == ALL


@pytest.mark.parametrize(("by", "server"), [("offset", by_offset), ("page", by_page)])
def test_counted_pages_find_their_end_without_each(site, api, by, server):
    site["/items"] = server
    assert len(api(f'by = "{by}", param = "{by}"', each=None).rows) == 4


@pytest.mark.parametrize(
    ("cursor", "ending"), [("6", "the same items"), (0, "a loop")], ids=["stuck", "zero"]
)
def test_a_cursor_that_leads_back_doubles_nothing(site, api, cursor, ending):
    site["/items"], site["/items?c=3"] = answer(0, cursor="3"), answer(3, cursor="6")
    site["/items?c=6"] = answer(6, cursor=cursor)
    done = api(CURSOR)
    assert done.column("id") == ALL
    assert f"ended: {ending}" in done.err


@pytest.mark.parametrize(
    ("status", "total", "code"), [(404, None, 0), (400, 3, 0), (422, 3, 0), (400, None, 3), (404, 4, 3)]
)
def test_an_error_past_the_last_numbered_page(site, api, status, total, code):
    site["/items"] = [answer(0, total=total), Reply(status=status)]
    assert api('by = "page", param = "page", total = "$.total"', code=code).column("id") == [0, 1, 2]


def test_has_more_outweighs_a_cursor_and_an_empty_page(site, api):
    site["/items"] = [
        answer(0, cursor="a", more=True),
        answer(0, size=0, cursor="b", more=True),
        answer(3, size=4, cursor="c", more=False),
    ]
    assert api(f'{CURSOR}, has_more = "$.more"').column("id") == ALL
    assert len(site.pages) == 3


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (answer(3, more=True), "more items are promised"),
        (answer(3, total=7), "1 item short"),
        (json({"ok": False, "error": "cursor_expired"}), "cursor_expired"),
        (page("Down for maintenance"), "not JSON"),
    ],
    ids=["no-cursor", "total", "error-in-200", "html"],
)
def test_a_listing_that_stops_early_is_incomplete(site, api, last, message):
    site["/items"] = [answer(0, cursor="a"), last]
    assert message in api(f'{CURSOR}, has_more = "$.more", total = "$.total"', code=3).err


def test_a_next_page_on_another_host_is_no_plain_end(site, new_site, api):
    other = new_site()
    site["/items"], other["/items"] = answer(0, next=other.url + "/items"), answer(3, size=4)
    assert f'hosts = ["{other.host}"]' in api('by = "next", path = "$.next"', code=3).err
    assert api('by = "next", path = "$.next"', "--hosts", other.host).column("id") == ALL


def test_a_mistyped_each_is_reported_and_mended_without_asking_again(site, either_store, api):
    site["/items"] = by_cursor
    assert "`each` matches none" in api(CURSOR, each="$.itmes[*]", code=3).err
    assert api(CURSOR).column("id") == ALL
    assert len(site.pages) == 3


@pytest.mark.parametrize("nothing", [answer(0, size=0), json({}), Reply(status=204)])
def test_no_items_at_all_is_a_complete_answer(site, api, nothing):
    site["/items"] = nothing
    assert api(CURSOR).rows == []


def test_the_users_page_limit_is_no_shortfall(site, api):
    site["/items"] = by_offset
    done = api('by = "offset", param = "offset", total = "$.total", max_pages = 2')
    assert (done.column("id"), "ended: the page limit" in done.err) == (ALL[:6], True)


def test_values_keep_their_types_and_items_their_keys(site, crawl):
    item = {"id": 2**60, "price": 1.5, "sold": False, "tags": ["a"], "owner": {"name": None}}
    site["/items"] = json([item])
    [row] = crawl(source=f'kind = "api"\nstart = "{site.url}/items"\nextract.each = "$[*]"').rows
    assert {name: row[name] for name in item} == item


def test_secrets_go_to_their_origin_and_are_never_kept(site, new_site, api, cli, monkeypatch, tmp_path):
    other = new_site()
    monkeypatch.setenv("TOKEN", TOKEN)
    site["/items"] = [
        lambda visit: answer(0, next=visit.target + "&from=3", echo=visit.headers["Authorization"]),
        redirect(other.url + "/rest"),
    ]
    other["/rest"] = answer(3, size=4)
    secrets = 'headers.Authorization = "Bearer ${TOKEN}"\nparams = { key = "${TOKEN}", limit = 3 }'
    done = api('by = "next", path = "$.next"', "--hosts", other.host, more=secrets)
    assert done.column("id") == ALL
    sent = [
        (visit.headers["Authorization"], visit.query["key"], visit.query["limit"]) for visit in site.pages
    ]
    assert sent == [(f"Bearer {TOKEN}", TOKEN, "3")] * 2
    assert all("made-up" not in f"{visit.target} {visit.headers}" for visit in other.log)
    assert cli("export", "-o", "all.warc").code == 0
    assert "made-up" not in done.err + cli("audit").out
    assert all(b"made-up" not in file.read_bytes() for file in tmp_path.iterdir())


def test_only_a_permission_stands_in_for_robots_and_each_audit_line_quotes_it(site, api, cli):
    site.robots("Disallow: /")
    site["/items"] = by_link
    api('by = "link"', code=3)
    assert site.pages == []
    assert api('by = "link"', more='permission = "API terms, section 2"').column("id") == ALL
    quoted = [line["permission"] for line in cli("audit").lines if "/items" in line["url"]]
    assert quoted == ["API terms, section 2"] * 3


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (200, {"RateLimit": '"default";r=0;t=1'}),
        (200, {"RateLimit-Remaining": "0", "RateLimit-Reset": "1"}),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}),
    ],
    ids=["ietf", "early-ietf", "github-403"],
)
def test_a_spent_limit_is_waited_out(site, api, status, headers):
    first = answer(0, cursor="+/=")
    first.status, first.headers = status, headers
    site["/items"] = [first, by_cursor]
    assert api(CURSOR).column("id") == ALL
    assert gaps(site.pages)[0] >= 1


def test_another_query_replaces_the_rows_of_the_old_one(site, either_store, api):
    site["/items"] = by_link
    api('by = "link"', more="params.state = 'open'")
    assert api('by = "link"', more="params.state = 'all'").column("id") == ALL
    back = api('by = "link"', more="params.state = 'open'")
    assert (back.column("id"), len(site.pages)) == (ALL, 6)
    assert all("state=open" in target for target in back.targets)


def test_a_revisit_starts_at_the_head_and_never_sends_an_old_cursor(site, either_store, api):
    site["/items"] = [answer(0, cursor="old"), answer(3), answer(1, cursor="new"), answer(4)]
    api(CURSOR)
    assert api(CURSOR, "--revisit", "0s").column("id") == ALL[1:]
    assert site.targets == ["/items", "/items?c=old", "/items", "/items?c=new"]


def test_a_revisit_finds_pages_past_the_old_end_and_drops_those_that_went(site, either_store, api):
    size = 3
    site["/items"] = lambda visit: (
        by_page(visit) if 3 * int(visit.query.get("page", 1)) <= size else Reply(status=404)
    )
    for size in (3, 6, 3, 9):
        assert api('by = "page", param = "page"', "--revisit", "0s").column("id") == ALL[:size]
