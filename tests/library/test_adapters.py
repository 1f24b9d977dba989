"""The adapters for requests and httpx. What both must do is asked of each."""

import asyncio
import gzip
import io
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from textwrap import dedent

import httpx
import pytest
import requests
import trustme

import mannerly
from mannerly.adapters import HttpxTransport, RequestsAdapter
from mannerly.practice import Shop
from support.commands import wait_for
from support.proxies import HttpProxy
from support.sites import HANG, Reply, Site, cut, json, redirect, server_tls, text

SECRET = "s3cret-value-123"


@contextmanager
def with_requests(**keys):
    adapter = RequestsAdapter(**{"rate": "unlimited", **keys})
    with requests.Session() as http:
        http.mount("http://", adapter)
        http.mount("https://", adapter)
        yield http


def with_httpx(**keys):
    return httpx.Client(transport=HttpxTransport(**{"rate": "unlimited", **keys}), follow_redirects=True)


@pytest.fixture(params=[with_requests, with_httpx])
def http(request):
    with request.param() as session:
        yield session


def test_a_response_is_the_librarys_own(http, new_site):
    site = new_site(tls=True)
    headers = {"Content-Encoding": "gzip", "X-Many": ["a", "b"]}
    site["/"] = Reply(gzip.compress('{"a": "é"}'.encode()), type="application/json", headers=headers)
    response = http.get(site.url, params={"q": "é"})
    assert (response.status_code, response.json(), response.headers["x-many"]) == (200, {"a": "é"}, "a, b")
    assert [visit.target for visit in site.log] == ["/robots.txt", "/?q=%C3%A9"]
    assert http.head(site.url).content == b""
    with pytest.raises((requests.HTTPError, httpx.HTTPStatusError), match=r"404.*Not Found"):
        http.get(f"{site.url}/missing").raise_for_status()


def test_the_sessions_cookies_and_login_work(http, site):
    cookies = {"Set-Cookie": ["id=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT", "theme=dark"]}
    site["/login"], site["/me"] = redirect("/me", 303, cookies), text("hello")
    response = http.post(f"{site.url}/login", data={"user": "a"}, auth=("a", "b"))
    assert (response.text, len(response.history)) == ("hello", 1)
    assert dict(http.cookies) == {"id": "1", "theme": "dark"}
    http.cookies.clear()
    http.get(f"{site.url}/me")

    login, me, later = site.pages
    assert (login.body, me.method, me.headers["Authorization"]) == (b"user=a", "GET", "Basic YTpi")
    assert (me.headers["Cookie"], later.headers["Cookie"]) == ("id=1; theme=dark", None)


def test_each_hop_passes_the_gate_and_a_refusal_is_the_librarys_error_too(http, site):
    site.robots("Disallow: /cart")
    site["/"] = redirect("/cart")
    with pytest.raises(mannerly.Denied, match="Disallow: /cart") as caught:
        http.get(site.url)
    assert isinstance(caught.value, requests.RequestException | httpx.RequestError)
    assert pickle.loads(pickle.dumps(caught.value)).url == caught.value.url == f"{site.url}/cart"
    assert site.targets == ["/"]


def test_credentials_reach_no_other_origin_and_no_store(http, site, running):
    other = running(Site())
    site["/"], site["/on"] = redirect("/on"), redirect(f"{other.url}/a")
    other["/a"], other["/b"] = redirect("/b"), text("there")
    http.headers.update({"X-Api-Key": SECRET, "X-Odd": SECRET, "Proxy-Authorization": SECRET})
    assert http.get(f"http://me:{SECRET}@{site.host}:{site.port}/?token={SECRET}").text == "there"

    assert [str(visit.headers).count(SECRET) for visit in site.log] == [0, 2, 2]
    assert site.pages[0].headers["Authorization"].startswith("Basic ")
    assert not any(SECRET in str(visit.headers) or visit.headers["Authorization"] for visit in other.log)
    assert not any(SECRET.encode() in path.read_bytes() for path in Path().iterdir())
    http.get(f"{other.url}/b")
    assert other.pages[-1].headers["X-Api-Key"] == SECRET, "asked for by the user, so it is sent"


def test_a_redirect_to_an_unnamed_private_host_is_denied(http, site, new_site):
    inner = new_site()
    site["/"], inner["/"] = redirect(inner.url), text("inner")
    with pytest.raises(mannerly.Denied, match="private"):
        http.get(site.url)
    assert not inner.log
    assert http.get(inner.url).text == "inner"


def test_the_user_agent_stays_honest(http, site, recwarn):
    http.get(site.url)
    assert not [one for one in recwarn if one.category is UserWarning]
    with pytest.warns(UserWarning, match="Your User-Agent is not sent"):
        http.get(site.url, headers={"user-agent": "Mozilla/5.0"})
    assert {tuple(visit.headers.get_all("User-Agent")) for visit in site.log} == {
        (f"mannerly/{mannerly.__version__}",)
    }


def test_a_header_that_is_not_utf_8_is_refused_and_the_session_goes_on(http, site):
    with pytest.raises(mannerly.UsageError, match="X-Name"):
        http.get(site.url, headers={"X-Name": b"Th\xe9"})
    assert http.get(site.url, headers={"X-Name": "Thé".encode()}).status_code == 404


def test_a_timeout_counts_from_sending_until_the_answer_begins(http, site, quick_retries):
    site["/silent"], site["/long"] = HANG, Reply([b"a", 1.2, b"b"])
    with pytest.raises(mannerly.Unreachable, match="no answer within") as caught:
        http.post(f"{site.url}/silent", timeout=0.05)
    assert isinstance(caught.value, requests.Timeout | httpx.TimeoutException)
    assert http.get(f"{site.url}/long", timeout=0.5).text == "ab"


def test_uploads_and_streamed_reading(http, site):
    site["/"] = lambda visit: Reply(visit.body)
    assert b"file's bytes" in http.post(site.url, files={"f": io.BytesIO(b"file's bytes")}).content
    if isinstance(http, httpx.Client):
        with http.stream("PUT", site.url, content=iter([b"a\n", b"b"])) as response:
            assert list(response.iter_lines()) == ["a", "b"]
    else:
        assert list(http.put(site.url, data=iter([b"a\n", b"b"]), stream=True).iter_lines()) == [b"a", b"b"]
        assert http.put(site.url, data=io.BytesIO(b"file"), stream=True).raw.read() == b"file"


def test_httpx_async(site):
    site.robots("Disallow: /cart")
    site.otherwise = lambda visit: json(visit.target)

    async def run():
        async with httpx.AsyncClient(transport=HttpxTransport(rate="unlimited"), base_url=site.url) as http:
            paths = ["/1", "/2", "/cart"]
            return await asyncio.gather(*map(http.get, paths), return_exceptions=True)

    one, two, cart = asyncio.run(run())
    assert (one.json(), two.json(), isinstance(cart, mannerly.Denied)) == ("/1", "/2", True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"verify": False}, "always checks certificates"),
        ({"verify": "mine.pem"}, "SSL_CERT_FILE"),
        ({"cert": "me.pem"}, "client certificate"),
        ({"proxies": {"http": "http://127.0.0.1:1"}}, "egress="),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(site, options, words):
    with with_requests() as http, pytest.raises(mannerly.UsageError, match=words):
        http.get(site.url, **options)
    assert not site.log


def test_the_environments_proxy_and_an_exit_are_used(site, running, monkeypatch):
    site["/"], proxy = text("through"), running(HttpProxy())
    with with_requests(egress={"name": "mine", "proxy": proxy.url}) as http:
        assert http.get(site.url).text == "through"
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    far = f"http://www.site.test:{site.port}/"  # only the proxy knows this name for the site
    with with_requests(contact="me@example.org") as http:
        assert http.get(far).text == "through"
        with pytest.raises(mannerly.UsageError, match="NO_PROXY"):
            http.get(far, proxies={"http": None})
    assert len(proxy.log) == len(site.log) == 4


def test_sessions_may_share_an_adapter_and_each_close_it(site):
    site["/"], adapter = text("fine", delay=0.02), RequestsAdapter(rate="unlimited", per_host=4)

    def in_its_own_session(_):
        with requests.Session() as http:
            http.mount("http://", adapter)
            return http.get(site.url).text

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(in_its_own_session, range(12))) == {"fine"}
    assert len(site.log) == 13


def test_sixteen_threads_collect_the_shop_beside_a_crawl_with_no_429(either_store, cli):
    with Shop() as shop, with_requests(rate="5/s") as http, ThreadPoolExecutor(17) as threads:
        crawling = threads.submit(mannerly.crawl, shop.start_url, rate="5/s", max_pages=10)
        pages = threads.map(lambda product: http.get(shop.url + product.path).text, shop.products)
        prices = [re.search(r'class="price">(.*?)<', page)[1] for page in pages]
        assert crawling.result().rows == 10
    assert prices == [product.price_tag for product in shop.products]
    assert {visit.status for visit in shop.log} == {200}
    assert cli("audit", "--check", "--json").json == {"requests": len(shop.log), "violations": []}


def script(spawn, code):
    return spawn("-W", "error", "-c", dedent(code), command=[sys.executable], stdin=PIPE)


def test_a_script_that_closes_nothing_exits_cleanly_with_its_own_library_alone(site, spawn, cli):
    site["/"], site["/silent"] = text("fine"), HANG
    process = script(
        spawn,
        f"""
        import sys, threading
        sys.modules["httpx"] = None
        import requests
        from mannerly.adapters import RequestsAdapter
        http = requests.Session()
        http.mount("http://", RequestsAdapter(rate="unlimited", timeout="10m"))
        print(http.get("{site.url}").text)
        def wait_in_vain():
            try: http.get("{site.url}/silent")
            except Exception: pass
        threading.Thread(target=wait_in_vain, daemon=True).start()
        sys.stdin.read()
        """,
    )
    wait_for(lambda: site.visits("/silent"))
    ran = process.finish(timeout=60)
    assert (ran.code, ran.out, ran.err) == (0, "fine\n", "")
    assert [line["outcome"] for line in cli("audit").lines] == ["gone", "done", "lost"]


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "requests", None)
    monkeypatch.delitem(sys.modules, "mannerly.adapters.for_requests")
    with pytest.raises(mannerly.UsageError, match="RequestsAdapter needs the extra 'requests'"):
        from mannerly.adapters import RequestsAdapter  # noqa: F401


def test_a_store_that_fails_is_named_and_the_session_goes_on_once_it_works(site):
    site["/"] = text("fine")
    Path("mannerly.db").write_text("no database " * 100)
    with with_requests() as http:
        with pytest.raises(mannerly.MannerlyError, match=r"mannerly\.db"):
            http.get(site.url)
        assert not site.log
        Path("mannerly.db").unlink()
        assert http.get(site.url).text == "fine"


def test_a_bad_certificate_and_a_cut_body_are_the_errors_that_the_library_raises(
    http, site, running, quick_retries
):
    site["/"], stranger = cut(b"half"), running(Site(tls=server_tls(trustme.CA(), "127.0.0.1")))
    with pytest.raises((requests.exceptions.SSLError, httpx.ConnectError), match="SSL_CERT_FILE") as caught:
        http.get(stranger.url)
    assert str(caught.value.request.url).startswith(stranger.url)
    with pytest.raises((requests.exceptions.ChunkedEncodingError, httpx.RemoteProtocolError)):
        http.post(site.url)


@pytest.mark.parametrize("is_right", [True, False])
def test_the_first_step_of_a_digest_login_is_no_refusal(http, site, is_right):
    challenge = Reply(status=401, headers={"WWW-Authenticate": 'Digest realm="r", nonce="n", qop="auth"'})
    site.otherwise = lambda visit: text("in") if is_right and visit.headers["Authorization"] else challenge
    site["/robots.txt"] = text("")
    login = httpx.DigestAuth if isinstance(http, httpx.Client) else requests.auth.HTTPDigestAuth
    assert [http.get(site.url).status_code for _ in range(4)] == [401] * 4
    statuses = [http.get(site.url, auth=login("ann", "made-up")).status_code for _ in range(3)]
    assert statuses == [200 if is_right else 401] * 3
    if not is_right:
        with pytest.raises(mannerly.Paused):
            http.get(site.url)


@pytest.mark.parametrize("is_exempt", [False, True])
def test_the_systems_proxy_is_used_unless_it_exempts_the_host(site, running, monkeypatch, is_exempt):
    site["/"], proxy = text("fine"), running(HttpProxy())
    monkeypatch.setenv("NO_PROXY", "<-loopback>")
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"http": proxy.url})
    monkeypatch.setattr("urllib.request.proxy_bypass", lambda host: is_exempt)
    with with_httpx() as http:
        assert http.get(site.url).text == "fine"
    assert len(proxy.log) == (0 if is_exempt else 2)
