"""The choice of an exit, with no sockets."""

from collections import Counter

import pytest

from mannerly.errors import UsageError
from mannerly.net.egress import Pool, Proxy, ProxyConfig
from mannerly.net.faults import Failed
from mannerly.net.message import Target

SITE = Target.of("http://www.shop.test:81/")
ODD = "p@ss/w:rd#%41?é"


def pool(*names):
    return Pool([ProxyConfig(name, "http://127.0.0.1:1", name[:2]) for name in names], {"NO_PROXY": "*"})


def test_budgets_spread_evenly_and_only_a_fallen_proxys_own_move():
    exits, reordered = pool("eu1", "eu2", "eu3"), pool("eu3", "eu1", "eu2")
    before = [exits.choose(SITE, 0, budget=str(number)).name for number in range(600)]
    assert before == [reordered.choose(SITE, 0, budget=str(number)).name for number in range(600)]
    assert min(Counter(before).values()) > 160
    exits.choose(SITE, 0, sticks_to="eu1").failed("down", 0)
    after = [exits.choose(SITE, 0, budget=str(number)).name for number in range(600)]
    assert all((old != new) == (old == "eu1") for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize("usual", ["us1", "removed", None])
def test_the_region_overrules_the_usual_proxy(usual):
    assert pool("eu1", "us1").choose(SITE, 0, region="eu", sticks_to=usual).name == "eu1"


def test_a_region_without_proxys_never_goes_direct():
    with pytest.raises(Failed, match="none is in region eu"):
        pool().choose(SITE, 0, region="eu")


def test_rests_double_until_the_proxy_works_and_faults_together_count_once():
    exits, now, rests = pool("eu1"), 0, []
    for _ in range(7):
        proxy = exits.choose(SITE, now)
        proxy.failed("down", now)
        proxy.failed("down", now)
        rests.append(exits.wait("eu", now))
        now += rests[-1]
    assert rests == [2, 4, 8, 16, 32, 60, 60]
    proxy.worked()
    proxy.failed("down", now)
    assert exits.wait(None, now) == 2


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("http://me:${V}@p.test:3128", ODD, ("http", "p.test", 3128, f"me:{ODD}")),
        ("socks5h://${V}@[::1]", "me:pw", ("socks5h", "[::1]", 1080, "me:pw")),
        ("${V}", "HTTPS://me:p%40ss@P.test/", ("https", "p.test", 443, "me:p@ss")),
        ("http://me%40home:pw@${V}", "p.test:8", ("http", "p.test", 8, "me@home:pw")),
        ("p.test:8080", "", ("http", "p.test", 8080, "")),
    ],
)
def test_a_proxy_url_takes_secrets_as_they_are(monkeypatch, template, value, expected):
    monkeypatch.setenv("V", value)
    proxy = Proxy(ProxyConfig("a", template))
    assert (proxy.scheme, proxy.host, proxy.port, proxy.credentials.decode()) == expected


@pytest.mark.parametrize(
    "url",
    [
        "socks4://me:secret@p.test",
        "http://me:secret@p.test:99999",
        "http://me:secret@",
        f"socks5://me:{'secret' * 50}@p.test",
    ],
)
def test_a_bad_proxy_url_is_refused_without_being_shown(url):
    with pytest.raises(UsageError, match="'eu1'") as refusal:
        Proxy(ProxyConfig("eu1", url))
    assert "secret" not in f"{refusal.value} {ProxyConfig('eu1', url)}"


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, None),
        ({"HTTPS_PROXY": "p.test"}, None),
        ({"http_proxy": "p.test", "ALL_PROXY": "q.test"}, "p.test"),
        ({"http_proxy": "", "HTTP_PROXY": "p.test"}, None),
        ({"ALL_PROXY": "socks5://q.test"}, "q.test"),
    ],
)
def test_without_a_pool_the_environment_decides(environment, expected):
    proxy = Pool([], environment).choose(SITE, 0)
    assert (proxy and proxy.host) == expected


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("*", "http://a.test/", True),
        ("x.test, .Shop.test", "http://shop.test/", True),
        ("shop.test", "http://www.shop.test/", True),
        ("shop.test", "http://workshop.test/", False),
        ("shop.test:81", "http://shop.test:81/", True),
        ("shop.test:81", "http://shop.test/", False),
        ("<-loopback> 127.0.0.0/8", "http://127.0.0.7/", True),
        ("127.0.0.0/8", "http://shop.test/", False),
        ("<-loopback>,::1", "http://[::1]/", True),
        ("", "http://[::1]/", True),
        ("<-loopback>", "http://localhost/", False),
    ],
)
def test_no_proxy(no_proxy, url, direct):
    exits = Pool([], {"HTTP_PROXY": "p.test", "NO_PROXY": no_proxy})
    assert (exits.choose(Target.of(url), 0) is None) == direct
