"""What is kept of a page."""

import json
import random

import pytest

from mannerly.parse.html import Page
from mannerly.parse.maintext import extract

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


def main_text(page, **options):
    return extract(page, **options).text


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
    assert main_text(load(html)).removeprefix("# Fog\n\n") == "\n\n".join(STORY)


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


def test_a_page_of_many_blocks_keeps_them_all():
    lines = [f"Line {n}" for n in range(6000)]
    assert main_text(load("<nav>Sign in</nav>" + paragraphs(lines))) == "\n\n".join(lines)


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
def test_a_tiny_page_is_believed_about_its_main_element(html, text):
    assert main_text(load(html)) == text


def test_the_user_can_say_what_the_text_is():
    page = load(f"{paragraphs(STORY)}<aside><p>High at <a href=t>six</a>.<p class=ad>Buy rope.</aside>")
    assert extract(page, select="aside, aside p", drop=".ad").text == "High at six."
    assert "[six](" in extract(page, select="aside", links=True).text


def story(middle):
    return load(
        f"{MENU}<article><h1>Fog</h1>{paragraphs(STORY[:3])}{middle}{paragraphs(STORY[3:])}</article>"
    )


@pytest.mark.parametrize("name", ["admonition admonition-you-can-t-share-nets", "note", "callout x7f3"])
def test_a_note_amid_the_text_stays_whatever_its_class(name):
    assert "Never tie two nets." in main_text(story(f'<div class="{name}"><p>Never tie two nets.</p></div>'))


def test_an_article_in_many_wrapped_blocks_keeps_each():
    part = '<div class="section"><div class="inner"><div class="text"><h2>Step {}</h2><p>{}</div></div></div>'
    text = main_text(load(f"{MENU}<h1>Guide</h1>" + "".join(part.format(*pair) for pair in enumerate(STORY))))
    assert text == "# Guide\n\n" + "\n\n".join(f"## Step {n}\n\n{one}" for n, one in enumerate(STORY))


def test_streamed_parts_are_read_in_their_places_and_not_what_stood_in_for_them():
    html = f"""{MENU}<main><p>{STORY[0]}</p><!--$?--><template id="B:0"></template>Wait<p>Loading</p><!--/$-->
        <p>{STORY[3]}</p></main><div hidden id="S:0"><p>{STORY[1]}</p><template id="P:1"></template></div>
        <div hidden id="S:1"><p>{STORY[2]}</p></div>"""
    assert main_text(load(html)) == "\n\n".join(STORY[:4])


@pytest.mark.parametrize("wrapper", ['<div style="display:none">', "<nav>"])
def test_a_page_that_is_hidden_as_a_whole_is_read(wrapper):
    assert "\n\n".join(STORY) in main_text(load(f"<p>Loading</p>{wrapper}{paragraphs(STORY)}"))


def test_a_page_in_chinese_is_weighed_by_what_it_says():
    lines = [
        f"第{n}天，春天河水上涨得很快，渡口的船只都停在岸边，等着天气转晴以后再出发。" for n in range(12)
    ]
    links = "".join(f'<li><a href="/{n}">相关阅读之{n}</a>' for n in range(20))
    html = f"<div><div>{paragraphs(lines)}</div><div><ul>{links}</ul></div></div>"
    assert main_text(load(html)) == "\n\n".join(lines)


MANUAL = """<h1>Nets</h1>
    <ul><li><a href="#a">Knots</a><li><a href="#b">Floats</a><li><a href="#c">See also</a></ul>
    <div class="section" id="navigation"><h2>Navigation</h2><p>By the stars.</div>
    <div class="table-contents">
    <table><tr><th>Package<th>Use<tr><td><a href="/k">knots-for-nets</a><td>Tie</table></div>
    {}<dl><dt><code>-k</code><dd>Knots.</dl><h2>See also</h2><ul><li><a href="/f">floats(1)</a></ul>"""


@pytest.mark.parametrize("head", ['<meta name="generator" content="DocBook XSL">', ""])
def test_a_manual_of_any_make_is_whole_but_for_its_contents_and_steps(head):
    steps = '<p>Next: <a href="b">Boats</a>, Up: <a href="/">Top</a></p>'
    text = main_text(load(head + steps + MANUAL.format(paragraphs(STORY)) + steps), markdown=False)
    assert text.split("\n\n") == [
        *("Nets", "Navigation", "By the stars.", "Package\tUse\nknots-for-nets\tTie"),
        *(*STORY, "-k", "Knots.", "See also", "- floats(1)"),
    ]


def test_a_reference_keeps_the_entries_that_repeat_each_other():
    entry = """<div class="func"><div><h4 id="f{0}">open{0}(Port)</h4></div><div><div>Since 2.0</div></div>
        <div><div><p>Opens <code>Port</code>.</p></div></div></div>"""
    entries = "".join(map(entry.format, range(30)))
    text = main_text(load(f"{MENU}<div><h1>Ports</h1>{paragraphs(STORY)}{entries}</div>"))
    assert (text.count("#### open"), text.count("Since 2.0"), "Shop" in text) == (30, 30, False)


def test_a_story_comes_without_its_dateline_captions_and_teasers():
    teasers = "".join(f'<div><a href="/{n}">Ten more things to know of buoy {n}</a></div>' for n in range(4))
    html = f"""<title>Fog | Harbour News</title><meta property="og:title" content="Fog">{MENU}
        <div><h1>Fog</h1><div>3 March 2025, 14:00</div>{paragraphs(STORY[:3])}
        <figure><figcaption>The pilot boat at dawn</figcaption></figure>
        {paragraphs([*STORY[3:], "It lifted."])}{teasers}</div>"""
    assert main_text(load(html)) == "\n\n".join([*STORY, "It lifted."])


def test_what_a_style_sheet_shows_once_is_said_once():
    card = f"<div><h2>Ankle socks</h2><p>{STORY[0]}</p></div>"
    steps = "".join(f"<li><div>{n}</div><p>{STORY[n]}</p>" for n in (1, 2))
    html = f'<meta property="og:title" content="Socks"><main>{card * 3}<ol>{steps}</ol></main>'
    assert main_text(load(html)) == f"## Ankle socks\n\n{STORY[0]}\n\n1. {STORY[1]}\n2. {STORY[2]}"


def test_asking_for_links_does_not_change_which_text_is_kept():
    page = story('<figure><img src="fog.png" alt="Fog"></figure>')
    assert main_text(page, links=True).replace("![Fog](http://a.test/fog.png)\n\n", "") == main_text(page)
    assert "fog.png" in main_text(page, links=True)
