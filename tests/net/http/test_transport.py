"""One request and its response, judged at the server's side."""

import asyncio
import gzip
import itertools
import random
import select
import socket

import pytest
import trustme

from mannerly.errors import UsageError
from mannerly.model import Fault
from mannerly.net.faults import StreamCut
from mannerly.net.http.connection import MAX_HEAD
from mannerly.net.http.response import PREVIEW_SIZE
from support.servers import Nginx, free_port
from support.sites import DROP, HANG, Raw, Reply, Site, cut, redirect, server_tls

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
EMPTY = OK + b"Content-Length: 0\r\n\r\n"
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    "target", ["/a%2fb%2F?k=%7e&x=a+b%20c", "/a|b^[c]?q={d}`\\", "/x?", "//y/%zz", "/;a=b"]
)
def test_the_url_goes_out_byte_for_byte(site, fetch, target):
    fetch(site.url + target + "#fragment")
    assert site.targets == [target]


def test_only_the_stated_headers_are_sent(site, fetch, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    fetch(site.url.replace("//", "//me:secret@"), headers={"accept": "application/json", "X-Key": "k"})
    assert site.log[0].headers.items() == [
        ("Host", f"127.0.0.1:{site.port}"),
        ("User-Agent", "mannerly/test"),
        ("accept", "application/json"),
        ("Accept-Encoding", "gzip, deflate, br, zstd"),
        ("X-Key", "k"),
    ]


def test_a_header_with_a_line_break_is_refused_unsent_and_unshown(site, fetch):
    with pytest.raises(UsageError, match="X-Key") as refusal:
        fetch(site.url, headers={"X-Key": "secret\r\nOther: 1"})
    assert "secret" not in str(refusal.value)
    assert (site.log, fetch.left) == ([], 0)


def test_a_control_character_from_a_site_never_stops_a_later_request(site, fetch):
    site["/"] = Reply(headers={"ETag": "a\1b", "Set-Cookie": ["a=\1", "b=\udce9", "c=é"]})
    etag = fetch(site.url, jar=1).headers["ETag"]
    assert fetch(site.url, jar=1, headers={"If-None-Match": etag}).status == 200
    assert site.log[1].headers["Cookie"].encode("latin-1") == "c=é".encode()


def test_methods_and_bodies(site, fetch):
    site["/"] = Reply("hello")
    assert fetch(site.url, method="POST", body=b"a=1", headers={"Content-Length": "99"}).body == b"hello"
    head = fetch(site.url, method="HEAD")
    assert (head.body, head.fault, head.headers["Content-Length"]) == (b"", None, "5")
    assert [(visit.method, visit.body) for visit in site.log] == [("POST", b"a=1"), ("HEAD", b"")]
    assert site.log[0].headers["Content-Type"] is None


def test_a_redirect_is_not_followed_and_keeps_its_raw_bytes(site, fetch):
    site["/"] = redirect("/caf\udce9")
    response = fetch(site.url)
    assert response.headers["location"].encode("utf-8", "surrogateescape") == b"/caf\xe9"
    assert site.targets == ["/"]


def test_leave_is_asked_once_the_connection_is_up_and_the_write_follows_at_once(running, fetch):
    listener = running(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(5)
    seen = []

    def next_turn(connection):
        with connection:
            connection.settimeout(5)
            seen.append(connection.recv(5))

    def may_leave():
        connection, _ = listener.accept()
        seen.append(select.select([connection], [], [], 0.05)[0])
        asyncio.get_running_loop().call_soon(next_turn, connection)
        return True

    fetch(f"http://127.0.0.1:{listener.getsockname()[1]}/", may_leave=may_leave)
    assert seen == [[], b"GET /"]


@pytest.mark.parametrize(("method", "body"), [("GET", None), ("POST", b"a=1"), ("POST", b"")])
def test_a_departure_is_told_after_the_write(running, fetch, method, body):
    listener = running(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(5)
    seen = []

    def has_left(_transit):
        with listener.accept()[0] as connection:
            connection.settimeout(5)
            seen.append(connection.recv(len(method)).decode())

    fetch(f"http://127.0.0.1:{listener.getsockname()[1]}/", method=method, body=body, has_left=has_left)
    assert seen == [method]


@pytest.mark.parametrize("earlier", [0, 1], ids=["new-connection", "kept-connection"])
def test_a_withdrawn_request_is_not_sent(site, fetch, earlier):
    fetch.together([site.url] * earlier)
    assert fetch(site.url, may_leave=lambda: False).fault is Fault.WITHDRAWN
    assert len(site.log) == earlier


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(b"HTTP/1.0 200 OK\n\nhello", id="bare-line-feeds-and-no-length"),
        pytest.param(b"HTTP/1.1 200\r\n\r\nhello", id="no-reason"),
        pytest.param(b"\r\n\r\nHTTP/1.1 200 \xe9\r\n\r\nhello", id="blank-lines-first"),
        pytest.param(OK + b"A: \xff\1\r\nB: b\r\n  folded\r\nC:\r\n\r\nhello", id="odd-values"),
        pytest.param(
            OK + b"Server: a\r\nServer: b\r\nETag: a\r\nETag: b\r\n\r\nhello", id="repeated-headers"
        ),
        pytest.param(OK + b"Content-Length : 5\r\n\r\nhello", id="space-after-length"),
        pytest.param(OK + b"Content-Length: 5\r\n\r\nhello, and more", id="too-many-bytes"),
        pytest.param(CHUNKED + b"2 ;x=y\nhe\n3 \r\nllo\r\n0\r\nTrailer: 1\r\n\r\n", id="odd-chunks"),
        pytest.param(b"HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK + b"\r\nhello", id="early-hints"),
        pytest.param(OK + b"Big: " + b"x" * 200_000 + b"\r\n\r\nhello", id="huge-header"),
        pytest.param(OK + b"A: b\r\n" * 5000 + b"\r\nhello", id="many-headers"),
        pytest.param(
            OK + b"Transfer-Encoding: gzip\r\n\r\n" + gzip.compress(b"hello", mtime=0), id="te-gzip"
        ),
    ],
)
def test_sloppy_servers_are_read_as_browsers_read_them(site, fetch, raw):
    site["/"] = Raw(raw)
    response = fetch(site.url)
    assert (response.status, response.body, response.fault) == (200, b"hello", None)


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(b"http/1.1 200 OK\r\n\r\nhello", id="lower-case-version"),
        pytest.param(b"HTTP/1.1  200 OK\r\n\r\nhello", id="two-spaces"),
        pytest.param(OK + b"no colon\r\n\r\nhello", id="no-colon"),
        pytest.param(OK + b"A : b\r\n\r\nhello", id="space-before-colon"),
        pytest.param(OK + b"A b: c\r\n\r\nhello", id="space-in-name"),
        pytest.param(OK + b"\xff: d\r\n\r\nhello", id="name-not-ascii"),
        pytest.param(OK + b"E: \0\r\n\r\nhello", id="nul"),
        pytest.param(OK + b"Content-Length: 5\r\n" * 2 + b"\r\nhello", id="length-repeated"),
        pytest.param(OK + b"Content-Length: -1\r\n\r\nhello", id="length-unreadable"),
        pytest.param(OK + b"Content-Length: 2\r\n" + CHUNKED[17:] + b"5\r\nhello\r\n0\r\n\r\n", id="both"),
    ],
)
def test_heads_that_aiohttp_will_not_read_are_a_named_fault(site, fetch, raw):
    site["/"] = Raw(raw)
    response = fetch(site.url)
    assert (response.fault, response.detail) == (Fault.DROPPED, "the answer is not valid HTTP")


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        pytest.param(DROP, Fault.DROPPED, id="dropped"),
        pytest.param(Raw(reset=True), Fault.DROPPED, id="reset"),
        pytest.param(Raw(b"secret greeting\r\n\r\n"), Fault.DROPPED, id="not-http"),
        pytest.param(Raw(OK + b"Content-Ty"), Fault.DROPPED, id="cut-head"),
        pytest.param(Raw(OK + b"A: " + b"x" * MAX_HEAD + b"\r\n\r\n"), Fault.DROPPED, id="endless-head"),
        pytest.param(Raw(b"HTTP/1.1 100 Go\r\n\r\n" * 20_000, 600), Fault.DROPPED, id="endless-interim"),
        pytest.param(cut(b"half"), Fault.CUT, id="short"),
        pytest.param(Raw(OK + b"\r\nhalf", 0.05, reset=True), Fault.CUT, id="reset-in-body"),
        pytest.param(Raw(CHUNKED + b"4\r\nhalf\r\n"), Fault.CUT, id="no-last-chunk"),
        pytest.param(Raw(CHUNKED + b"4\r\nhalf\r\n0\r\n"), Fault.CUT, id="no-last-line"),
        pytest.param(Raw(CHUNKED + b"1\r\nx\r\n", 0.05, b"?\r\n", 600), Fault.CUT, id="late-bad-chunk"),
        pytest.param(Raw(CHUNKED + b"2\r\nhalf\r\n0\r\n\r\n"), Fault.CUT, id="wrong-chunk-size"),
        pytest.param(Reply("abc", headers={"Content-Length": [2, 3]}), Fault.DROPPED, id="two-lengths"),
        pytest.param(Reply(gzip.compress(b"hello", mtime=0)[:-4], headers=GZIP), Fault.CUT, id="cut-gzip"),
        pytest.param(Raw(OK + b"Content-Length: 1000001\r\n\r\n", 600), Fault.TOO_LARGE, id="stated-size"),
        pytest.param(Reply(itertools.repeat(b"x" * 65536, 999)), Fault.TOO_LARGE, id="endless"),
        pytest.param(
            Reply(gzip.compress(bytes(3_000_000), mtime=0), headers=GZIP), Fault.TOO_LARGE, id="bomb"
        ),
    ],
)
def test_a_fault_is_named_and_the_request_is_never_resent(site, fetch, reply, fault):
    site["/warm"], site["/"] = Reply(), reply
    fetch(site.url + "/warm")
    response = fetch(site.url + "/?key=secret", headers={"X-Key": "secret"})
    assert (response.fault, response.body) == (fault, b"")
    assert response.detail
    assert "secret" not in response.detail
    assert len(site.visits("/")) == 1


@pytest.mark.parametrize("reply", [HANG, Reply(itertools.islice(itertools.cycle([b"drip", 0.02]), 9999))])
def test_the_timeout_covers_the_whole_request(site, new_fetch, reply):
    site["/"] = reply
    assert new_fetch(timeout=0.2)(site.url).fault is Fault.TIMEOUT


def test_a_closed_port_is_a_dropped_request_that_never_left(fetch):
    response = fetch(f"http://127.0.0.1:{free_port()}/")
    assert (response.fault, fetch.left) == (Fault.DROPPED, 0)


@pytest.mark.parametrize(
    "rest",
    [
        pytest.param([b"Content-Le"], id="cut-head"),
        pytest.param([b"Content-Le", 600], id="stalled-head"),
        pytest.param([b"Content-Length: 99\r\n\r\nslow"], id="cut"),
        pytest.param([b"Content-Length: 99\r\n\r\nslow", 600], id="stalled"),
        pytest.param([b"Transfer-Encoding: chunked\r\n\r\nnot a chunk\r\n"], id="malformed"),
        pytest.param([b"Content-Encoding: br\r\n\r\n\0\1\2\3"], id="undecodable"),
        pytest.param([b"\r\n", bytes(5_000_000)], id="huge"),
    ],
)
def test_a_429_is_never_lost(site, fetch, rest, monkeypatch):
    monkeypatch.setattr("mannerly.net.http.connection.ERROR_HEAD_SECONDS", 0.1)
    site["/"] = Raw(b"HTTP/1.1 429 Slow\r\nRetry-After: 7\r\n", *rest)
    response = fetch(site.url, max_size=10)
    assert (response.status, response.headers["Retry-After"], response.fault) == (429, "7", None)
    assert len(response.body) <= PREVIEW_SIZE


@pytest.mark.parametrize("size", [1, 7, 30])
def test_a_response_reads_the_same_however_it_is_split(site, fetch, size):
    raw = b"HTTP/1.1 100 Go\r\n\r\n" + OK + b"A: b\r\nContent-Length: 4\r\n\r\nbody"
    site["/"] = Raw(*(piece for at in range(0, len(raw), size) for piece in (raw[at : at + size], 0.002)))
    response = fetch(site.url)
    assert (response.status, response.headers["A"], response.body) == (200, "b", b"body")


def test_any_bytes_end_in_a_response_whose_headers_cannot_break_a_line(site, fetch):
    parts = [b"\r", b"\n", b"\r\n", b"\r\nA:", b":", b" ", b"\0", b"\xff", b"5", b"0", b"Content-Length:"]
    parts += [b"Transfer-Encoding:chunked", b"Connection:upgrade", OK]
    chance = random.Random(0)
    for _ in range(300):
        site["/"] = Raw(OK + b"".join(chance.choices(parts, k=chance.randrange(9))) + b"\r\n\r\nhello")
        response = fetch(site.url)
        assert response.fault in (None, Fault.DROPPED, Fault.CUT)
        assert not set("\r\n\0") & set("".join(name + value for name, value in response.headers.items()))


def test_an_error_page_is_decoded_whatever_its_type(site, fetch):
    site["/"] = Reply(gzip.compress(b"Just a moment"), 403, GZIP)
    assert fetch(site.url, wants=lambda _: False).body == b"Just a moment"


def test_an_unwanted_body_is_left_unread(site, fetch):
    site["/"] = Reply([b"x", 600], type="video/mp4")
    response = fetch(site.url, wants=lambda kind: kind != "video/mp4")
    assert (response.status, response.fault) == (200, Fault.UNWANTED_TYPE)


@pytest.mark.parametrize(
    "reply", [Reply(b"0123456789"), Reply(gzip.compress(b"0123456789", mtime=0), headers=GZIP)]
)
def test_the_size_limit_is_exact_and_may_truncate(site, fetch, reply):
    site["/"] = reply
    assert fetch(site.url, max_size=10).body == b"0123456789"
    assert fetch(site.url, max_size=9).fault is Fault.TOO_LARGE
    response = fetch(site.url, max_size=4, truncate=True)
    assert (response.body, response.fault) == (b"0123", None)


def test_cookies_go_back_unquoted_to_their_own_jar(site, fetch):
    site["/"] = Reply(headers={"Set-Cookie": ["v=ab/c=", 'w="x y"']})
    for jar in ["one", "one", "two", None, None]:
        fetch(site.url, jar=jar)
    assert [visit.headers["Cookie"] for visit in site.log] == [None, 'v=ab/c=; w="x y"', None, None, None]


class TestKeptConnections:
    def test_one_serves_many_requests(self, site, fetch):
        site["/"] = [Reply("a"), Reply([b"b", b"c"]), Reply(status=304), Reply("d", 404), Reply("e")]
        assert [fetch(site.url).body for _ in range(5)] == [b"a", b"bc", b"", b"d", b"e"]
        assert len({visit.peer for visit in site.log}) == 1

    @pytest.mark.parametrize(
        "first",
        [
            pytest.param(Raw(OK + b"Content-Length: 0\r\n\r\n"), id="closed-unannounced"),
            pytest.param(Raw(OK + b"Content-Length: 1\r\n\r\nxx", 600), id="too-many-bytes"),
            pytest.param(Raw(b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", 600), id="http-1.0"),
            pytest.param(Raw(EMPTY * 2, 600), id="two-answers"),
            pytest.param(
                Raw(OK + b"Content-Length: 1\r\n\r\n", 0.05, b"x" + EMPTY, 600), id="one-after-the-body"
            ),
            pytest.param(Raw(EMPTY, 0.05, EMPTY, 600), id="one-while-idle"),
            pytest.param(Reply(headers={"Keep-Alive": "timeout=1"}), id="impatient"),
        ],
    )
    def test_a_doubtful_one_is_not_used(self, site, fetch, first):
        site["/"] = [first, Reply("second")]
        fetch(site.url)
        fetch.run(asyncio.sleep(0.2))
        assert fetch(site.url).body == b"second"
        assert site.log[0].peer != site.log[1].peer

    def test_a_host_that_drops_them_costs_one_attempt_only(self, site, fetch):
        site["/"] = lambda visit: DROP if [v.peer for v in site.log].count(visit.peer) > 1 else Reply()
        assert [fetch(site.url).status for _ in range(5)] == [200, None, 200, 200, 200]

    def test_they_are_bounded_in_number_and_age(self, site, new_fetch, monkeypatch):
        async def until_open(count):
            async with asyncio.timeout(10):
                while len(site.clients) > count:
                    await asyncio.sleep(0.01)
            return len(site.clients)

        urls = [f"http://h{number}.localhost:{site.port}/" for number in range(20)]
        monkeypatch.setattr("mannerly.net.http.connector.IDLE_SECONDS", 0.05)
        brief = new_fetch(concurrency=3)
        brief.together(urls)
        assert brief.run(until_open(0)) == 0
        monkeypatch.setattr("mannerly.net.http.connector.IDLE_SECONDS", 600)
        patient = new_fetch(concurrency=3)
        patient.together(urls)
        assert patient.run(until_open(3)) == 3


class TestTls:
    def test_a_trusted_site_is_read_over_one_handshake(self, new_site, fetch):
        site = new_site(tls=True)
        site["/"] = Reply(bytes(900_000))
        assert [len(fetch(site.url).body) for _ in range(2)] == [900_000, 900_000]
        assert site.log[0].peer == site.log[1].peer

    def test_a_body_that_ends_with_the_connection_is_whole(self, new_site, fetch):
        site = new_site(tls=True)
        site["/"] = Raw(OK + b"\r\n" + bytes(900_000))
        assert fetch(site.url).body == bytes(900_000)

    @pytest.mark.parametrize("flaw", ["unknown-authority", "wrong-name"])
    def test_a_bad_certificate_stops_the_request(self, running, authority, fetch, flaw):
        signer, name = (authority, "other.test") if flaw == "wrong-name" else (trustme.CA(), "127.0.0.1")
        site = running(Site(tls=server_tls(signer, name)))
        assert fetch(site.url).fault is Fault.CERTIFICATE
        assert (site.log, fetch.left) == ([], 0)

    def test_a_stalled_handshake_meets_the_connect_timeout(self, running, new_fetch):
        silent = running(socket.create_server(("127.0.0.1", 0)))
        fetch = new_fetch(connect_timeout=0.2, timeout=600)
        assert fetch(f"https://127.0.0.1:{silent.getsockname()[1]}/").fault is Fault.TIMEOUT
        assert fetch.left == 0


class TestStream:
    def download(self, fetch, url, **details):
        async def read():
            async with fetch.transport.stream(fetch.request(url, max_size=1, **details)) as (
                response,
                chunks,
            ):
                return response, b"".join([chunk async for chunk in chunks])

        return fetch.run(read())

    def test_bytes_come_raw_and_without_a_size_limit(self, site, fetch):
        site["/"] = Reply(bytes(3_000_000), 206, GZIP)
        response, body = self.download(fetch, site.url, headers={"Range": "bytes=5-"})
        assert (response.status, body) == (206, bytes(3_000_000))
        assert (site.log[0].headers["Range"], site.log[0].headers["Accept-Encoding"]) == (
            "bytes=5-",
            "identity",
        )

    @pytest.mark.parametrize("tls", [False, True], ids=["http", "https"])
    @pytest.mark.parametrize(
        "reply",
        [
            pytest.param(Reply(bytes(2_000_000), headers={"Connection": "close"}), id="counted"),
            pytest.param(Reply([bytes(50_000)] * 40, headers={"Connection": "close"}), id="chunked"),
            pytest.param(Raw(OK + b"\r\n" + bytes(2_000_000)), id="until-closed"),
        ],
    )
    def test_a_slow_reader_is_not_cut_when_the_server_closes(self, new_site, fetch, tls, reply):
        async def read():
            size = 0
            async with fetch.transport.stream(fetch.request(site.url)) as (_, chunks):
                async for chunk in chunks:
                    size += len(chunk)
                    await asyncio.sleep(0.03)
            return size

        site = new_site(tls=tls)
        site["/"] = reply
        assert fetch.run(read()) == 2_000_000

    def test_the_timeout_is_between_chunks(self, site, new_fetch):
        site["/"] = Reply([b"x", 0.1] * 12)
        assert self.download(new_fetch(timeout=1), site.url)[1] == b"x" * 12

    @pytest.mark.parametrize("reply", [cut(b"half"), Reply([b"half", 600])])
    def test_a_cut_raises(self, site, new_fetch, reply):
        site["/"] = reply
        with pytest.raises(StreamCut):
            self.download(new_fetch(timeout=0.5), site.url)

    def test_a_slow_reader_gets_all_that_came_before_a_cut(self, site, fetch):
        async def read():
            async with fetch.transport.stream(fetch.request(site.url)) as (_, chunks):
                await asyncio.sleep(0.1)
                assert await anext(chunks) == b"half"
                await anext(chunks)

        site["/"] = cut(b"half")
        with pytest.raises(StreamCut):
            fetch.run(read())

    @pytest.mark.parametrize(("reply", "status"), [(Reply("no", 503), 503), (DROP, None)])
    def test_an_error_has_no_chunks(self, site, fetch, reply, status):
        site["/"] = reply
        response, body = self.download(fetch, site.url)
        assert (response.status, body) == (status, b"")


def test_real_nginx_with_chunked_gzip(running, tmp_path, fetch):
    text = b"".join(b"<p>%d</p>" % number for number in range(50_000))
    (tmp_path / "a.html").write_bytes(text)
    url = running(Nginx(tmp_path, server="gzip on;")).url + "/a.html"
    response = fetch(url)
    assert (response.headers["Content-Encoding"], response.body) == ("gzip", text)
    assert fetch(url, headers={"If-None-Match": response.headers["ETag"]}).status == 304
