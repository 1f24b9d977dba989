import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mannerly.parse.html import Page, TooDeep, check_selector

URL = "https://a.example/d/page"


def page(markup):
    return Page(markup.encode(), URL)


def numbered(template, count):
    return "".join(template.format(n) for n in range(count))


def test_the_title_is_the_first_that_is_no_drawings():
    assert (
        page("<svg><g><title>a</title><title>b</title></g></svg><title> A\n &amp; B </title>").title
        == "A & B"
    )
    assert page("<title> </title>").title is None


def test_metas_have_lower_case_names():
    found = page('<meta NAME=" Robots" content=NoIndex><meta name=x><meta charset=utf-8>').metas
    assert found == [("robots", "NoIndex"), ("x", "")]


def test_hrefs_are_distinct_raw_and_in_order():
    found = page(
        '<link href=style><a href="b#1"></a><a href="#top"></a><area href="?a=1&copy=2">'
        "<a href=b></a><a href></a>"
        '<a rel="ugc,NoFollow" href=no></a><iframe src=c></iframe><!-- <a href=old> --><noscript><a href=d>'
    )
    assert found.hrefs() == ["b", "?a=1&copy=2", "c", "d"]
    assert page("<frameset><frame src=menu></frameset>").hrefs() == ["menu"]


def test_a_selector_picks_links_or_what_holds_them():
    found = page("<link id=n href=n><nav><a rel=nofollow href=a></a><p><a href=b#x></a></nav><a href=c>")
    assert found.select_hrefs("nav, #n") == ["n", "a", "b"]


def test_the_next_page_and_the_feeds_are_found():
    found = page(
        "<link rel=alternate hreflang=de href=de><link rel=alternate type=application/atom+xml href=/atom>"
        '<a rel="nofollow Next" href=2></a>'
    )
    assert (found.next_href(), found.feeds()) == ("2", ["https://a.example/atom"])
    assert page("<a href=2>next</a>").next_href() is None


@pytest.mark.parametrize(
    ("head", "url"),
    [
        ("<base target=_top><base href=/one/><base href=/two/>", "https://a.example/one/x"),
        ("<!-- <base href=/old/> -->", "https://a.example/d/x"),
        ("<base href='javascript:;'>", "https://a.example/d/x"),
    ],
)
def test_links_resolve_against_the_first_real_base(head, url):
    assert page(head).resolve("x") == url


def test_a_legacy_page_is_decoded_and_sends_its_queries_in_its_encoding():
    found = Page(b'<title>\xe9</title><a href="?q=\xe9">', URL, "text/html; charset=latin1")
    assert (found.title, found.resolve(*found.hrefs())) == ("é", URL + "?q=%E9")


@pytest.mark.parametrize("content", ["0;url=/new", " 0 , URL = '/new' x", "0.5; /new", "1;url=/new#top"])
def test_an_immediate_refresh_is_a_redirect(content):
    assert (
        page(f'<noscript></noscript><meta content="{content}" http-equiv=Refresh>').refresh
        == "https://a.example/new"
    )


@pytest.mark.parametrize(
    "markup",
    [
        '<meta http-equiv=refresh content="300;url=/logout">',
        '<meta http-equiv=refresh content="0">',
        '<meta http-equiv=refresh content="0;url=page#top">',
        '<meta http-equiv=refresh content="url=/new">',
        '<noscript><meta http-equiv=refresh content="0;url=/nojs"></noscript>',
        '<head><noscript><img src=pixel><meta http-equiv=refresh content="0;url=/nojs"></noscript>',
    ],
)
def test_any_other_refresh_is_not(markup):
    assert page(markup).refresh is None


@pytest.mark.parametrize(
    "flaw",
    [
        '<script src="a.js"/>',
        '<SCRIPT src="a.js" /></script>',
        "<script>let a = 1 <b;",
        "<script>document.write('<script src=\"a\"/><!-- <title>')</script>",
        "<title/>",
        "<title>unclosed</head><body>",
        "<style>p {}",
        "<iframe/>",
        "<textarea/>",
        "<!-- unclosed",
        "<!-->",
        "<!-- <script> --!>",
        "\0\0",
        "</body></html>",
    ],
)
@pytest.mark.parametrize("end", ["", "<svg><title>icon</title></svg><style></style><iframe></iframe>"])
def test_broken_markup_costs_neither_links_nor_text(flaw, end):
    found = page(f"{flaw}<p>kept <a href=x>link</a></p>{end}")
    assert (found.hrefs(), found.text()) == (["x"], "kept link")


def test_a_self_closed_script_does_not_reach_to_the_end_of_the_next():
    assert page("<script src='a'/><a href=x></a><script>b()</script>").hrefs() == ["x"]


def test_text_is_what_a_reader_sees():
    found = page(
        "<h1>Big\n <b>ne</b>ws</h1>one<br>two<script>x</script><p hidden>x</p><!--x--><ul><li>a<li>b"
    )
    assert found.text() == "Big news\none\ntwo\na\nb"


@pytest.mark.parametrize(
    "block",
    [
        '[{"a": 1}, {"b": "//x,]"}]',
        '{"@context": "c", "@graph": [{"a": 1}, [{"b": "//x,]"}]]}',
        '/*<![CDATA[*/ [{"a": 1,}, // note\n {"b": "//x,]"},]; /*]]>*/',
        "<!-- [{&quot;a&quot;: 1}, {&quot;b&quot;: &quot;//x,]&quot;}] -->",
    ],
)
def test_json_ld_is_read_as_templates_print_it(block):
    blocks = ["{broken", "[" * 100_000, block]
    found = page("".join(f'<script type="application/LD+json">{text}</script>' for text in blocks))
    assert found.json_ld() == [{"a": 1}, {"b": "//x,]"}]


@pytest.mark.parametrize("selector", ["", "a[", "a::attr(href)", "//a", "a >"])
def test_a_bad_selector_is_refused(selector):
    check_selector("ul > li:not(.ad) a[href^='/p']")
    with pytest.raises(ValueError, match="not a CSS selector"):
        check_selector(selector)


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param("<div>" * 100_000, id="blocks"),
        pytest.param("<ul><li>" * 50_000, id="lists"),
        pytest.param("<b><div></b>" * 50_000, id="misnested"),
        pytest.param("<p>" + numbered("<b id={}>", 900) + "<p>x" * 900, id="reopened"),
        pytest.param("<span><a><b>x</b></a>" * 20_000, id="between-closed-ones"),
        pytest.param("<span>" * 20_000 + "</span>" * 20_000, id="closed-at-last"),
        pytest.param("<p>" + numbered("<b id={}>", 900) + "<p><i>x</i>" * 900, id="reopened-for-closed-ones"),
        pytest.param("<a" + numbered(" a{}", 50_000) + ">x</a>", id="attributes-of-a-closed-one"),
        pytest.param("<p" + numbered(" a{}", 50_000) + ">", id="attributes"),
    ],
)
def test_markup_that_would_take_quadratic_time_is_refused(markup):
    with pytest.raises(TooDeep):
        page(markup)


@pytest.mark.parametrize(
    "markup",
    [
        pytest.param("<table>" + numbered("<tr><td><font id={}><span>x", 6000) + "</table>", id="table"),
        pytest.param("<p>" + numbered("<a><code id={}><span>x</span></code></a>", 6000), id="closed"),
        pytest.param("<ul>" + "<li><p>x<br>" * 6000, id="list"),
        pytest.param("<svg>" + "<path/>" * 16_000 + "</svg>", id="drawing"),
        pytest.param("<script>" + r'"<div><\/div>",' * 16_000 + "</script>", id="script"),
        pytest.param('<img src="' + "a b " * 20_000 + '">', id="long-value"),
        pytest.param("<div>" * 4000, id="deep"),
    ],
)
def test_a_large_sloppy_page_is_read(markup):
    found = page(markup + "<a href=x>end</a>")
    assert (found.hrefs(), found.text()[-3:]) == (["x"], "end")


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([b"<title", b"<script", b"<!--", b"<svg", b"<a href=", b"/", b">", b"\xff", b"\0"])
    )
)
def test_nothing_after_a_link_can_lose_it(pieces):
    assert Page(b"<a href=first></a>" + b"".join(pieces), URL).hrefs()[0] == "first"
