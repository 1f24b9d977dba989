import io

import pytest

from mannerly.parse.saved_text import LONGEST_LINE, SavedLines, decode_saved


def lines(saved):
    return list(SavedLines(io.BufferedReader(io.BytesIO(saved))))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            (form, "café 价格")
            for form in ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
        ),
        ("cp1252", "Größe, café “au lait” 5 €"),
        ("cp1252", "España Tromsø crème 5 m³"),
        ("cp1251", "Список страниц магазина для проверки цен"),
        ("gbk", "这是我们需要采集的商品价格页面列表"),
        ("cp932", "これは価格を調べるためのページの一覧です"),
        ("cp949", "가격을 조사할 상품 페이지 목록입니다"),
    ],
)
def test_text_is_the_same_however_it_was_saved(encoding, text, end):
    saved = f"first{end}{text}{end}".encode(encoding)
    if encoding.startswith("utf"):
        assert decode_saved(saved) == f"first\n{text}\n"
    assert lines(saved) == ["first", text]


def test_windows_reads_a_file_in_its_own_code_page(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp1250")
    assert lines("łódź".encode("cp1250")) == ["łódź"]


def test_a_code_page_may_show_late():
    assert lines(b"plain\n" * 20_000 + b"caf\xe9")[-1] == "café"


def test_an_endless_line_is_cut_and_the_next_is_kept():
    assert lines(b"x" * (3 * LONGEST_LINE) + b"\nnext") == ["x" * LONGEST_LINE, "next"]


@pytest.mark.parametrize("saved", [b"\x89PNG\r\n\x1a\n\0\0", b"{\\rtf1 text}"])
def test_what_is_not_text_is_refused(saved):
    with pytest.raises(ValueError, match="not plain text"):
        decode_saved(saved)
