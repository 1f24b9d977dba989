import sys
from types import SimpleNamespace

import pytest
from multidict import CIMultiDict

from mannerly.parse.document import Document
from mannerly.parse.document_text import TextOptions, text_of
from mannerly.parse.pdf import MOST_PAGES, hyphens
from mannerly.parse.pdf.lines import _in_reading_order
from mannerly.parse.pdf.xmp import rights
from support.pdfs import SCAN, column, pdf, xmp
from support.sites import Reply

WORDS = column("The ferry carried nine carts.")


def read(reply):
    document = Document("https://a.example/a", CIMultiDict({"Content-Type": reply.type}), reply.body)
    return text_of(document, TextOptions())


def test_pages_and_columns_come_in_order_as_paragraphs():
    left = column("The ferry car-", "ried nine carts", "and a piano", "to the café.", "", "It sank.")
    info = {"/Title": "Ferries", "/Author": "Ada Reed", "/CreationDate": "D:20250303120000Z"}
    found = read(pdf(left + column("Nobody was", "surprised.", left=320), "", column("The end."), info=info))
    paragraphs = [
        "The ferry carried nine carts\nand a piano\nto the café.",
        "It sank.",
        "Nobody was\nsurprised.",
    ]
    assert found.text.split("\n\n") == [*paragraphs, "The end."]
    assert (found.title, found.author, found.published) == ("Ferries", "Ada Reed", "2025-03-03")


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: Reply(b"%PDF-1.4 and no more", type="text/html"), "a broken PDF file"),
        (lambda: pdf(WORDS, user_password="secret"), "locked with a password"),
        (lambda: pdf(WORDS, permissions_flag=4), "locked against copying"),
        (
            lambda: pdf(WORDS, SCAN, SCAN + column("Copy 7")),
            "a scan, with no text, only a picture, on 2 of its 3",
        ),
        (lambda: pdf(""), "no text"),
        (lambda: pdf(*[""] * (MOST_PAGES + 1)), "more than 5,000 pages"),
    ],
)
def test_a_file_without_text_says_why(make, why):
    assert why in read(make()).why


def test_a_few_scanned_pages_are_told_of():
    assert "1 of its 3 pages" in read(pdf(WORDS, WORDS, SCAN)).lacks


def test_a_reader_that_takes_too_long_is_ended(monkeypatch):
    monkeypatch.setattr("mannerly.parse.pdf.MOST_SECONDS", 0.001)
    assert "took more than" in read(pdf(WORDS)).why


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert "needs the extra 'pdf'" in read(pdf(WORDS)).why


@pytest.mark.parametrize(
    ("packet", "found"),
    [
        (xmp('tdm:reservation="1"'), [("tdm-reservation", "1")]),
        (xmp(elements="<tdm:reservation> 1 </tdm:reservation><!-- -->"), [("tdm-reservation", "1")]),
        (
            xmp(elements='<cc:license rdf:resource="https://l.example/"/>'),
            [("license", "https://l.example/")],
        ),
        (
            xmp(elements="<dc:rights><rdf:Alt> <rdf:li>CC0</rdf:li></rdf:Alt></dc:rights>"),
            [("rights", "CC0")],
        ),
        (xmp('tdm:reservation="1"')[:-60], [("tdm-reservation", "1")]),
        ("<", []),
        ("", []),
    ],
)
def test_rights_in_xmp(packet, found):
    assert rights(packet.encode()) == found


def test_a_stamp_in_the_margin_does_not_make_a_scan_text():
    stamp = "BT /F1 8 Tf 50 780 Td (Case 1:21-cv-01234-ABC Document 12 Filed 03/04/21 Page 1 of 400) Tj ET"
    assert "a scan" in read(pdf(f"{SCAN} {stamp}")).why


def test_an_exponent_is_written_out():
    drawing = "BT /F1 10 Tf 72 700 Td (Up to 10) Tj /F1 7 Tf 5 Ts (6) Tj /F1 10 Tf 0 Ts ( of 2048) Tj ET"
    assert read(pdf(drawing)).text.split() == ["Up", "to", "10^6", "of", "2048"]


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ("a re|sult, UTF|8 and Rhine|Main", "a result, UTF-8 and Rhine-Main"),
        ("apt|get, as apt-get", "apt-get, as apt-get"),
        ("--dry|run at my|site.example is well|known", "--dry-run at my-site.example is well-known"),
        ("a re|sult, the result, a fer|ry", "a result, the result, a ferry"),
    ],
)
def test_a_hyphen_at_a_lines_end_stays_if_it_belongs_to_the_word(broken, mended):
    assert hyphens.resolved([broken.replace("|", hyphens.BREAK)]) == [mended]


def test_arabic_that_is_drawn_from_the_left_is_read_from_the_right():
    def box(place):
        return SimpleNamespace(left=10 * place, right=10 * place + 10)

    assert _in_reading_order("ابحرم ok", box) == "مرحبا ok"
    assert _in_reading_order("مرحبا", lambda place: box(-place)) == "مرحبا"
