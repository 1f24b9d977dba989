import pytest

from mannerly.net import cookies
from mannerly.net.cookies import Jars
from mannerly.net.message import Target

NOW = 1_800_000_000  # 15 January 2027
HERE = Target.of("http://www.shop.test/a/b?c/d")


@pytest.mark.parametrize(
    ("lines", "path", "expected"),
    [
        (["a=1", "b=2", "a=3"], "/a/x", "a=3; b=2"),
        (["a=1"], "/a", "a=1"),
        (["a=1"], "/ab", ""),
        (["a=1; Path=/", "b=2; path=/a"], "/a?x", "b=2; a=1"),
        ([" a = {é, b=}; HttpOnly; Odd", "bare", "="], "/a", "a={é, b=}; bare"),
        (["a=1; Domain=.SHOP.test", "b=2; Domain=hop.test"], "/a", "a=1"),
        (["a=1; Secure"], "/a", ""),
        (["a=1", "a=; Max-Age=0"], "/a", ""),
        (["a=1; Max-Age=5", "b=2; Max-Age=50", "c=3; Max-Age=soon"], "/a", "b=2; c=3"),
        (["a=1; Max-Age=50; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], "/a", "a=1"),
        (["a=1; expires=Thu, 01-Jan-70 00:00:01 GMT", "b=2; Expires=Sun Nov  6 08:49:37 1994"], "/a", ""),
        (["a=1; Expires=Fri, 01-Jan-38 00:00:00 GMT", "b=2; Expires=31 Feb 2000 00:00:00"], "/a", "a=1; b=2"),
        (["a=1; Expires=15 Jan 2027 08:00:05", "b=2; Expires=15 Jan 2027 08:00:15"], "/a", "b=2"),
        (["a=1; Expires=15 Jan 2027 09:00:05 +0100", "b=2; Expires=never"], "/a", "b=2"),
        (["a=" + "x" * cookies.MAX_COOKIE], "/a", ""),
    ],
)
def test_what_is_sent_back_ten_seconds_later(lines, path, expected):
    jars = Jars()
    jars.keep("source", HERE, lines, NOW)
    assert jars.header("source", HERE._replace(path=path), NOW + 10) == expected


@pytest.mark.parametrize(
    ("setter", "attributes", "reader", "is_sent"),
    [
        ("http://www.shop.test", "", "http://shop.test", False),
        ("http://www.shop.test", "", "https://www.shop.test", False),
        ("http://www.shop.test", "", "http://www.shop.test:81", False),
        ("http://shop.test", "", "http://www.shop.test", False),
        ("https://id.shop.test", "Domain=shop.test", "http://a.b.shop.test:81", True),
        ("https://id.shop.test", "Domain=shop.test; Secure", "http://www.shop.test", False),
        ("http://id.shop.test", "Domain=shop.test", "http://workshop.test", False),
        ("http://a.co.uk", "Domain=co.uk", "http://b.co.uk", False),
        ("http://a.github.io", "Domain=.github.io", "http://b.github.io", False),
        ("http://a.test", "Domain=test", "http://b.test", False),
        ("http://127.0.0.1", "Domain=0.0.1", "http://126.0.0.1", False),
    ],
)
def test_a_cookie_leaves_its_origin_only_for_its_own_domain(setter, attributes, reader, is_sent):
    jars = Jars()
    jars.keep("source", Target.of(setter), [f"a=1; {attributes}"], NOW)
    assert jars.header("source", Target.of(reader), NOW) == "a=1" * is_sent
    assert jars.header("another source", Target.of(reader), NOW) == ""


def test_a_full_jar_drops_its_oldest_cookies():
    jars = Jars()
    jars.keep("source", HERE, [f"c{number}=1" for number in range(5000)], NOW)
    header = jars.header("source", HERE, NOW)
    assert header.endswith("c4999=1")
    assert 50 < header.count("=") < 200


def test_the_jar_longest_unused_is_emptied_first(monkeypatch):
    monkeypatch.setattr(cookies, "MAX_ALL_JARS", 500)
    jars = Jars()
    for owner in "abc":
        jars.keep(owner, HERE, ["v=1"], NOW)
        jars.header("a", HERE, NOW)
    assert [jars.header(owner, HERE, NOW) for owner in "abc"] == ["v=1", "", "v=1"]
