"""How content is written. Each case stands in a documentation page, where all of it is kept."""

import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from mannerly.parse.html import Page
from mannerly.parse.maintext import extract


def written(html, **options):
    page = Page(
        f'<div class="theme-doc-markdown">{html}</div>'.encode(), "http://a.test/", "text/html; charset=utf-8"
    )
    return extract(page, **options).text


def rendered(markdown):
    return LexborHTMLParser(MarkdownIt("commonmark").enable("table").render(markdown))


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('<h2><b>Use</b> <code>x</code><a href="#use">¶</a></h2>text', "## Use `x`\n\ntext"),
        ('<p class="admonition-title">Warning</p><p>Hot.</p>', "**Warning**\n\nHot."),
        ('<span class="c-expr sig-inline"><span>void</span>*</span>', "`void*`"),
        (
            '<aside class="footnote">[4] <span class="backrefs">(1,2)</span><p>a</p><p>b</p></aside>',
            "[4] a\n\nb",
        ),
        ("<p>a <em>b </em><strong>c</strong> <a href=/d>d</a><!-- e --></p>", "a *b* **c** d"),
        ("<p><b>a</b><b>b</b> <b> </b>c<i>(d)</i></p>", "**ab** c(d)"),
        ("a<br>b<br> <br>c", "a\nb\n\nc"),
        ("<p><code>a`b</code> snake_case 2 * 3</p>", "`` a`b `` snake_case 2 * 3"),
        ("<p>2<sup>31</sup> on the 1<sup>st</sup></p>", "2^31 on the 1st"),
        ("<p><ruby>漢<rt>kan</rt></ruby>字</p>", "漢字"),
        ('<p>so <math alttext="x_1^2"><mi>x</mi></math></p>', "so $x_1^2$"),
        ("<ul><li>a<ol><li>b<li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"),
        ("<ol start=9><li><p>a<p>b<li>c</ol>", "9. a\n\n   b\n10. c"),
        ("<blockquote><p>a<ul><li>b</ul></blockquote><blockquote>c</blockquote>", "> a\n>\n> - b\n\n> c"),
        ("<ul><li>run<pre>a\n\n  b</pre></ul>", "- run\n\n  ```\n  a\n\n    b\n  ```"),
        ('<dl><dt class="sig"><b>f</b>(<em>*a</em>)<dd>Does.</dl>', "`f(*a)`\n\nDoes."),
        ("<details><summary>More</summary>hidden at first</details>", "More\n\nhidden at first"),
    ],
)
def test_structure_is_kept(html, markdown):
    assert written(html) == markdown


@pytest.mark.parametrize(
    "html",
    [
        '<div class="highlight-python notranslate"><div class="highlight">'
        "<pre>if a:\n\t<span class=comment>b</span>\n</pre>",
        '<pre class="language-python"><code><span>if a:<br></span><span>\tb<br></span></code>'
        "<button>Copy</button></pre>",
        '<pre data-language="python"><code><div><div>if a:</div></div><div><div>\tb</div></div></code></pre>',
        '<pre><code class="hljs language-Python">'
        "<span class=linenos>1</span>if a:\n<span class=linenos>2</span>\tb",
        '<div class="language-python"><table><tr><td class=linenos><pre>1\n2</pre>'
        "<td><div><pre>if a:\n\tb</pre></table>",
        '<div class="mw-highlight mw-highlight-lang-python"><pre>if a:\n\tb</pre></div>',
    ],
)
def test_highlighted_code_keeps_its_language_and_white_space(html):
    assert written(html) == "```python\nif a:\n\tb\n```"


def test_a_fence_is_longer_than_any_in_the_code():
    assert written("<pre>```\nx\n```</pre>") == "````\n```\nx\n```\n````"


def test_table_cells_stay_in_their_columns():
    html = """<table><caption>Sizes</caption><tr><th>a<th>b<th>c
        <tr><td rowspan=2><code>x|y</code><td colspan=2>wide<tr><td><p>one<p>two<td>last</table>"""
    assert written(html).splitlines() == [
        "Sizes",
        "",
        "| a | b | c |",
        "| --- | --- | --- |",
        r"| `x\|y` | wide |  |",
        "|  | one<br>two | last |",
    ]


def test_a_table_without_a_header_does_not_get_one():
    assert (
        written("<table><tr><td>a<td>b<tr><td>c<td>d</table>")
        == "|  |  |\n| --- | --- |\n| a | b |\n| c | d |"
    )


def test_a_table_for_layout_is_read_as_blocks():
    html = "<table><tr><td>left<td><table><tr><th>a<tr><td>b</table><tr><td>x<td><pre>1\n 2</pre></table>"
    assert written(html) == "left\n\n| a |\n| --- |\n| b |\n\nx\n\n```\n1\n 2\n```"


@pytest.mark.parametrize(
    "rows", ["<tr><th colspan=99999 rowspan=99999>a" * 500, "<th>a" * 500 + "<tr><td>a" * 500]
)
def test_spans_and_ragged_rows_cannot_multiply_a_table(rows):
    text = written(f"<table>{rows}</table>")
    assert text.count("a") == rows.count(">a")
    assert len(text) < 5 * len(rows)


def test_deep_nesting_loses_no_text():
    text = written("<ul><li><b>x" * 1500)
    assert text.count("x") == 1500
    assert max(map(len, text.splitlines())) < 40


def test_plain_text_has_no_markup():
    html = "<h1>T</h1><blockquote><b>a</b> *b*</blockquote><pre> c</pre><table><th>d<th>e</table><li>f"
    assert written(html, markdown=False) == "T\n\na *b*\n\n c\n\nd\te\n\n- f"


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.text("ab1 .*_`#>-+=~[]():<&;\\!|", min_size=1, max_size=12).filter(str.strip))
def test_a_pages_text_is_never_read_as_markup(text):
    body = rendered(written(f"<p>{escape(text)}</p>")).body
    assert [(node.tag, node.text(deep=False)) for node in body.iter()] == [("p", " ".join(text.split()))]


@settings(derandomize=True, deadline=None)
@given(st.text("ab \n`~>-<&", max_size=30))
def test_code_survives_within_lists_and_quotes(text):
    code = f"x{text}x"
    markdown = written(f"<ol><li>a<blockquote><pre>{escape(code)}</pre></blockquote></ol>")
    assert rendered(markdown).css_first("li blockquote pre").text() == code + "\n"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>2.5</sup> and 10<sup>−3</sup>", "10^2.5 and 10^−3"),
        ("x<sup>n+1</sup>, 2<sup>2<sup>n</sup></sup>, 2<sup>3</sup>4", "x^(n+1), 2^(2^n), 2^(3)4"),
        ("H<sub>2</sub>O, a<sub>i</sub>b, log<sub>10</sub>2", "H_2O, a_(i)b, log_(10)2"),
        ("Na<sup>+</sup> Tea<sup>®</sup>", "Na^+ Tea®"),
        ('in 1990<sup><a href="#n1">1</a></sup>', "in 1990[1]"),
        ("<del>45</del> 30", "~~45~~ 30"),
        ('<span style="text-decoration: line-through">$45 </span>$30', "~~$45~~ $30"),
        ("<s><p>one<p>two</s>", "~~one~~\n\n~~two~~"),
        ('a<span style="color:red; display: none">x</span><i hidden>y</i> b', "a b"),
        ('a<div style="visibility:hidden">x</div>b', "a b"),
        ('<div class="faq"><button>Why?</button><div style="display:none">So.</div></div>', "Why?\n\nSo."),
        ("春天河水上\n  涨<a href=/>得</a>\n很快", "春天河水上涨得很快"),
        ("봄이\n왔다 和\nlatin", "봄이 왔다 和 latin"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>字", "漢字"),
        ('<span class="a">Size</span><span class="b">12</span><span class="c">34</span>', "Size 12 34"),
        ('<span class="dropcap">T</span><span class="rest">he</span>', "The"),
        ("<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math>", r"$\frac{3}{4}$"),
        (
            "<math><msqrt><msup><mi>x</mi><mn>2</mn></msup><mo>+</mo><mn>1</mn></msqrt></math>",
            r"$\sqrt{x^{2} + 1}$",
        ),
        ("<math><mroot><mi>x</mi><mn>3</mn></mroot></math>", r"$\sqrt[3]{x}$"),
        ('<script type="math/tex">a_1</script>', "$a_1$"),
        ('<img class="formulaInl" alt="$ a_1 $" src="f.png">', "$a_1$"),
        (
            '<span class="katex"><math><semantics><mi>x</mi><annotation encoding="application/x-tex">x^2'
            '</annotation></semantics></math><span class="katex-html">x2</span></span>',
            "$x^2$",
        ),
    ],
)
@pytest.mark.parametrize("markdown", [True, False])
def test_the_text_says_what_the_page_says(html, text, markdown):
    assert written(html, markdown=markdown) == text


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("so $x_{n} + y^{*}$ and *", r"so $x_{n} + y^{*}$ and \*"),
        (r"\(a_{1}^*\) \[\sum_{i} b\]", r"$a_{1}^*$ $$\sum_{i} b$$"),
        ("$5 or *6* for $7", r"$5 or \*6\* for $7"),
        ("$a_1&lt;img src=x&gt;$", "$a_1< img src=x>$"),
        ("~~kept~~", r"\~\~kept\~\~"),
        ("<h2>C #</h2>", r"## C \#"),
    ],
)
def test_tex_is_left_alone_and_nothing_else_is(html, markdown):
    assert written(html) == markdown


@pytest.mark.parametrize(
    "html",
    [
        "<pre><table><tr><td class=line-number>1<td>a:<tr><td>2<td>\n<tr><td>3<td>  b</table></pre>",
        '<table class="js-file-line-container">\n<tr>\n<td class=blob-num></td>\n<td>a:</td>\n</tr>\n'
        "<tr><td class=blob-num><td>\n<tr><td class=blob-num><td>  b</table>",
        "<div class=fragment><div class=line>a:</div>\n<div class=line></div>\n<div class=line>  b</div>\n"
        "<div class=ttc>A tooltip</div></div>",
        "<pre><span class=line>a:</span><span class=line></span><span class=line>  b</span></pre>",
        "<pre><span class=line>a:</span>\n<span class=line></span>\n<span class=line>  b</span></pre>",
        "<div class=CodeMirror-code><pre>a:</pre><pre>\u200b</pre><pre>  b</pre></div>",
        "<table><tr><td><pre>1\n2\n3</pre><td><pre>a:\n\n  b</pre></table>",
        '<code style="white-space: pre">a:\n\n  b</code>',
    ],
)
def test_code_keeps_its_lines_however_they_are_laid_out(html):
    assert written(html) == "```\na:\n\n  b\n```"


def test_a_table_of_listings_names_the_column_of_each():
    html = "<table><tr><th>Example<th>Output:<tr><td><pre>a\nb</pre><td><pre>1</pre></table>"
    assert written(html) == "**Example:**\n\n```\na\nb\n```\n\n**Output:**\n\n```\n1\n```"


def test_numbers_in_a_table_are_not_taken_for_line_numbers():
    assert written("<table><tr><td><pre>7</pre><td>days</table>", markdown=False).split() == ["7", "days"]


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (
            'see <a href="a b(1).html#x"> the <b>[big]</b> one </a>.',
            r"see [the **\[big\]** one](http://a.test/a%20b%281%29.html#x) .",
        ),
        ('Now!<a href="#top">up</a>', r"Now\![up](http://a.test/#top)"),
        ('<a href="javascript:go()">go</a> <a href="mailto:a@b.test">mail</a>', "go [mail](mailto:a@b.test)"),
        (
            'a <a href="/big"><img data-src="s.png" src="data:," alt="A [b]"></a>',
            r"a [![A \[b\]](http://a.test/s.png)](http://a.test/big)",
        ),
        ('a<img src="pixel.gif" width=1 height=1>', "a"),
        (
            '<table><th>a<th>b<tr><td><img src="y.png" alt="yes"><td>c</table>',
            "| a | b |\n| --- | --- |\n| ![yes](http://a.test/y.png) | c |",
        ),
    ],
)
def test_links_and_images_are_kept_if_asked(html, markdown):
    assert written(html, links=True) == markdown


TAGS = (
    "<p> <pre> <code> <table> <tr> <td> <th> <caption> <ul> <ol> <li> <h1> <h2> <dt> <sup> <sub> <del> <b> "
    "<br> <math> <mfrac> <msup> <mi> <blockquote> <nav> <button> <div> </div> </table> </pre> </sup> "
    "</math> </li> x 1 $ \\( ` | &#12; &#0; &#x2028; &shy; &nbsp; 河 \U0001f41f"
)
PIECES = [
    *TAGS.split(),
    "\n",
    " ",
    "<a href=#n>",
    "<img src=i>",
    "<td colspan=0 rowspan=3>",
    "<div class=fragment>",
    "word. " * 60,
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.booleans())
def test_no_markup_raises_or_leaves_a_control_character(pieces, markdown):
    page = Page("".join(pieces).encode(), "http://a.test/", "text/html; charset=utf-8")
    found = extract(page, markdown=markdown, links=True)
    assert not re.search("[\0-\x08\x0b-\x1f]", found.text)
    assert all(0 < len(chunk.text) <= 50 for chunk in found.chunks(50))


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ('<tr><th class="sr-only">Plan<th>Free<tr><th>Seats<td>1', ["| Plan | Free |", "| Seats | 1 |"]),
        (
            '<tr><th>N<th>Old<th>New<tr><td>Tea<td style="visibility:hidden">0<td>5'
            "<tr><td hidden>0<td>Rum<td>4",
            ["| N | Old | New |", "| Tea |  | 5 |", "| Rum | 4 |  |"],
        ),
        ("<thead><tr><th rowspan=2>N<th>P<tbody><tr><td>Tea<td>5", ["| N | P |", "| Tea | 5 |"]),
        ("<tr><th>N<th>P<tr><td rowspan=0>Tea<td>5<tr><td>6", ["| N | P |", "| Tea | 5 |", "|  | 6 |"]),
        (
            "<tr><th>N<th>P<tr><td rowspan=2>Tea<td rowspan=2>5<tr><tr><td>Rum<td>6",
            ["| N | P |", "| Tea | 5 |", "| Rum | 6 |"],
        ),
        (
            "<tr><th colspan=24>Hours<th>Sum<tr>" + "<td>1" * 24 + "<td>24",
            ["| Hours |" + "  |" * 23 + " Sum |", "| 1 " * 24 + "| 24 |"],
        ),
        (
            "<tr><th>A<th>B<th>C<th>D<tr><td><img src=y.png alt=Yes>"
            "<td><svg></svg><span class=sr-only>No</span>"
            '<td><i class="fa fa-check"></i><td><img src=/i/spacer.gif>',
            ["| A | B | C | D |", "| Yes | No | ✓ |  |"],
        ),
    ],
)
def test_each_value_stands_under_its_header(rows, lines):
    assert [line for line in written(f"<table>{rows}</table>").split("\n") if "---" not in line] == lines


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (
            "<li><input type=checkbox checked disabled> a<li><input type=checkbox disabled> b<li><input>c",
            "- ☑ a\n- ☐ b\n- c",
        ),
        ('<p>Windows <img alt="❌" src=b.svg><img alt=Logo src=c.svg></p>', "Windows ❌"),
        ("<p><span class=c1>In 19</span><span class='c2 c7'>84</span></p>", "In 1984"),
        ('<p>10<span style="vertical-align: super">6</span> cells</p>', "10^6 cells"),
        ("<p>1<sup>1</sup>&frasl;<sub>2</sub> cups</p>", "1 1/2 cups"),
        ("<pre>wait = <del>30</del><ins>60</ins> * 10<sup>3</sup></pre>", "```\nwait = [-30-]60 * 10^3\n```"),
        ("<p><code>make<br>\nmake install</code></p>", "`make`\n`make install`"),
        ('<p>See <a href="#s5">§ <span>5</span></a>.</p>', "See § 5."),
        ("<li>Click <button>Save</button>.<li>Tea <button>Buy</button>", "- Click Save.\n- Tea"),
        ("<ol reversed><li>Silver<li>Gold</ol>", "2. Silver\n1. Gold"),
        ("<ol type=a><li>Pay<li><p>Be quiet<p>Always</ol>", "- (a) Pay\n- (b) Be quiet\n\n  Always"),
        ("<ol type=I start=9><li>Pay</ol>", "- (IX) Pay"),
        ("<p>Next, open the <a href=/x>menu</a> and set up your account.</p>", None),
        ("<p>Top speed is up to 40 knots; see <a href=/x>the table</a>.</p>", None),
        (
            "<p>These are now obsolete:<ul><li><a href=#a>ftp</a><li><a href=#b>ssl</a>"
            "<li><a href=#c>md5</a></ul>",
            "These are now obsolete:\n\n- ftp\n- ssl\n- md5",
        ),
    ],
)
def test_the_text_says_what_a_reader_sees(html, markdown):
    assert written(f"<p>Intro</p>{html}") == f"Intro\n\n{markdown or re.sub('<.*?>', '', html)}"


def test_a_group_in_a_regular_expression_is_no_formula():
    said = r"Run s/\(foo_bar\)/x/ or \(old_name\)."
    assert rendered(written(f"<p>{said}</p>")).text().strip() == said
