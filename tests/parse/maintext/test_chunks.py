"""A text in pieces."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mannerly.parse.html import Page
from mannerly.parse.maintext import MainText, extract

SENTENCE = "The tide turns at six. "


def chunks(html, size, **options):
    page = Page(html.encode(), "http://a.test/", "text/html; charset=utf-8")
    return extract(page, select="body", **options).chunks(size)


def texts(html, size, **options):
    return [chunk.text for chunk in chunks(html, size, **options)]


def test_a_text_that_fits_is_one_piece_under_the_headings_that_cover_it_all():
    [chunk] = chunks("<h1 id=t>T</h1><h2>A</h2><p>a<h2>B</h2><p>b", 100)
    assert chunk == ("# T\n\n## A\n\na\n\n## B\n\nb", ["T"], "t")


def test_cuts_fall_at_the_highest_headings_that_will_do():
    html = f"""<h1>T</h1><section id=a><h2>A</h2><p>a<h3>A1</h3><p>{SENTENCE}</section>
        <h2><a name=b></a>B</h2><p>{SENTENCE * 2}<h3>B1</h3><p>{SENTENCE * 2}"""
    assert [(chunk.headings, chunk.anchor) for chunk in chunks(html, 70)] == [
        (["T", "A"], "a"),
        (["T", "B"], "b"),
        (["T", "B", "B1"], "b"),
    ]


def test_a_term_is_an_anchor_and_stays_with_its_description():
    html = f"<h1 id=t>T</h1><dl><dt id=f>f()<dd>{SENTENCE * 2}<dt id=g>g()<dd>{SENTENCE * 2}</dl>"
    assert [(chunk.text[:3], chunk.anchor) for chunk in chunks(html, 70)] == [("# T", "t"), ("g()", "g")]


def test_code_that_fits_is_not_cut_and_keeps_its_lead_in():
    html = f"<p>{SENTENCE * 2}<p>Run:<pre>one\ntwo\nthree</pre>"
    assert texts(html, 60)[1] == "Run:\n\n```\none\ntwo\nthree\n```"


def test_each_piece_of_long_code_is_fenced():
    lines = [f"  line {n}" for n in range(30)]
    pieces = [text.split("\n") for text in texts("<pre class=lang-sh>" + "\n".join(lines), 80)]
    assert {(piece[0], piece[-1]) for piece in pieces} == {("```sh", "```")}
    assert [line for piece in pieces for line in piece[1:-1]] == lines


def test_each_piece_of_a_long_table_has_its_header():
    html = "<table><th>n<th>square" + "".join(f"<tr><td>{n}<td>{n * n}" for n in range(30))
    pieces = [text.split("\n") for text in texts(html, 100)]
    assert {piece[0] for piece in pieces} == {"| n | square |"}
    assert [row for piece in pieces for row in piece[2:]] == [f"| {n} | {n * n} |" for n in range(30)]


@pytest.mark.parametrize("sentence", [SENTENCE, "潮水在六点钟转向，船只随后出港。"])
def test_a_long_paragraph_is_cut_between_sentences(sentence):
    assert {text[-3:] for text in texts(f"<h1>T</h1><p>{sentence * 20}", 100)} == {sentence.strip()[-3:]}


def test_a_text_that_is_no_page_is_cut_between_paragraphs():
    found = MainText(f"{SENTENCE}\r\n\r\n{SENTENCE * 2}\n\n\n")
    assert [(len(chunk.text), chunk.headings) for chunk in found.chunks(50)] == [(23, []), (46, [])]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["h1", "h2", "h4", "p", "dt", "pre"]), st.text("ab .:\n", max_size=200))
    ),
    st.integers(50, 300),
)
def test_pieces_are_bounded_and_lose_nothing(blocks, size):
    pieces = texts("".join(f"<{tag}>{text}</{tag}>" for tag, text in blocks), size, markdown=False)
    assert all(0 < len(piece) <= size for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join("".join(text for _, text in blocks).split())


def test_every_piece_of_a_struck_passage_is_struck():
    first, *middle, last = texts(f"<p>Was: <del>{SENTENCE * 12}</del> Now not.</p>", 60)
    assert middle
    assert all(re.fullmatch("~~[^~]+~~", text) and len(text) <= 60 for text in middle)
    assert first.count("~~") == last.count("~~") == 2
