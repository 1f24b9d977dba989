import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from multidict import CIMultiDict

from mannerly.parse.headers import links, retry_after, spent_limit
from mannerly.units import LONGEST

NOW = 1_800_000_000.0  # Fri, 15 Jan 2027 08:00:00 GMT
BASE = "https://a.example/items?page=1"


def headers(*lines):
    return CIMultiDict(line.split(": ", 1) for line in lines)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("0", 0),
        ("1.5", 1.5),
        ("5, 7", 7),
        (f"{NOW + 90:.0f}", 90),
        (f"{(NOW + 90) * 1000:.0f}", 90),
        ("999999999", None),
        pytest.param("9" * 5000, LONGEST, id="absurd"),
        ("Fri, 15 Jan 2027 08:01:00 GMT", 60),
        ("Friday, 15-Jan-27 08:01:00 GMT", 60),
        ("Fri Jan 15 08:01:00 2027", 60),
        ("Fri, 15 Jan 2027 09:01:00 +0100", 60),
        ("2027-01-15T08:01:00Z", 60),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 0),
        ("Wednesday, 15-Jan-70 08:00:00 GMT", 15706 * 86400),
        *((junk, None) for junk in ("", "soon", "-1", "nan", "inf", "Fri, 45 Jan 2027 08:01:00 GMT")),
    ],
)
def test_retry_after_in_all_its_forms(value, seconds):
    assert retry_after(headers(f"Retry-After: {value}"), NOW) == seconds


def test_dates_count_from_the_clock_of_the_site():
    skewed = "Date: Fri, 15 Jan 2027 07:00:00 GMT"
    assert retry_after(headers(skewed, "Retry-After: Fri, 15 Jan 2027 07:00:30 GMT"), NOW) == 30
    assert (
        spent_limit(headers(skewed, "X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 1799996430"), NOW) == 30
    )


@pytest.mark.parametrize(
    ("lines", "seconds"),
    [
        (["RateLimit-Remaining: 0", "RateLimit-Reset: 5"], 5),
        (["RateLimit: limit=100, remaining=0, reset=5"], 5),
        (['RateLimit: "burst";r=0;t=5, "day";r=9;t=900'], 5),
        (['RateLimit: "burst";r=0;t=5', 'RateLimit: "day";r=0;pk=:YQ==:;t=900'], 900),
        (['RateLimit: "a,b;r=0";r=1;t=5'], None),
        (["x-ratelimit-remaining: 0", "x-ratelimit-reset: 1800000005"], 5),
        (["X-Rate-Limit-Remaining: 0.0", "X-Rate-Limit-Reset: 1800000005000"], 5),
        (["X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 2027-01-15T08:00:05Z"], 5),
        (["X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 1799999000"], 0),
        (["X-RateLimit-Remaining-Requests: 0", "X-RateLimit-Reset-Requests: 1m30s"], 90),
        (["X-RateLimit-Remaining: 0"], 60),
        (["X-RateLimit-Remaining: 1", "X-RateLimit-Reset: 5"], None),
        (["X-RateLimit-Remaining: -1"], None),
        (["X-RateLimit-Remaining: none"], None),
        (['RateLimit-Policy: "day";q=0;w=60'], None),
        ([], None),
    ],
)
def test_a_spent_limit_says_how_long_to_wait(lines, seconds):
    assert spent_limit(headers(*lines), NOW) == seconds


def test_links_survive_commas_quotes_and_repeats():
    found = links(
        headers(
            'Link: <?ids=1,2;3>; title="a, <b>; \\"c\\""; REL="Next last"; rel=prev, </terms>;rel=license',
            'Link: </other>; rel=next; anchor="/elsewhere", <mailto:a@a.example>; rel=author',
        ),
        BASE,
    )
    assert [(link.url, link.rels) for link in found] == [
        ("https://a.example/items?ids=1,2;3", {"next", "last"}),
        ("https://a.example/terms", {"license"}),
    ]
    assert found[0].params["title"] == 'a, <b>; "c"'


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*'<>",;=\\ :-+0\udce9', "r=0", "t=", "15 Jan ", "9" * 20, "08:00"])).map(
        "".join
    )
)
def test_no_value_gives_a_wait_out_of_range_or_a_link_off_the_web(value):
    all_set = CIMultiDict(dict.fromkeys(["Retry-After", "Date", "RateLimit", "Link"], value))
    assert 0 <= (retry_after(all_set, NOW) or 0) <= LONGEST
    assert 0 <= (spent_limit(all_set, NOW) or 0) <= LONGEST
    assert all(link.url.startswith("https://") for link in links(all_set, BASE))
