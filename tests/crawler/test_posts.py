"""POST bodies: JSON, forms and GraphQL."""

import io
from datetime import UTC, datetime
from json import dumps, loads
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from warcio import ArchiveIterator

import mannerly
from support.servers import GraphQL
from support.sites import Reply, json, page, redirect

SECRET = 'made-up "key"+/&'
EACH = 'extract.each = "$.items[*]"'
BY_CURSOR = 'by = "cursor", path = "$.data.teas.pageInfo.endCursor", param = "variables.after"'


@pytest.fixture(scope="module")
def graphql():
    with GraphQL() as server:
        yield server


def teas(server, wanted="id", paginate=BY_CURSOR):
    query = f"""query($after: String, $skip: Int) {{ teas(after: $after, skip: $skip) {{
        nodes {{ {wanted} }} totalCount pageInfo {{ endCursor hasNextPage }} }} }}"""
    return f"""kind = "api"
        start = "{server.url}/"
        json.query = '''{query}'''
        paginate = {{ {paginate}, has_more = "$.data.teas.pageInfo.hasNextPage" }}
        extract.each = "$.data.teas.nodes[*]"
    """


def api(site, *keys):
    return "\n".join(['kind = "api"', f'start = "{site.url}/search"', EACH, *keys])


def numbered(number, **more):
    return json({"items": [{"id": int(number)}] if int(number) <= 3 else [], **more})


@pytest.mark.parametrize("paginate", [BY_CURSOR, 'by = "offset", param = "variables.skip"'])
def test_a_real_graphql_server_gives_every_item(graphql, crawl, cli, either_store, paginate):
    assert crawl(source=teas(graphql, paginate=paginate)).column("id") == list(range(25))
    crawl(source=teas(graphql, paginate=paginate))
    assert [line["method"] for line in cli("audit").lines] == ["GET", "POST", "POST", "POST"]
    assert "done" in cli("why", graphql.url + "/").out


def test_errors_beside_items_are_reported_and_the_items_kept(graphql, crawl):
    done = crawl(source=teas(graphql, "id price"), code=3)
    assert len(done.rows) == 25
    assert "the price list is away" in done.err
    assert len(crawl(source=teas(graphql)).rows) == 25  # the mended query replaces the first


def test_a_query_that_the_server_refuses_fails(graphql, crawl):
    assert "400" in crawl(source=teas(graphql, "colour"), code=3).err


def test_errors_are_no_empty_page(site, crawl, quick_retries):
    site["/"] = json({"data": {"teas": None}, "errors": [{"message": "too costly"}]})
    assert "too costly" in crawl(source=teas(site), code=3).err


@pytest.mark.parametrize(
    ("body", "param", "number"),
    [
        ("json = { paging.page = 1 }", "paging.page", lambda visit: loads(visit.body)["paging"]["page"] + 0),
        ('json = { page = "1" }', "page", lambda visit: loads(visit.body)["page"].strip()),
        ('form = { q = "é", page = 1 }', "page", lambda visit: dict(parse_qsl(visit.body.decode()))["page"]),
        ("json = {}", "?page", lambda visit: visit.query.get("page", 1)),
    ],
)
def test_a_page_number_goes_where_param_says_and_keeps_its_type(site, crawl, body, param, number):
    site["/search"] = lambda visit: numbered(number(visit))
    done = crawl(source=api(site, body, f'paginate = {{ by = "page", param = "{param}" }}'))
    assert done.column("id") == [1, 2, 3]
    assert {visit.method for visit in site.pages} == {"POST"}


def test_a_cursor_in_a_body_may_be_a_list(site, crawl):
    site["/search"] = lambda visit: numbered(
        at := loads(visit.body).get("after", [0])[0] + 1, sort=[at, "a"] * (at < 3)
    )
    paginate = 'paginate = { by = "cursor", path = "$.sort", param = "after" }'
    assert crawl(source=api(site, "json = {}", paginate)).column("id") == [1, 2, 3]


def test_a_next_link_gets_the_body_only_at_the_same_endpoint(site, crawl):
    site["/search"] = lambda visit: (
        numbered(2, next="/results/3") if visit.query else numbered(1, next="?p=2")
    )
    site["/results/3"] = numbered(3)
    crawl(source=api(site, "json = { q = 1 }", 'paginate = { by = "next", path = "$.next" }'))
    assert [visit.body for visit in site.pages] == [b'{"q":1}', b'{"q":1}', b""]


@pytest.mark.parametrize(("status", "method"), [(302, "GET"), (303, "GET"), (307, "POST"), (308, "POST")])
def test_a_redirect_keeps_the_body_as_a_browser_would(site, crawl, status, method):
    site["/search"], site["/found"] = redirect("/found", status), page("Found")
    for depth in (1, 2):  # the second reads the stored redirect again
        assert crawl(site.url + "/search", "--form", "q=tea", "--depth", depth).targets == ["/found"]
    assert [visit.method for visit in site.pages] == ["POST", method]


def test_a_revisit_sends_no_condition(site, crawl):
    site["/search"] = json({"items": [{"id": 1}]}, headers={"ETag": '"1"'})
    for _ in range(2):
        crawl("--revisit", "0s", source=api(site, "json = {}"))
    assert [visit.headers["If-None-Match"] for visit in site.pages] == [None, None]


@pytest.mark.parametrize("kind", ["json", "form"])
def test_a_secret_in_a_body_is_sent_and_never_stored(site, crawl, cli, monkeypatch, kind):
    monkeypatch.setenv("KEY", SECRET)
    site["/search"] = lambda visit: Reply(visit.body, type="text/plain")
    crawl("-o", "pages.warc", source=f'start = "{site.url}/search"\n{kind} = {{ api_key = "${{KEY}}" }}')
    sent = site.pages[0].body.decode()
    assert (loads(sent) if kind == "json" else dict(parse_qsl(sent))) == {"api_key": SECRET}
    assert not any(b"made-up" in file.read_bytes() for file in Path().iterdir())
    records = ArchiveIterator(io.BytesIO(Path("pages.warc").read_bytes()), check_digests="raise")
    bodies = {record.rec_type: record.content_stream().read() for record in records}
    assert b"KEY" in bodies["request"]
    assert b"HIDDEN-SECRET" in bodies["response"]


def test_inspect_sends_the_body(graphql, cli):
    Path("job.toml").write_text(f'[[source]]\nrate = "unlimited"\n{teas(graphql)}')
    ran = cli("inspect", "job.toml")
    assert (ran.code, ran.out.count("10 rows")) == (0, 2), ran.out


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('json = { password = "made-up" }', "json.password: a secret here would be stored"),
        ('json = { q = "${UNSET_HERE}" }', "UNSET_HERE"),
        ("json = '{oops'", "is not JSON"),
        ("json = { q = nan }", "cannot be written as JSON"),
        (f"json = '{'[' * 5000}{']' * 5000}'", "JSON"),
        (f"json = {dumps(['tea' * 1000] * 400)}", "larger than 1 MB"),
        ("form = { q.deep = 1 }", "use json"),
        ("form = {}\njson = {}", "keep one"),
        ('json = { q = 1 }\npaginate = { by = "page", param = "q.page" }', "paginate.param"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_body_is_refused_before_anything_is_sent(site, cli, keys, message):
    Path("job.toml").write_text(f"[[source]]\n{api(site, keys)}")
    ran = cli("crawl", "job.toml")
    assert (ran.code, site.pages) == (2, [])
    assert message in " ".join(ran.err.split())


def test_a_revisit_reads_every_page_again_and_tells_the_one_change(site, crawl):
    def answer(visit):
        at = loads(visit.body).get("after", 0) + 1
        return json(
            {"name": "new" if at == 2 and len(site.pages) > 3 else "old", "at": at, "end": at % 3 or None}
        )

    site["/search"] = answer
    job = f"""kind = "api"
        start = "{site.url}/search"
        json = {{}}
        paginate = {{ by = "cursor", path = "$.end", param = "after" }}
        extract.fields = {{ name = "$.name", at = "$.at" }}
    """
    crawl(source=job)
    since = datetime.now(UTC)
    assert crawl("--revisit", "0s", source=job).column("name") == ["new", "old", "old"]
    assert [(row["change"], row["at"]) for row in mannerly.rows(since=since)] == [("changed", 2)]
