import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mannerly.parse.charsets import decode, to_utf8

CHINESE = "今天的价格已经更新，欢迎选购。"
JAPANESE = "今日の価格が更新されました。ぜひご覧ください。"
RUSSIAN = "Сегодня цены обновлены, добро пожаловать в наш магазин"


def labelled(charset):
    return f"text/html; charset={charset}"


@pytest.mark.parametrize(
    ("label", "body", "text", "name"),
    [
        ("gb2312", "價€".encode("gb18030") + b"\x80", "價€€", "gbk"),
        ("ks_c_5601-1987", "똠".encode("cp949"), "똠", "euc-kr"),
        ('"Shift_JIS"', "①髙".encode("cp932"), "①髙", "shift_jis"),
        ("euc-jp", b"\xad\xa1", "①", "euc-jp"),
        ("big5", b"\xa3\xe1", "€", "big5"),
        ("latin1", b"\x80\x81", "€\x81", "windows-1252"),
        ("iso-2022-jp", "価格".encode("iso2022_jp"), "価格", "iso-2022-jp"),
        ("utf-16", "<p>é".encode("utf-16-le"), "<p>é", "utf-16le"),
    ],
)
def test_a_label_means_what_it_means_to_a_browser(label, body, text, name):
    assert decode(body, labelled(label)) == (text, name)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_beats_the_header(codec):
    assert decode("\ufeffcafé".encode(codec), labelled("koi8-r"))[0] == "café"


def test_the_header_beats_the_document_unless_it_is_unknown_or_wrong():
    body = b"<meta charset=windows-1251>\xe4\xe0"
    names = [
        decode(body, labelled(label))[1] for label in ("koi8-r", "none", "utf-8", "utf-16", "hz-gb-2312")
    ]
    assert names == ["koi8-r", *["windows-1251"] * 4]


@pytest.mark.parametrize(
    ("markup", "name"),
    [
        ("<META CHARSET = ' KOI8-R '>", "koi8-r"),
        ('<meta content="text/html;charset=koi8-r" http-equiv=Content-Type>', "koi8-r"),
        ("<meta charset=nonsense><meta charset=koi8-r charset=gbk>", "koi8-r"),
        ("<p>" * 2000 + "<meta charset=koi8-r>", "koi8-r"),
        ('<?xml version="1.0" encoding="koi8-r"?>', "koi8-r"),
        ("<meta charset=utf-16>", "utf-8"),
        ('<meta name=x content="charset=koi8-r">', "windows-1252"),
        ("<!-- <meta charset=koi8-r> -->", "windows-1252"),
        ('<p title="<meta charset=koi8-r>">', "windows-1252"),
        ("<p>" * 2000 + "<script>'<meta charset=koi8-r>'</script>", "windows-1252"),
        ("<meta charset=koi8-r", "windows-1252"),
    ],
    ids=lambda value: value[-50:],
)
def test_a_document_declares_its_own_encoding(markup, name):
    assert decode(markup.encode())[1] == to_utf8(markup.encode())[1] == name


def test_other_text_has_no_meta_tags_and_defaults_to_utf8():
    assert decode(b"<meta charset=koi8-r>", html=False)[1] == "utf-8"


def test_a_stray_byte_does_not_garble_the_rest():
    assert decode("<meta charset=latin1>né à".encode() + b"\xff", labelled("utf-8"))[0].endswith("né à\ufffd")
    assert decode(CHINESE.encode("gbk") + b"\xff", labelled("gbk"))[0] == CHINESE + "\ufffd"


def test_a_page_that_is_wrong_about_itself_is_read_rightly_and_keeps_its_name_for_queries():
    assert decode(JAPANESE.encode(), labelled("euc-jp")) == (JAPANESE, "euc-jp")
    assert decode(CHINESE.encode("gbk"), labelled("utf-8")) == (CHINESE, "utf-8")


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("utf-8", "Köln"),
        ("cp1252", "Köln"),
        ("cp1252", "Crème brûlée à £5 – “déjà vu”"),
        ("cp1252", "São Paulo não é só ação"),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy"),
        ("iso8859-2", "Życzymy miłego dnia, proszę wziąć coś"),
        ("cp1254", "Bugünün fiyatları için mağazamıza hoş geldiniz"),
        ("cp1251", RUSSIAN),
        ("koi8-r", RUSSIAN),
        ("cp1255", "המחירים של היום עודכנו, ברוכים הבאים לחנות"),
        ("gbk", CHINESE),
        ("big5", "今天的價格已經更新，歡迎選購我們的商品。"),
        ("cp932", JAPANESE),
        ("euc_jp", JAPANESE),
        ("iso2022_jp", JAPANESE),
        ("cp949", "오늘의 가격이 업데이트되었습니다. 환영합니다."),
    ],
)
@pytest.mark.parametrize("paragraphs", [1, 1000])
def test_an_undeclared_encoding_is_guessed(codec, text, paragraphs):
    page = f"<p class=note>{text}</p>" * paragraphs
    assert decode(page.encode(codec))[0].startswith(f"<p class=note>{text}</p>")


@pytest.mark.parametrize("text", ["plain", "café"])
def test_utf8_reaches_the_parser_uncopied(text):
    body = text.encode()
    assert to_utf8(body, labelled("utf-8"))[0] is body


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    st.binary(), st.sampled_from(["", "utf-8", "gbk", "euc-jp", "big5", "iso-2022-jp", "x-user-defined", "é"])
)
def test_any_bytes_give_the_same_text_either_way(body, label):
    assert to_utf8(body, labelled(label))[0].decode() == decode(body, labelled(label))[0]
