"""Requests through scripted and real proxies."""

import socket

import pytest

from mannerly.model import Fault
from mannerly.net.egress import ProxyConfig
from support.proxies import HttpProxy, SocksProxy
from support.servers import Microsocks, Tinyproxy, free_port
from support.sites import DROP, HANG, Raw, Reply, Site, server_tls

every_proxy = pytest.mark.parametrize("kind", [HttpProxy, SocksProxy, Tinyproxy, Microsocks])
both_schemes = pytest.mark.parametrize("tls", [False, True], ids=["http", "https"])


def dead():
    return f"http://127.0.0.1:{free_port()}"


def with_login(proxy, login):
    return proxy.url.replace("//", f"//{login}@")


def faults(fetch):
    return {health.name: health.fault for health in fetch.transport.proxies() if health.fault}


@every_proxy
@both_schemes
def test_a_request_passes_and_the_site_sees_no_credentials(running, new_site, new_fetch, kind, tls):
    site, proxy = new_site(tls=tls), running(kind(credentials="me:secret"))
    site["/a%2Fb"] = Reply("hello")
    fetch = new_fetch(exits=[ProxyConfig("a", with_login(proxy, "me:secret"))])
    responses = [fetch(site.url + "/a%2Fb?c=%7e|?") for _ in range(5)]
    assert {(response.body, response.egress) for response in responses} == {(b"hello", "a")}
    assert site.targets == ["/a%2Fb?c=%7e|?"] * 5
    assert site.log[0].headers["Proxy-Authorization"] is None


@every_proxy
@both_schemes
@pytest.mark.parametrize("login", ["me:wrong", ""])
def test_refused_credentials_move_the_request_on(running, new_site, new_fetch, kind, tls, login):
    site, proxy = new_site(tls=tls), running(kind(credentials="me:secret"))
    fetch = new_fetch(
        exits=[
            ProxyConfig("bad", with_login(proxy, login)),
            ProxyConfig("good", with_login(proxy, "me:secret")),
        ]
    )
    response = fetch(site.url, egress="bad")
    assert (response.status, response.egress, len(site.log)) == (404, "good", 1)
    assert fetch.left == 1
    assert list(faults(fetch)) == ["bad"]
    assert "wrong" not in faults(fetch)["bad"]


def test_a_request_can_be_withdrawn_between_two_proxies(running, site, new_fetch):
    bad, good = running(HttpProxy(credentials="me:secret")), running(HttpProxy())
    fetch = new_fetch(exits=[ProxyConfig("bad", bad.url), ProxyConfig("good", good.url)])
    response = fetch(site.url, egress="bad", may_leave=iter([True, False]).__next__)
    assert (response.fault, len(bad.log), good.log) == (Fault.WITHDRAWN, 1, [])


@every_proxy
@both_schemes
def test_a_dropped_request_is_not_resent_through_a_proxy(running, new_site, new_fetch, kind, tls):
    site = new_site(tls=tls)
    site["/"] = DROP
    fetch = new_fetch(exits=[ProxyConfig("a", running(kind()).url)])
    fetch(site.url)
    assert (len(site.log), fetch.left, faults(fetch)) == (1, 1, {})


@pytest.mark.parametrize("kind", [HttpProxy, SocksProxy])
def test_a_sites_bad_certificate_is_not_the_proxys_fault(running, authority, new_fetch, kind):
    site = running(Site(tls=server_tls(authority, "other.test")))
    fetch = new_fetch(exits=[ProxyConfig("a", running(kind()).url)])
    assert (fetch(site.url).fault, faults(fetch), site.log) == (Fault.CERTIFICATE, {}, [])


@pytest.mark.parametrize(("scheme", "fault"), [("https", Fault.NO_LIVE_PROXY), ("socks5", Fault.TIMEOUT)])
def test_silence_is_the_proxys_fault_only_until_it_is_reached(running, site, new_fetch, scheme, fault):
    silent = running(socket.create_server(("127.0.0.1", 0)))
    exits = [ProxyConfig("a", f"{scheme}://127.0.0.1:{silent.getsockname()[1]}")]
    assert new_fetch(exits=exits, connect_timeout=0.3)(site.url).fault is fault


def test_a_dead_socks_proxy_is_blamed(site, new_fetch):
    fetch = new_fetch(exits=[ProxyConfig("a", dead().replace("http", "socks5"))])
    assert (fetch(site.url).fault, faults(fetch)) == (Fault.NO_LIVE_PROXY, {"a": "connection refused"})


@every_proxy
@both_schemes
def test_a_site_out_of_reach_is_not_the_proxys_fault(running, new_fetch, kind, tls):
    proxy = running(kind())
    fetch = new_fetch(exits=[ProxyConfig("a", proxy.url), ProxyConfig("b", proxy.url)])
    response = fetch(dead().replace("http", "https" if tls else "http"), egress="a")
    assert response.fault is Fault.DROPPED or response.status >= 500
    assert (response.egress, faults(fetch)) == ("a", {})


@both_schemes
@pytest.mark.parametrize(
    "reply", [*(Reply(status=status) for status in (401, 403, 429, 500, 503)), DROP, HANG]
)
def test_the_sites_response_never_changes_the_proxy(running, new_site, new_fetch, tls, reply):
    site, first, second = new_site(tls=tls), running(HttpProxy()), running(HttpProxy())
    site["/"] = reply
    fetch = new_fetch(
        exits=[ProxyConfig("a", first.url), ProxyConfig("b", second.url)],
        timeout=0.5 if reply is HANG else 10,
    )
    response = fetch(site.url, egress="a")
    assert (response.status, response.egress, second.log, faults(fetch)) == (reply.status, "a", [], {})


@both_schemes
def test_a_407_from_the_site_does_not_rest_a_working_proxy(running, new_site, new_fetch, tls):
    site = new_site(tls=tls)
    site["/"] = [Reply(), Reply(status=407)]
    fetch = new_fetch(exits=[ProxyConfig("a", running(HttpProxy()).url)])
    assert [fetch(site.url).status for _ in range(2)] == [200, 407]


@pytest.mark.parametrize(
    ("reply", "blamed"),
    [(Raw(b"SSH-2.0\r\n\r\n"), True), (DROP, False), (HANG, False), (Reply(status=403), False)],
    ids=["not-http", "hangs-up", "silent", "forbidden"],
)
def test_who_is_blamed_for_a_failed_tunnel(running, new_site, new_fetch, reply, blamed):
    site, proxy = new_site(tls=True), running(HttpProxy())
    site["/"] = Reply(headers={"Connection": "close"})
    fetch = new_fetch(exits=[ProxyConfig("a", proxy.url)], connect_timeout=1 if reply is HANG else 10)
    if not blamed:
        assert fetch(site.url).status == 200
    proxy.reply = reply
    response = fetch(site.url)
    assert (response.status, response.fault is Fault.NO_LIVE_PROXY, bool(faults(fetch))) == (
        None,
        blamed,
        blamed,
    )


def test_requests_that_start_together_end_on_the_same_proxy(running, site, new_fetch):
    live = [ProxyConfig(f"live-{number}", running(HttpProxy(f"live-{number}")).url) for number in range(3)]
    fetch = new_fetch(exits=[*(ProxyConfig(f"dead-{number}", dead()) for number in range(6)), *live])
    responses = fetch.together([site.url] * 8, budget="shop", egress="dead-0")
    assert [visit.headers["Via"] for visit in site.log] == [f"1.1 {responses[0].egress}"] * 8


def test_a_request_that_a_proxy_never_answers_may_have_left_until_it_was_given_up(running, site, new_fetch):
    proxy, transits = running(HttpProxy()), []
    proxy.reply = HANG
    fetch = new_fetch(exits=[ProxyConfig("a", proxy.url)], timeout=1)
    assert fetch(site.url, has_left=transits.append).fault is Fault.TIMEOUT
    [transit] = transits
    assert transit > 0


def test_with_no_live_proxy_in_the_region_nothing_leaves(running, site, new_fetch, monkeypatch):
    other = running(HttpProxy())
    monkeypatch.setenv("HTTP_PROXY", other.url)
    monkeypatch.setenv("NO_PROXY", "*")
    exits = [
        ProxyConfig("eu-1", dead(), "eu"),
        ProxyConfig("eu-2", "http://gone.test", "eu"),
        ProxyConfig("us-1", other.url, "us"),
    ]
    fetch = new_fetch(exits=exits)
    response = fetch(site.url, region="eu")
    assert (response.fault, response.egress) == (Fault.NO_LIVE_PROXY, None)
    assert response.detail == "no live exit (eu-1: connection refused; eu-2: no such host)"
    assert (site.log, other.log, fetch.left) == ([], [], 0)
    assert fetch.transport.proxy_wait("eu") > 0 == fetch.transport.proxy_wait("us")


def test_a_rested_proxy_is_tried_again(running, site, new_fetch, monkeypatch):
    monkeypatch.setattr("mannerly.net.egress.FIRST_REST", 0)
    port = free_port()
    fetch = new_fetch(exits=[ProxyConfig("a", f"http://127.0.0.1:{port}")])
    assert fetch(site.url).fault is Fault.NO_LIVE_PROXY
    running(HttpProxy(port=port))
    assert (fetch(site.url).status, faults(fetch)) == (404, {})


@pytest.mark.parametrize("kind", [HttpProxy, SocksProxy])
def test_the_proxy_resolves_names_and_takes_an_odd_password(
    running, new_site, new_fetch, dns, monkeypatch, kind
):
    monkeypatch.setenv("PASSWORD", "p@ss/w:rd#%41é")
    site, proxy = new_site("127.0.0.1", tls=True), running(kind(credentials="me:p@ss/w:rd#%41é"))
    fetch = new_fetch(exits=[ProxyConfig("a", with_login(proxy, "me:${PASSWORD}"))])
    assert fetch(f"https://www.site.test:{site.port}/").status == 404
    assert (fetch.run(fetch.transport.address("www.site.test")), dns.asked) == (None, [])


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "[::ffff:7f00:1]", "a.localhost"])
def test_a_private_address_is_not_asked_of_a_proxy(running, site, new_fetch, host):
    proxy = running(HttpProxy())
    fetch = new_fetch(exits=[ProxyConfig("a", proxy.url)])
    assert fetch(f"http://{host}:{site.port}/", may_be_private=False).fault is Fault.PRIVATE_ADDRESS
    assert proxy.log == []


@both_schemes
def test_a_proxy_may_speak_tls_and_its_certificate_is_checked(running, new_site, authority, new_fetch, tls):
    site = new_site(tls=tls)
    site["/"] = Reply(bytes(900_000))
    bad, good = (running(HttpProxy(tls=server_tls(authority, name))) for name in ["other.test", "127.0.0.1"])
    fetch = new_fetch(exits=[ProxyConfig("bad", bad.url), ProxyConfig("good", good.url)])
    assert fetch(site.url, egress="bad").body == bytes(900_000)
    assert faults(fetch)["bad"].startswith("bad certificate")


def test_the_environments_proxy_is_a_proxy(running, site, new_site, new_fetch, monkeypatch):
    near, secure = new_site(), new_site(tls=True)
    monkeypatch.setenv("HTTP_PROXY", running(HttpProxy()).url)
    monkeypatch.setenv("HTTPS_PROXY", dead())
    monkeypatch.setenv("NO_PROXY", f"<-loopback>,{near.host}")
    fetch = new_fetch()
    assert [fetch(url).egress for url in (site.url, near.url)] == ["HTTP_PROXY", None]
    assert (fetch(secure.url).fault, list(faults(fetch)), secure.log) == (
        Fault.NO_LIVE_PROXY,
        ["HTTPS_PROXY"],
        [],
    )
    waits = [
        fetch.transport.proxy_wait(None, url) > 0 for url in (secure.url, site.url, f"https://{near.host}")
    ]
    assert waits == [True, False, False]


def test_loopback_does_not_go_through_the_environments_proxy(running, site, new_fetch, monkeypatch):
    proxy = running(HttpProxy())
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    fetch = new_fetch()
    assert [fetch(f"http://{host}:{site.port}/").status for host in (site.host, "a.localhost")] == [404, 404]
    assert proxy.log == []
