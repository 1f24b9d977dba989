"""`mannerly.Client`, and through it the session that every face shares."""

import asyncio
import gzip
from pathlib import Path

import pytest

import mannerly
from support.sites import DROP, HANG, Reply, Site, gaps, json, page, redirect, text, throttle

SECRET = "s3cret-value-123"


def ask(url, method="GET", *, keys=None, **options):
    async def once():
        async with mannerly.Client(**{"rate": "unlimited", **(keys or {})}) as client:
            return await client.request(method, url, **options)

    return asyncio.run(once())


def test_a_page_comes_after_robots_txt_decoded_and_audited(site, either_store, cli):
    body = gzip.compress("<h1>Thé</h1>".encode("latin-1"))
    site["/"] = Reply(body, type="text/html; charset=latin-1", headers={"Content-Encoding": "gzip"})
    response = ask(site.url, params={"q": "a b", "n": [1, 2], "no": None}, keys={"contact": "me@example.org"})

    assert (response.status, response.first("h1"), response.ok) == (200, "Thé", True)
    assert "Content-Encoding" not in response.headers
    assert [visit.target for visit in site.log] == ["/robots.txt", "/?q=a+b&n=1&n=2"]
    assert "me@example.org" in site.log[1].headers["User-Agent"]
    assert [line["url"] for line in cli("audit").lines] == [f"{site.url}/robots.txt", response.url]
    assert cli("audit", "--check", "--json").json == {"requests": 2, "violations": []}


@pytest.mark.parametrize(
    "reply", [*(Reply(status=status) for status in (202, 400, 409, 422, 430)), text("Rate limit", status=403)]
)
def test_what_a_crawl_would_not_accept_is_returned_and_pauses_nothing(site, cli, quick_retries, reply):
    site["/"] = reply

    async def many():
        async with mannerly.Client(rate="unlimited") as client:
            return [(await client.get(site.url)).status for _ in range(11)]

    assert asyncio.run(many()) == [reply.status] * len(site.pages)
    assert cli("audit", "--check", "--json").json["violations"] == []


def test_many_requests_at_once_keep_the_pace(site):
    site.otherwise = lambda visit: text(visit.target)

    async def all_at_once():
        async with mannerly.Client(rate="20/s", per_host=4) as client:
            return await asyncio.gather(*(client.get(f"{site.url}/{n}") for n in range(12)))

    assert [response.text for response in asyncio.run(all_at_once())] == [f"/{n}" for n in range(12)]
    assert sum(gaps(site.log)) > 0.5


@pytest.mark.parametrize(
    ("options", "content_type", "body"),
    [
        ({"json": {"a": 1}}, "application/json", b'{"a": 1}'),
        ({"data": {"a": "é"}}, "application/x-www-form-urlencoded", b"a=%C3%A9"),
        ({"json": [], "headers": {"content-type": "application/x"}}, "application/x", b"[]"),
    ],
)
def test_bodies(site, options, content_type, body):
    site["/"] = json({"id": 7}, status=201)
    assert ask(site.url, "post", **options).json() == {"id": 7}
    [visit] = site.pages
    assert (visit.method, visit.headers.get_all("Content-Type"), visit.body) == ("POST", [content_type], body)


@pytest.mark.parametrize(
    ("method", "status", "then"),
    [("POST", 302, "GET"), ("POST", 307, "POST"), ("PUT", 301, "PUT"), ("PUT", 303, "GET")],
)
def test_a_redirect_changes_the_method_as_in_a_browser(site, method, status, then):
    site["/old"], site["/new"] = redirect("/new", status), text("here")
    assert ask(f"{site.url}/old", method, data="x").url == f"{site.url}/new"
    assert (site.pages[1].method, site.pages[1].body) == (then, b"" if then == "GET" else b"x")


def test_redirects_keep_cookies_can_be_left_and_have_an_end(site):
    site["/in"], site["/me"] = redirect("/me", headers={"Set-Cookie": "id=1"}), text("hello")
    site["/loop"] = redirect("/loop")
    ask(f"{site.url}/in")
    assert site.pages[1].headers["Cookie"] == "id=1"
    assert ask(f"{site.url}/in", follow_redirects=False).status == 302
    with pytest.raises(mannerly.Unreachable, match="more than 20 redirects"):
        ask(f"{site.url}/loop")
    site["/long"] = redirect("/" + "x" * 8000)
    with pytest.raises(mannerly.Unreachable, match="cannot be asked for"):
        ask(f"{site.url}/long")


def test_credentials_stay_at_their_origin_and_out_of_the_store(site, running, monkeypatch):
    other = running(Site())
    site["/"], other["/there"] = redirect(f"{other.url}/there"), text("there")
    monkeypatch.setenv("TOKEN", SECRET)
    site.robots("Disallow: /")
    keys = {"origin": site.url, "headers": {"X-Token": "${TOKEN}"}, "permission": "API terms"}
    headers = {"Authorization": SECRET, "X-Odd": SECRET, "Cookie": f"a={SECRET}", "Accept-Language": "de"}
    ask(site.url, keys=keys, headers=headers, params={"api_key": SECRET, "X-Amz-Signature": SECRET})

    [first] = site.log
    assert str(first.headers).count(SECRET) == 4
    assert first.query == {"api_key": SECRET, "X-Amz-Signature": SECRET}
    assert [visit.path for visit in other.log] == ["/robots.txt", "/there"]
    assert not any(SECRET in str(visit.headers) for visit in other.log)
    assert other.log[1].headers["Accept-Language"] == "de"
    assert not any(SECRET.encode() in path.read_bytes() for path in Path().iterdir())


def test_a_site_cannot_send_us_to_a_private_host_that_was_not_named(site, new_site):
    inner = new_site()
    site["/"], inner["/"] = redirect(inner.url), text("inner")
    with pytest.raises(mannerly.Denied, match="private"):
        ask(site.url)
    assert not inner.log
    assert ask(site.url, keys={"hosts": inner.host}).text == "inner"


@pytest.mark.parametrize(
    ("method", "trouble"),
    [("GET", [DROP, Reply(status=503)]), ("POST", [throttle(0)]), ("POST", [throttle(0, status=503)])],
)
def test_trouble_is_retried(site, quick_retries, method, trouble):
    site["/"] = [*trouble, text("at last")]
    assert ask(site.url, method).text == "at last"


@pytest.mark.parametrize("trouble", [Reply(status=500), throttle(0, status=500), DROP])
def test_a_post_that_may_have_acted_is_not_sent_again(site, cli, trouble):
    site["/"] = [trouble, text("twice")]
    if trouble is DROP:
        with pytest.raises(mannerly.Unreachable):
            ask(site.url, "POST")
    else:
        assert ask(site.url, "POST").status == 500
    assert len(site.log) == len(cli("audit").lines) == 2


def test_an_error_status_is_returned(site):
    response = ask(f"{site.url}/missing")
    assert (response.status, response.text, response.ok) == (404, "Not found", False)
    with pytest.raises(mannerly.NotFetched, match="HTTP 404"):
        response.raise_for_status()


def test_denied(site, cli):
    site.robots("Disallow: /cart")
    site["/"], site["/to-cart"] = page("Home"), redirect("/cart")
    with pytest.raises(mannerly.Denied, match="Disallow: /cart") as caught:
        ask(f"{site.url}/to-cart")
    assert caught.value.url == f"{site.url}/cart"
    assert cli("takedown", f"{site.url}/", "--reason", "asked").code == 0
    with pytest.raises(mannerly.Denied, match="takedown"):
        ask(site.url)
    assert site.targets == ["/to-cart"]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_paused_until_a_person_lifts_it(site, cli, method):
    site["/"] = [Reply(status=403, headers={"cf-mitigated": "challenge"}), text("welcome")]
    for _ in range(2):
        with pytest.raises(mannerly.Paused, match=f"mannerly unpause {site.host}"):
            ask(site.url, method)
    assert len(site.pages) == 1
    assert cli("unpause", site.host).code == 0
    assert ask(site.url).text == "welcome"


@pytest.mark.parametrize(("first", "keys"), [(text("one"), {"quota": "1/h"}), (throttle(3600), {})])
def test_deferred_says_when_and_holds_for_the_next_client(site, first, keys):
    site["/"] = first
    with pytest.raises(mannerly.Deferred) as caught:  # noqa: PT012
        ask(site.url, keys=keys)
        ask(site.url, keys=keys)
    assert (3500 < caught.value.retry_after <= 3700, len(site.pages)) == (True, 1)


def test_unreachable_while_robots_txt_is_and_no_longer(site, quick_retries):
    site["/robots.txt"], site["/"] = [*[Reply(status=500)] * 5, text("")], text("back")

    async def twice():
        async with mannerly.Client(rate="unlimited") as client:
            with pytest.raises(mannerly.Unreachable, match=r"robots\.txt"):
                await client.get(site.url)
            return await client.get(site.url)

    assert asyncio.run(twice()).text == "back"


def test_a_body_over_the_limit_is_an_error(site):
    site["/"] = text("x" * 2000)
    with pytest.raises(mannerly.Unreachable, match="over 1,000 bytes"):
        ask(site.url, keys={"max_size": "1KB"})


def test_a_cancelled_request_is_never_sent_and_closing_fails_those_that_wait(site, cli):
    site["/slow"], site["/next"] = text("slow", delay=1), text("next")

    async def run():
        async with mannerly.Client(rate="unlimited") as client:
            slow = asyncio.ensure_future(client.get(f"{site.url}/slow"))
            while not site.pages:
                await asyncio.sleep(0.01)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.get(f"{site.url}/cancelled"), 0.01)
            left = asyncio.ensure_future(client.get(f"{site.url}/left"))
            await asyncio.sleep(0)
        assert (await slow).text == "slow"
        for late in (left, client.get(f"{site.url}/next")):
            with pytest.raises(mannerly.UsageError, match="closed"):
                await late

    asyncio.run(run())
    assert site.targets == ["/slow"]
    assert len(cli("audit").lines) == 2


def test_cancelling_the_block_does_not_wait_for_a_silent_site(site):
    site["/"] = HANG

    async def use():
        async with mannerly.Client(rate="unlimited", timeout="10m") as client:
            await client.get(site.url)

    async def run():
        using = asyncio.ensure_future(use())
        while not site.pages:
            await asyncio.sleep(0.01)
        using.cancel()
        await asyncio.wait([using])
        return using.cancelled()

    assert asyncio.run(run())


def test_a_bad_request_harms_no_other(site):
    site["/"] = text("fine")
    mistakes = [
        ("GET", "ftp://localhost/", {}),
        ("GET", f"http://me:pw@{site.host}/", {}),
        ("G E T", site.url, {}),
        ("GET", site.url, {"headers": {"X": "a\r\nY: b"}}),
        ("GET", site.url, {"headers": {"Host": "other.localhost"}}),
        ("GET", site.url, {"headers": {"Upgrade": "websocket"}}),
        ("POST", site.url, {"data": "a", "json": {}}),
        ("POST", site.url, {"data": 5}),
    ]

    async def run():
        async with mannerly.Client(rate="unlimited") as client:
            for method, url, options in mistakes:
                with pytest.raises(mannerly.UsageError):
                    await client.request(method, url, **options)
            return await client.get(site.url)

    assert (asyncio.run(run()).text, site.targets) == ("fine", ["/"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"rat": "5/s"}, 'Did you mean "rate"'),
        ({"rate": "fast"}, "rate"),
        ({"workers": 2}, "no option 'workers'"),
        ({"headers": {"Accept": "a/b"}}, "tied to one origin"),
        ({"agent": "Mozilla"}, "passes for a browser"),
    ],
)
def test_a_mistake_in_its_options_is_raised_at_once(keys, words):
    with pytest.raises(mannerly.UsageError, match=words):
        mannerly.Client(**keys)
    assert not list(Path().iterdir())
