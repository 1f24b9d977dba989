import io
import sys

import openpyxl
import pytest

from mannerly.errors import MissingExtra, UsageError
from mannerly.parse.url_list import MOST_EXAMPLES, UrlList

A, B = "https://a.example/", "https://b.example/caf%C3%A9"


def urls_of(listed):
    return [one.url for one in listed]


def saved(tmp_path, text, name="list.txt", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return UrlList(str(tmp_path / name))


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"My shops, May\n\n# cheap\n  {A}  \n\n// dear\n{B}  # ask first\n",
        "a.example\nb.example/café\n",
        f"- <{A}>\n2. [B]({B})\n",
        f"{A} {B}\n",
        f"```\n{A}\n{B}\n```\n",
        f"{A},{B}\n",
        f'url\n"{A}"\nurl\n"{B}"\n',
        f"url,name\n{A},A\n{B},B\n",
        f"#,Shop,Homepage\n1,A,{A}\n,,\n2,B,{B}\n",
        f'Links;;\n;;\nName;Preis;URL\n"A; B";1,50;{A}\nB;2,00;{B}\n',
        f"sep=;\nname;site\nA;a.example\nB;{B}\n",
        f"Export\nname\turl\nA\t{A}\nB\t{B}\n",
        f"A shop,{A}\nB shop,{B}\n",
        f"{A},A shop\n{B},B shop\n",
        f"Image URL,Product URL\n{A}a.jpg,{A}\n{A}b.jpg,{B}\n",
        f"address,website\n1 High St.,{A}\n2 Low St.,{B}\n",
        f'note,url\n"two\nlines",{A}\n5" nails,{B}\n',
        f'url,note\n{A},"never closed\n{B},fine\n',
        f"| name | url |\n| A | {A} |\n| B | {B} |\n",
    ],
)
def test_a_list_gives_its_urls_however_it_is_laid_out(tmp_path, text, name):
    urls = saved(tmp_path, text, name)
    assert (urls_of(urls), urls.rejected) == ([A, B], 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_list_may_come_from_windows(tmp_path, encoding):
    assert urls_of(saved(tmp_path, f"URL\r\n{A}\r\nhttps://b.example/café\r\n", encoding=encoding)) == [A, B]


@pytest.mark.parametrize(
    ("text", "guesses"),
    [
        (f"{A}café\n{A}\n", ["cp1252", ""]),
        (f"https://café.example/\n{A}l’eau\n", ["cp1252", "cp1252"]),
        (f"name,url\nCafé,{B}\nCafé,{A}?q=é\n", ["", "cp1252"]),
        (f"# café\n{A}  # café\n{A}#café\n“{A}”\n• {A}\xa0\n", [""] * 4),
        (f'note,url\n"two\nlines",{A}café\nx,{A}\n', ["cp1252", ""]),
    ],
)
def test_a_guess_is_named_only_for_the_urls_that_depend_on_it(tmp_path, text, guesses):
    assert [one.code_page for one in saved(tmp_path, text, encoding="cp1252")] == guesses


def test_a_line_in_utf_8_needs_no_guess_beside_one_that_does(tmp_path):
    (tmp_path / "list").write_bytes(b"b.example/caf\xc3\xa9\nb.example/caf\xe9\nb.example/caf\xc3\xa9\n")
    assert list(UrlList(str(tmp_path / "list"))) == [(B, ""), (B, "cp1252"), (B, "")]


@pytest.mark.parametrize("encoding", ["cp850", "utf-8-sig", "utf-16"])
def test_a_named_encoding_gives_way_only_to_a_byte_order_mark(tmp_path, encoding):
    path = saved(tmp_path, "b.example/café", encoding=encoding).path
    assert list(UrlList(path, "cp850")) == [(B, "")]


def test_a_url_that_is_not_in_the_named_encoding_is_refused(tmp_path):
    path = saved(tmp_path, f"{A} # café\n{A}café\n", encoding="cp1252").path
    with pytest.raises(UsageError, match="line 2 is not in utf-8; correct --urls-encoding"):
        urls_of(UrlList(path, "utf-8"))


@pytest.mark.parametrize(("name", "header"), [("list.txt", ""), ("list.csv", "url\n")])
def test_a_plain_list_keeps_the_commas_of_its_urls(tmp_path, name, header):
    urls = [f"{A}map/@1,2;z=3", f"{A}map/@4,5;z=6"]
    assert urls_of(saved(tmp_path, header + "\n".join(urls), name)) == urls


def test_a_file_name_may_hold_spaces(tmp_path):
    assert urls_of(saved(tmp_path, f"{A}annual report.pdf")) == [f"{A}annual%20report.pdf"]


def test_lines_that_are_no_url_are_counted_and_shown_safely(tmp_path):
    bad = ["see \x1b[2Jabove", "report.pdf", "me@a.example", "3.14", "#N/A", "https://me:hunter2@a.example/"]
    urls = saved(tmp_path, "\n".join(["Title", "htp://a.example", A, "", *bad, *["junk"] * 20]))
    assert urls_of(urls) == urls_of(urls) == [A]
    assert (urls.rejected, len(urls.examples)) == (27, MOST_EXAMPLES)
    assert urls.examples[:2] == [(2, "htp://a.example"), (5, "see \ufffd[2Jabove")]
    assert (10, "https://me:***@a.example/") in urls.examples


def test_standard_input_is_streamed_and_left_open(monkeypatch):
    stdin = io.TextIOWrapper(io.BytesIO(f"{A}\n".encode() * 100_000))
    monkeypatch.setattr(sys, "stdin", stdin)
    urls = iter(UrlList("-"))
    assert next(urls).url == A
    urls.close()
    assert stdin.buffer.tell() < 200_000


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Shops"], [], ["Name", "Link"], ["A", "a.example"], ["B", "click"], ["C", 7]]:
        book.active.append(row)
    book.active["B5"].hyperlink = B
    book.create_sheet().append([f'=HYPERLINK("{A}more", "more")'])
    hidden = book.create_sheet()
    hidden.append([f"{A}hidden"])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "list.xlsx")
    return UrlList(str(tmp_path / "list.xlsx"))


def test_a_workbook_gives_its_cells_and_links(workbook):
    assert urls_of(workbook) == [A, B, f"{A}more"]
    assert workbook.examples == [(6, "C, 7")]


def test_a_workbook_names_its_extra(workbook, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(MissingExtra, match="xlsx"):
        urls_of(workbook)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "No URL in"),
        (b"apples\npears\n", "line 1 is 'apples'"),
        (b"\x1f\x8b\x08\0\0\0", "not plain text"),
        (b"PK\x03\x04broken", "no readable xlsx"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or encrypted Excel"),
    ],
)
def test_a_file_that_is_no_list_names_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "list").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        urls_of(UrlList(str(tmp_path / "list")))


def test_a_row_numbered_past_excels_last_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("mannerly.parse.workbook.MOST_ROWS", 100)
    book = openpyxl.Workbook()
    book.active.cell(101, 1, "https://a.example/")
    book.save(tmp_path / "list.xlsx")
    with pytest.raises(UsageError, match="more than 100 rows"):
        urls_of(UrlList(str(tmp_path / "list.xlsx")))
