"""The check's own reader of robots.txt, held against the gate's, with which it shares nothing."""

import gzip
import random
from dataclasses import astuple

import pytest

from mannerly.parse import urls
from mannerly.replay.robots import RobotsFile
from mannerly.rules.robots import Robots

AGENT = "mannerly/1.0 (+me@example.org)"
PIECES = [*"//ab*$é[%.~|+", "?x=1", "%61", "%2f", "%C3%A9", "%2A"]
AGENTS = ["*", "*", "mannerly", "Mannerly/2", "mannerly2", "mannerly-news", "other", "* other", ""]
DELAYS = ["1", "0,5", "2 seconds", "5m", "-1", "soon", "1e1"]
DRESSINGS = [
    str.encode,
    str.encode,
    lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    lambda text: text.encode("utf-16"),
    lambda text: text.encode("utf-16-be"),
    lambda text: text.encode("cp1252"),
    lambda text: gzip.compress(text.encode(), mtime=0),
    lambda text: ("<html><p>" + text.replace("\n", "<br>")).encode(),
]


def path(pick):
    return "".join(["/" * (pick.random() < 0.9), *pick.choices(PIECES, k=pick.randrange(4))])


def line(pick):
    key, value = pick.choice(
        [
            *[(pick.choice(["User-agent", "user agent"]), pick.choice(AGENTS))] * 3,
            *[(pick.choice(["Disallow", "Disallow", "disalow", "Allow", "ALLOW"]), path(pick))] * 6,
            ("Crawl-delay", pick.choice(DELAYS)),
            ("Request-rate", pick.choice(["1/5", "30/1m", "2/s", "0/1", "1/"])),
            ("Visit-time", pick.choice(["0100-0600", "22:30 - 04:00", "1-6", "0100-2560"])),
            (pick.choice(["Sitemap", "Host", "Nonsense"]), "x"),
        ]
    )
    return key + pick.choice([": ", ": ", ":", " : ", " "]) + value + pick.choice(["", "", " # note"])


@pytest.mark.parametrize("seed", range(5))
def test_the_two_readers_agree_and_the_check_never_asks_for_a_longer_delay(seed):
    pick, denials, delays = random.Random(seed), 0, 0
    for _ in range(400):
        body = pick.choice(DRESSINGS)("\n".join(line(pick) for _ in range(pick.randrange(2, 14))))
        ours, gates = RobotsFile(body, AGENT), Robots.parse(body, "mannerly")
        assert ours.delay <= gates.delay, body
        assert ours.hours <= {astuple(hours) for hours in gates.hours}, body
        delays += ours.delay > 0
        for url in (urls.resolve(f"http://a.example/{path(pick)[1:]}") for _ in range(8)):
            assert (ours.forbidding(url) is None) == gates.allows(url), (body, url)
            denials += not gates.allows(url)
    assert denials > 100
    assert delays > 10


@pytest.mark.parametrize(
    ("text", "delay"),
    [
        ("User-agent: *\nCrawl-delay: 2.5", 2.5),
        ("User-agent: *\nCrawl-delay: 2\nRequest-rate: 10/1m", 6),
        ("User-agent: *\nCrawl-delay: 9\nDisallow:\nUser-agent: mannerly\nCrawl-delay: 1", 1),
        ("User-agent: other\nCrawl-delay: 9\nUser-agent: *\nDisallow:", 0),
        ("User-agent: *\nContent-Signal: search=yes\n\nUser-agent: *\nCrawl-delay: 10", 10),
    ],
)
def test_a_delay_is_that_of_our_own_group(text, delay):
    assert RobotsFile(text.encode(), AGENT).delay == Robots.parse(text.encode(), "mannerly").delay == delay


def test_many_wildcards_do_not_backtrack():
    file = RobotsFile(b"User-agent: *\nDisallow: /" + b"*a" * 50 + b"b$", AGENT)
    assert file.forbidding("http://a.example/" + "a" * 5000) is None
