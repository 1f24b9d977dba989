import re

import pytest
from ada_url import join_url
from hypothesis import given, settings
from hypothesis import strategies as st

from mannerly.parse import urls

BASE = "https://a.example/d/page?x=1"
AWKWARD = "aF09 &=+%#?/;'\"\\\0\t\n\x7f\xe9\u4e2d\U0001f375"
seeded = settings(derandomize=True, deadline=None, database=None)
url_like = st.lists(
    st.sampled_from([*"/\\?#@:;%&=. \n\0[]é\udce9\ud800a4", "//", "..", "http:", "%2f", "%41", "utm_x="])
).map("".join)


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("x", "https://a.example/d/x"),
        ("", BASE),
        ("?y#part", "https://a.example/d/page?y"),
        ("\n  /t\two \n", "https://a.example/two"),
        ("..\\up", "https://a.example/up"),
        ("/no%231?k=a%2fb%26c&copy=2", "https://a.example/no%231?k=a%2fb%26c&copy=2"),
        ("/a b/é?q=é", "https://a.example/a%20b/%C3%A9?q=%C3%A9"),
        ("//BÜCHER.example:443", "https://xn--bcher-kva.example/"),
        ("http://me:p@ss@b.example/@you", "http://b.example/@you"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("/caf\udce9?q=\udcff", "https://a.example/caf%E9?q=%FF"),
        ("mailto:a@example.org", None),
        ("javascript:void(0)", None),
        ("http://[your-site]/x", None),
        ("http://b.example:99999/", None),
    ],
)
def test_a_link_leads_where_a_browser_would_go(href, url):
    assert urls.resolve(href, BASE) == url


def test_a_relative_link_needs_a_base():
    assert [urls.resolve(href) for href in ("x", "#x", "http://a")] == [None, None, "http://a/"]


@pytest.mark.parametrize(
    ("encoding", "href", "target"),
    [
        ("windows-1252", "/é?q=é", "/%C3%A9?q=%E9"),
        ("euc-kr", "/?q=똠", "/?q=%8Cc"),
        ("shift_jis", "/?q=表", "/?q=%95\\"),
        ("windows-1252", "/?q=価", "/?q=%26%2320385%3B"),
        ("utf-16le", "/?q=é", "/?q=%C3%A9"),
    ],
)
def test_only_the_query_is_sent_in_the_encoding_of_the_page(encoding, href, target):
    assert urls.target(urls.resolve(href, BASE, encoding)) == target


@seeded
@given(url_like)
def test_a_resolved_url_is_final_and_falls_into_its_parts(href):
    url = urls.resolve(href, BASE, "gbk") or BASE
    assert url.isascii()
    assert urls.resolve(url) == url == urls.origin(url) + urls.target(url)
    assert "@" not in urls.origin(url)


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" example.org/a b ", "https://example.org/a%20b"),
        ("example.org:8443", "https://example.org:8443/"),
        ("//example.org", "https://example.org/"),
        ("example.org/@me", "https://example.org/@me"),
        ("localhost:8000/x", "http://localhost:8000/x"),
        ("127.0.0.1:443", "http://127.0.0.1:443/"),
        ("[::1]:81", "http://[::1]:81/"),
        ("HTTP://intranet", "http://intranet/"),
    ],
)
def test_what_a_person_types_becomes_a_url(text, url):
    assert urls.from_user(text) == url


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hello",
        "two words",
        "ftp://a.example",
        "./job.toml",
        "3.14",
        "127.5",
        "C:\\urls",
        "a,b.c",
        "https://",
    ],
)
def test_what_is_no_url_is_refused_with_advice(text):
    with pytest.raises(ValueError, match="https://"):
        urls.from_user(text)


@pytest.mark.parametrize(
    "text", ["https://me:hunter2@a.example/", "me:hunter2@a.example", "https://me:hunter2/x@a.example"]
)
def test_a_password_is_refused_and_not_echoed(text):
    with pytest.raises(ValueError, match="URL") as refusal:
        urls.from_user(text)
    assert "hunter2" not in str(refusal.value)


def test_an_overlong_url_is_refused():
    with pytest.raises(ValueError, match="at most"):
        urls.from_user("a.example/" + "x" * urls.MAX_URL_LENGTH)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/a;jsessionid=1F.n2?b=1", "/a?b=1"),
        ("/a?PHPSESSID=1&b=1&utm_source=x&fbclid=y", "/a?b=1"),
        ("/a?sid=" + "0f" * 16, "/a"),
        ("/a?", "/a"),
        ("/%7e%c3%a9", "/~%C3%A9"),
    ],
)
def test_spellings_of_one_page_share_an_identity(one, other):
    assert urls.identity("http://a" + one) == "http://a" + other


@pytest.mark.parametrize(
    "target",
    [
        "/A/",
        "/a%2Fb",
        "/?b=1&a=2",
        "/?sid=12",
        "/?session_id=keynote",
        "/?ref=main",
        "/?_gallery=1",
        "/a;v=2",
    ],
)
def test_what_may_name_another_page_stays_in_the_identity(target):
    assert urls.identity("http://a" + target) == "http://a" + target


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/?utm_source=mail#/teas", "/#/teas"),
        ("/?a=1&utm_source=mail#!teas?page=2", "/?a=1#!teas?page=2"),
        ("/app;jsessionid=1A#/teas", "/app#/teas"),
        ("/#/teas?utm_source=mail", "/#/teas"),
    ],
)
def test_a_route_after_a_tracking_tag_stays_in_the_identity(one, other):
    assert urls.identity("http://a" + one) == "http://a" + other


def test_the_parts_of_a_url():
    url = "http://[::1]:81/a/b.html?c=/d"
    parts = [part(url) for part in (urls.origin, urls.host, urls.path, urls.target, urls.folder)]
    assert parts == ["http://[::1]:81", "::1", "/a/b.html", "/a/b.html?c=/d", "/a/"]
    assert urls.origin("http://a/") == "http://a"
    assert urls.site(urls.host("https://www.a.example.:8443/")) == "a.example"


def test_setting_a_parameter_leaves_the_rest_alone():
    url = "http://a/?q=a+b%2f&page[n]=1&flag&page%5Bn%5D=9"
    assert urls.with_param(url, "page[n]", 2) == "http://a/?q=a+b%2f&page[n]=2&flag"
    assert urls.with_param("http://a/", "c", "x+y=") == "http://a/?c=x%2By%3D"
    assert [urls.param(url, name) for name in ("q", "flag", "none")] == ["a b/", "", None]


@seeded
@given(st.text(AWKWARD, min_size=1), st.text(AWKWARD))
def test_a_parameter_reads_back_as_it_was_set(name, value):
    assert urls.param(urls.with_param(BASE, name, value), name) == value


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.2", "10.1.2.3", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "localhost."),
        *("a.localhost", "::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "::ffff:a00:1"),
        *("64:ff9b::7f00:1", "64:ff9b:1::1", "2002:c0a8:1::", "::7f00:1"),
    ],
)
def test_hosts_off_the_public_internet_are_private(host):
    assert urls.is_private(host)


@pytest.mark.parametrize("host", ["8.8.8.8", "2606:4700::1", "64:ff9b::808:808", "localhost.example", "web1"])
def test_other_hosts_are_not(host):
    assert not urls.is_private(host)


def test_loopback_is_this_machine_only():
    assert [urls.is_loopback(host) for host in ("::ffff:7f00:1", "localhost", "10.0.0.1")] == [
        True,
        True,
        False,
    ]


@seeded
@given(st.text("a?[*", max_size=6), st.text("a?[", max_size=6))
def test_only_the_star_is_special_in_a_glob(pattern, text):
    expected = re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text)
    assert urls.glob(pattern)(text) == bool(expected)


def test_a_glob_does_not_backtrack():
    assert not urls.glob("*a" * 100 + "*b*")("a" * 100_000)


@seeded
@given(
    st.text("//..aZ9_-~%", max_size=12), st.sampled_from([BASE, "http://[::1]:8080/", "https://a.example"])
)
def test_a_path_leads_where_the_whatwg_parser_says(path, base):
    href = f"/{path.lstrip('/')}"
    assert urls.resolve(href, base) == join_url(base, href)


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("https://a.example/x/y.html", "https://a.example/x/y.html"),
        ("https://a.example", "https://a.example/"),
        ("https://a.example.org/x", "https://a.example.org/x"),
        ("https://a.example:443/x", "https://a.example/x"),
        ("https://a.example/x/../y", "https://a.example/y"),
        ("https://a.example@b.example/x", "https://b.example/x"),
    ],
)
def test_a_link_that_begins_as_the_pages_origin_does_is_still_parsed(href, url):
    assert urls.resolve(href, "https://a.example/docs/") == url
