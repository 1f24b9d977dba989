"""How content is written. Each case stands in a documentation page, where all of it is kept."""

from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from mannerly.parse.html import Page
from mannerly.parse.maintext import main_text


def written(html, markdown=True):
    page = Page(
        f'<div class="theme-doc-markdown">{html}</div>'.encode(), "http://a.test/", "text/html; charset=utf-8"
    )
    return main_text(page, markdown=markdown)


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
