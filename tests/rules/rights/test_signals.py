import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from multidict import CIMultiDict

from mannerly.model import Purpose
from mannerly.parse.html import Page
from mannerly.rules.rights import Rsl, SitePolicy, TdmRep, judge, rsl, rsl_links, signals, tdmrep
from mannerly.rules.rights.directives import nofollow
from mannerly.rules.robots import Robots

URL = "https://site.example/news/a"
NOW = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
ALL = "train eval rag search"
MINING = "train eval rag"


def found(robots="", tdm=b"", licence=b"", headers=(), head=""):
    file = Robots.parse(robots.replace("|", "\n").encode(), "mannerly")
    site = SitePolicy(file, TdmRep.parse(tdm), (Rsl.parse(licence),))
    page = Page(head.encode(), URL, "text/html; charset=utf-8")
    return signals(URL, agent="Mannerly", site=site, headers=CIMultiDict(headers), page=page, now=NOW)


def ruled_out(**said):
    return " ".join(purpose for purpose in Purpose if not judge(purpose, found(**said)).allowed)


def meta(name, content):
    return f'<meta name="{name}" content="{content}">'


@pytest.mark.parametrize(
    ("rules", "purposes"),
    [
        ("all, nofollow, noarchive, noimageai", ""),
        ("NoAI", "train"),
        ("noindex nofollow", ALL),
        ("none", ALL),
        ("max-image-preview: none", ""),
        ("nosnippet", "rag"),
        ("max-snippet:0", "rag"),
        ("max-snippet: 50, noai", "train"),
        ("max-snippet:-1", ""),
        ("otherbot: noindex, noai", ""),
        ("otherbot: noindex, MANNERLY: noai", "train"),
        ("noai, otherbot: noindex", "train"),
        ("unavailable_after: 2026-05-31", ALL),
        ("unavailable_after: 2026-06-01T08:00:00+09:00", ALL),
        ("unavailable_after: 25 Jun 2025", ALL),
        ("unavailable_after: Sunday, 31-May-26 15:00:00 PST", ALL),
        ("unavailable_after: Wed, 03 Jun 2026 15:00:00 GMT, noai", "train"),
        ("unavailable_after: 2027-01-01, otherbot: noindex", ""),
        ("unavailable_after: some day", ""),
    ],
)
def test_robots_rules_in_a_header_or_a_meta_tag(rules, purposes):
    assert ruled_out(headers={"X-Robots-Tag": rules}) == ruled_out(head=meta("ROBOTS", rules)) == purposes


def test_a_bots_name_scopes_one_header_line_or_one_tag():
    assert ruled_out(headers=[("X-Robots-Tag", "otherbot: none"), ("X-Robots-Tag", "noai")]) == "train"
    assert ruled_out(head=meta("otherbot", "none") + meta("mannerly", "noai")) == "train"


def test_a_snippet_limit_is_recorded():
    assert [signal.text for signal in found(head=meta("robots", "max-snippet:50"))] == ["max-snippet:50"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("NOFOLLOW", True),
        ("none", True),
        ("mannerly: nofollow", True),
        ("x: nofollow", False),
        ("noindex", False),
    ],
)
def test_nofollow(rules, expected):
    assert nofollow(CIMultiDict({"x-robots-tag": rules}), [], "mannerly") is expected
    assert nofollow(CIMultiDict(), [("robots", rules), ("keywords", "nofollow")], "mannerly") is expected


@pytest.mark.parametrize(
    ("name", "statement", "purposes"),
    [
        ("Content-Signal", "search=yes, ai-train=no", "train"),
        ("Content-Signal", "AI-Input = No,search=no", "rag search"),
        ("Content-Signal", "research=no", ""),
        ("Content-Usage", "train-ai=n, search=y", "train"),
        ("Content-Usage", "search=n;why=1, other=n", "search"),
        ("Content-Usage", "ai-use=n, train-ai=y", "rag"),
        ("Content-Usage", "train-ai=n, train-ai=y", ""),
        ("Content-Usage", 'train-ai="n", search=(n)', ""),
        ("Content-Usage", "train-ai=n, Bad é", ""),
    ],
)
def test_preferences_in_a_header_or_in_robots(name, statement, purposes):
    in_robots = ruled_out(robots=f"User-agent: *|{name}: {statement}")
    assert ruled_out(headers={name: statement}) == in_robots == purposes


@pytest.mark.parametrize(
    ("robots", "purposes"),
    [
        ("User-agent: *|Content-Usage: /shop/ train-ai=n", ""),
        ("User-agent: *|Content-Usage: train-ai=n|Content-Usage: /news/ train-ai=y", ""),
        ("User-agent: *|Content-Usage: /news train-ai=n|Content-Usage: /news train-ai=y", "train"),
        ("User-agent: *|Content-Signal: ai-train=no|Content-Signal: /news/ search=yes", "train"),
        ("User-agent: *|Content-Signal: ai-train=no|Content-Usage: /news/ train-ai=y", "train"),
        ("User-agent: *|Content-Signal: ai-train=no|Allow: /|User-agent: *|Disallow: /x", "train"),
        ("User-agent: other|Content-Signal: ai-train=no|Allow: /", ""),
        ("User-agent: gptbot|Disallow: /news", "train"),
        ("User-agent: Google-Extended|Disallow: /|Allow: /news/", ""),
        ("User-agent: *|Disallow: /|User-agent: mannerly|Allow: /", ""),
        ("User-agent: PerplexityBot|Disallow: /", ""),
    ],
)
def test_robots_speaks_by_group_and_by_path(robots, purposes):
    assert ruled_out(robots=robots) == purposes


def test_a_verdict_quotes_every_no():
    said = found("User-agent: GPTBot|User-agent: CCBot|Disallow: /", head=meta("robots", "NoAI, nosnippet"))
    expected = "robots.txt line 3: Disallow: / (for GPTBot, CCBot); meta robots: NoAI"
    assert str(judge(Purpose.TRAIN, said)) == expected
    assert str(judge(Purpose.SEARCH, said)) == "no signal rules it out"


def tdm_file(*entries):
    return json.dumps([{"location": where, "tdm-reservation": value} for where, value in entries]).encode()


@pytest.mark.parametrize(
    ("file", "header", "document", "purposes"),
    [
        (1, "", "", MINING),
        (1, 0, "", ""),
        (0, 1, "", MINING),
        (1, 1, 0, ""),
        (0, 0, 1, MINING),
        (1, 2, "x", MINING),
    ],
)
def test_the_nearest_tdm_reservation_holds(file, header, document, purposes):
    headers, head = {"TDM-Reservation": str(header)}, meta("tdm-reservation", document)
    assert ruled_out(tdm=tdm_file(("/", file)), headers=headers, head=head) == purposes


@pytest.mark.parametrize(
    ("body", "purposes"),
    [
        pytest.param(tdm_file(("/", 1), ("/news/", 0)), MINING, id="the first match wins"),
        pytest.param(tdm_file(("/*.pdf$", 1)), "", id="elsewhere"),
        pytest.param(b"\xef\xbb\xbf" + tdm_file(("news/*", "1")), MINING, id="untidy"),
        pytest.param(tdm_file(("/", 1)) + b" " * tdmrep.MAX_BYTES, MINING, id="too large"),
        pytest.param(b"[" * 100_000, "", id="too deep"),
        pytest.param(b'[1, null, {"location": 2}]', "", id="other shapes"),
        pytest.param(b"<html>Not found", "", id="a page"),
    ],
)
def test_tdmrep_files(body, purposes):
    assert ruled_out(tdm=body) == purposes


def content(terms, attributes='url="/"'):
    return f"<content {attributes}><license>{terms}</license></content>"


def rsl_file(contents):
    return f'<rsl xmlns="https://rslstandard.org/rsl">{contents}</rsl>'


NO_AI = '<prohibits type="usage">ai-all</prohibits>'
PAID = '<payment type="purchase"/>'


@pytest.mark.parametrize(
    ("contents", "purposes"),
    [
        (content('<payment type="attribution"/>'), ""),
        (content(NO_AI), MINING),
        (content('<permits type="usage">search ai-input</permits>'), "train eval"),
        (content('<permits type="usage">all</permits><prohibits type="usage">ai-train</prohibits>'), "train"),
        (content('<permits type="user">education</permits>'), ALL),
        (content(PAID), ALL),
        (content("<payment><custom>https://site.example/ask</custom></payment>"), ALL),
        (content("<payment><standard>https://collective.example/terms</standard></payment>"), ALL),
        (content('<payment type="attribution"><standard>https://cc.example/by</standard></payment>'), ""),
        (content('<payment type="free"><custom>https://site.example/terms</custom></payment>'), ALL),
        (content('<reporting type="telemetry"/>'), ALL),
        (content(f'{PAID}</license><license><permits type="usage">search</permits>'), MINING),
        (content("", 'url="/" server="https://licences.example"'), ALL),
        (content(PAID) + content(NO_AI, 'url="https://site.example/news/"'), MINING),
        (content(PAID, 'url="/shop/"'), ""),
        pytest.param(content("") + " " * rsl.MAX_BYTES, ALL, id="too large"),
    ],
)
def test_rsl_leaves_only_what_is_granted_to_anybody_for_free(contents, purposes):
    assert ruled_out(licence=rsl_file(contents).encode()) == purposes


def test_rsl_may_stand_in_the_page():
    script = f'<script type="application/rsl+xml">{rsl_file(content(NO_AI, ""))}</script>'
    assert ruled_out(head=script) == MINING


def test_rsl_entities_are_not_resolved(tmp_path):
    (tmp_path / "words").write_text("search")
    doctype = f'<!DOCTYPE rsl [<!ENTITY e SYSTEM "{(tmp_path / "words").as_uri()}">]>'
    assert ruled_out(licence=(doctype + rsl_file(content("<permits>&e;</permits>"))).encode()) == ALL


def test_rsl_files_are_known_by_their_type():
    page = Page(b'<link rel=license type="application/rsl+xml" href=a.xml><link rel=license href=/t>', URL)
    headers = CIMultiDict(Link='</b.xml>; rel="license"; type="application/rsl+xml"')
    assert rsl_links(URL, headers, page) == ["https://site.example/news/a.xml", "https://site.example/b.xml"]


WORDS = [
    "unavailable_after:",
    "max-snippet:",
    "noai",
    "train-ai=",
    "n",
    "1",
    "99999",
    " Jun ",
    ":",
    ",",
    "\x1b",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3)).map("".join), st.binary())
def test_any_input_gives_evidence_that_is_safe_to_show(text, body):
    names = ["X-Robots-Tag", "Content-Usage", "Content-Signal", "tdm-reservation", "tdm-policy"]
    said = found(tdm=body, licence=body, headers=dict.fromkeys(names, text))
    assert all(str(signal).isprintable() for signal in said)
