import gzip
import random

import pytest

from mannerly.rules.robots import MAX_BYTES, Robots

TEXT = "User-agent: *\nDisallow: /no\n"
FILE = TEXT.encode()
SITE = "https://site.example"


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        pytest.param(gzip.compress(FILE, mtime=0), "compressed", id="gzip"),
        pytest.param(gzip.compress(gzip.compress(FILE, mtime=0), mtime=0), "compressed", id="gzip twice"),
        pytest.param(
            gzip.compress(FILE[:9], mtime=0) + gzip.compress(FILE[9:], mtime=0),
            "compressed",
            id="gzip members",
        ),
        pytest.param(gzip.compress(FILE, mtime=0)[:-8], "compressed", id="gzip without its trailer"),
        pytest.param(b"\xef\xbb\xbf" + FILE, "byte order mark", id="BOM"),
        pytest.param(b"\xef\xbb" + FILE, "byte order mark", id="part of a BOM"),
        pytest.param(TEXT.encode("utf-16"), "UTF-16", id="UTF-16"),
        pytest.param(TEXT.encode("utf-16-be"), "UTF-16", id="UTF-16 without a BOM"),
        pytest.param("User-agent: * # 所有\nDisallow: /no # 禁止".encode("gbk"), "not UTF-8", id="GBK"),
        pytest.param(b"<html><body><pre>" + FILE[:-1] + b"</pre></body></html>", "HTML", id="pre"),
        pytest.param(b"User-agent: *<br>\nDisallow: /no<br>", "HTML", id="br"),
        pytest.param(b"\n<p>User-agent:&nbsp;*</p><p>Disallow: <b>&#47;no</b></p>", "HTML", id="one line"),
    ],
)
def test_a_damaged_file_is_obeyed_and_flagged(body, phrase):
    robots = Robots.parse(body, "mannerly")
    assert robots.ruling(SITE + "/no").line == 2
    assert robots.allows(SITE + "/yes")
    assert [phrase in reason for reason in robots.review] == [True]


@pytest.mark.parametrize(
    "body", [b"", b" \n", b"# nothing", FILE, FILE.replace(b"\n", b"\r"), FILE + b"Disallow: /<script>"]
)
def test_a_clean_file_needs_no_review(body):
    robots = Robots.parse(body, "mannerly")
    assert (robots.review, robots.allows(SITE + "/yes")) == ((), True)


@pytest.mark.parametrize("body", [b"Not found", b"<!doctype html><h1>Welcome</h1>", b"\x1f\x8bjunk", b"{}"])
def test_a_file_with_nothing_readable_is_flagged(body):
    assert "has nothing readable" in Robots.parse(body, "mannerly").review


def test_rules_for_nobody_are_flagged():
    assert "no User-agent" in Robots.parse(b"Disallow: /", "mannerly").review[0]


def test_a_path_in_a_legacy_encoding_matches_its_own_bytes():
    robots = Robots.parse("User-agent: *\nDisallow: /茶".encode("gbk"), "mannerly")
    assert not robots.allows(SITE + "/%B2%E8")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_rule_that_the_limit_cuts_is_dropped_whole(pack):
    kept = FILE.ljust(MAX_BYTES - len("\nAllow: /no"), b"#")
    robots = Robots.parse(pack(kept + b"\nAllow: /note\n" + b"#" * MAX_BYTES), "mannerly")
    assert not robots.allows(SITE + "/no")
    assert "limit" in robots.review[-1]


FRAGMENTS = [
    FILE,
    b"\x1f\x8b",
    b"\xff\xfe",
    b"\0",
    b"\x1b",
    b"<p>",
    b"&#xd800;",
    b"\nDisallow: /",
    b"*",
    b"%",
]
FRAGMENTS += [b"\nCrawl-delay: ", b"\nSitemap: ", b"\nContent-Usage: /", b"\nRequest-rate: 1/", b"9", b"\xb2"]


def jumble(chance, most):
    pieces = [*FRAGMENTS, *(chance.randbytes(size) for size in (1, 1, 2, 4))]
    return b"".join(chance.choices(pieces, k=chance.randint(0, most)))


def test_any_bytes_give_text_that_is_safe_to_show():
    for chance in map(random.Random, range(1000)):
        body, path = jumble(chance, 12), jumble(chance, 3).decode(errors="replace")
        robots = Robots.parse(body, "mannerly")
        ruling = robots.ruling(f"{SITE}/{path}")
        assert all(text.isprintable() for text in [str(ruling), *robots.review, *robots.sitemaps]), body
        assert ruling.allowed == robots.allows(f"{SITE}/{path}"), body
