"""What is kept of a page."""

import json
import random

import pytest

from mannerly.parse.html import Page
from mannerly.parse.maintext import article, extract, main_text

WORDS = "the harbour pilot guides a ship through fog and past old buoys while gulls circle over its deck"
MENU = (
    '<div class="top"><ul><li><a href="/">Home</a><li><a href="/shop">Shop</a></ul></div><nav>Sign in</nav>'
)


def sentences(seed, count=1):
    pick = random.Random(seed).choices
    return [" ".join(pick(WORDS.split(), k=40)).capitalize() + "." for _ in range(count)]


def paragraphs(texts, attributes=""):
    return "".join(f"<p {attributes}>{text}</p>" for text in texts)


def load(html):
    return Page(html.encode(), "http://a.test/", "text/html; charset=utf-8")


STORY = sentences("story", 5)


@pytest.mark.parametrize(
    "template",
    [
        '<div class="document"><div class="body" role="main">{}</div><div>Next topic</div></div>',
        '<p>Menu</p><article class="md-content__inner"><a class="md-content__button">Edit</a>{}',
        '<article><div class="theme-doc-markdown">{}</div><footer>Edit this page</footer></article>',
        '<div id="mw-content-text"><div id="toc">Contents</div>{}<div class="navbox">See all</div></div>',
    ],
)
def test_documentation_is_kept_whole_and_alone(template):
    content = (
        '<section id="comments"><h2>Comments</h2><p>Short.</p><ul><li><a href="/a">A link</a></ul></section>'
    )
    assert main_text(load(MENU + template.format(content))) == "## Comments\n\nShort.\n\n- A link"


def test_a_wiki_page_has_its_title_but_no_edit_links_or_citation_marks():
    html = """<h1 id="firstHeading">Fog</h1><div id="mw-content-text">
        <h2>Kinds<span class="mw-editsection">[edit]</span></h2>
        <p>Many.<sup class="reference">[1]</sup></div>"""
    assert main_text(load(html)) == "# Fog\n\n## Kinds\n\nMany."


def test_every_tab_of_a_listing_is_kept():
    html = """<div class="theme-doc-markdown"><ul role="tablist"><li>npm<li>yarn</ul>
        <div role="tabpanel"><pre>npm i</pre></div><div role="tabpanel" hidden><pre>yarn</pre></div>"""
    assert main_text(load(html), markdown=False) == "npm i\n\nyarn"


@pytest.mark.parametrize("name", ["comment", "comentario", "kommentar"])
def test_an_article_comes_without_menus_comments_or_furniture(name):
    comments = "".join(f'<div class="{name}"><p>{text}</p></div>' for text in sentences("readers", 8))
    letter = f'<div class="newsletter-box">{paragraphs(sentences("letter"))}</div>'
    html = (
        f"{MENU}<article><h1>Fog</h1>{paragraphs(STORY)}{letter}</article>{comments}<footer>Imprint</footer>"
    )
    assert main_text(load(html)) == "\n\n".join(["# Fog", *STORY])


@pytest.mark.parametrize(("wrapper", "each"), [("post has-comments", ""), ("post", 'class="modal-text"')])
def test_a_misleading_name_does_not_cost_the_article(wrapper, each):
    html = f'{MENU}<div class="{wrapper}">{paragraphs(STORY, each)}</div><div>Imprint</div>'
    assert "\n\n".join(STORY) in main_text(load(html))


def test_a_blog_post_keeps_its_code_and_tables():
    html = f"""{MENU}<h1>Buoys</h1><div class="entry-content">{paragraphs(STORY[:3])}
        <h2>Setup</h2><div>Run:</div>
        <div class="widget"><pre class="lang-sh">a  \\\n    b</pre></div>
        <table><tr><th>k<th>v<tr><td>1<td>2</table>{paragraphs(STORY[3:])}</div>"""
    middle = "## Setup\n\nRun:\n\n```sh\na  \\\n    b\n```\n\n| k | v |\n| --- | --- |\n| 1 | 2 |"
    assert main_text(load(html)) == "\n\n".join(["# Buoys", *STORY[:3], middle, *STORY[3:]])


def test_an_article_that_is_only_in_json_ld_is_found():
    data = json.dumps({"@type": "NewsArticle", "articleBody": " ".join(STORY)})
    assert main_text(
        load(f'<script type="application/ld+json">{data}</script><div>Loading</div>')
    ) == " ".join(STORY)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("", ""),
        ("<frameset><frame src=a></frameset>", ""),
        ("<script>x</script>", ""),
        ("hi", "hi"),
        ("<h1>One</h1><div>two</div><a href=/>three</a>", "# One\n\ntwo\n\nthree"),
        ("<nav>only a menu</nav>", "only a menu"),
        ("<body hidden><p>shown by a script", "shown by a script"),
        ('<div class="td-content"></div><p>elsewhere', "elsewhere"),
    ],
)
def test_a_tiny_page_loses_nothing(html, text):
    assert main_text(load(html)) == text


def test_a_page_too_large_for_a_vote_keeps_all_but_its_landmarks():
    text = main_text(load("<nav>Sign in</nav>" + "<p>line" * (article.MAX_BLOCKS + 1)))
    assert text.split() == ["line"] * (article.MAX_BLOCKS + 1)


def test_an_article_under_thousands_of_unclosed_tags_is_found():
    assert "\n\n".join(STORY) in main_text(load("<div>" * 3000 + paragraphs(STORY)))


def test_a_tag_left_open_in_every_paragraph_does_not_cost_the_later_ones():
    story = sentences("long", 300)
    assert main_text(load("".join(f"<div>{text}" for text in story))) == "\n\n".join(story)


def test_reading_leaves_no_trace_in_the_page_or_the_process():
    page = load(f"{MENU}<article>{paragraphs(STORY)}</article>")
    before = page.tree.html
    assert {main_text(page) for _ in range(5)} == {"\n\n".join(STORY)}
    assert page.tree.html == before


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<div>Menu</div><main><p>Closed today.</main><a href=/>Home</a>", "Closed today."),
        ("<div>Menu</div><div role=main>Closed today.</div>", "Closed today."),
        ("<main></main><p>Closed today.", "Closed today."),
        ("<p>One<main>Two</main><main>Three</main>", "One\n\nTwo\n\nThree"),
    ],
)
def test_without_a_vote_the_page_is_believed_about_its_main_element(html, text):
    assert main_text(load(html)) == text


def test_the_user_can_say_what_the_text_is():
    page = load(f"{paragraphs(STORY)}<aside><p>High at <a href=t>six</a>.<p class=ad>Buy rope.</aside>")
    assert extract(page, select="aside, aside p", drop=".ad").text == "High at six."
    assert "[six](" in extract(page, select="aside", links=True).text
