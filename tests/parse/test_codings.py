import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from mannerly.parse.codings import Decoder, TooLarge, Undecodable, decode

PAGE = b"<p>" + random.Random(1).randbytes(600).hex().encode()
LIMIT = 1_000_000
CODERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    ("br", lambda body: brotli.compress(body, quality=4)),
    ("zstd", zstandard.compress),
]
every_coding = pytest.mark.parametrize(("label", "code"), CODERS, ids=["gzip", "zlib", "bare", "br", "zstd"])


def in_pieces(body, label, size):
    decoder = Decoder(label, LIMIT)
    for at in range(0, len(body), size):
        decoder.feed(body[at : at + size])
    decoder.finish()
    return decoder.body


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.text("a<p> \n\xe9\u4e2d\U0001f375", max_size=100),
    st.integers(1, 300),
    st.lists(st.sampled_from(CODERS), max_size=3),
    st.integers(1, 500),
)
def test_any_stack_is_undone_however_it_is_split(text, repeats, stack, size):
    body = plain = text.encode() * repeats
    for _, code in stack:
        body = code(body)
    assert in_pieces(body, ", ".join(label for label, _ in stack), size) == plain


@pytest.mark.parametrize("size", [1, 7, 9999])
@pytest.mark.parametrize(("label", "code"), [CODERS[0], CODERS[-1]])
def test_every_member_is_read_and_padding_is_not(label, code, size):
    assert in_pieces(code(PAGE) + code(b"") + code(b"end") + b"\0\0\0\0\n", label, size) == PAGE + b"end"


@pytest.mark.parametrize(("label", "code"), [CODERS[0], CODERS[-1]])
def test_a_cut_in_a_later_member_is_noticed(label, code):
    for kept in range(1, len(code(b"end"))):
        with pytest.raises(Undecodable):
            decode(code(PAGE) + code(b"end")[:kept], label, LIMIT)


@every_coding
def test_a_cut_anywhere_is_noticed(label, code):
    coded = code(PAGE)
    for kept in range(1, len(coded)):
        with pytest.raises(Undecodable):
            decode(coded[:kept], label, LIMIT)


@every_coding
def test_a_stray_line_break_after_the_stream_is_no_harm(label, code):
    assert decode(code(PAGE) + b"\r\n", label, LIMIT) == PAGE


@pytest.mark.parametrize("label", ["X-GZIP", " gzip ,identity", "utf-8, gzip", "gzip, gzip", "deflate", "br"])
def test_gzip_under_a_sloppy_label(label):
    assert decode(gzip.compress(PAGE), label, LIMIT) == PAGE


@pytest.mark.parametrize(
    "label", ["", "identity", "none", "UTF-8", "gzip", "deflate", "br", "zstd", "compress"]
)
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{}",
        b"[]",
        b"<p>hi",
        b"User-agent: *\nDisallow: /\n",
        "<p>价格".encode("gbk") * 99,
        b"%PDF-\0\1",
    ],
)
def test_a_body_that_is_plainly_not_coded_is_kept(label, body):
    assert in_pieces(body, label, 3) == body


def test_an_unlabelled_gzip_file_stays_as_it_is():
    packed = gzip.compress(PAGE)
    assert decode(packed, "", LIMIT) == packed


@pytest.mark.parametrize("label", ["gzip", "zstd", "compress", "gzip," * 5])
def test_bytes_that_cannot_be_decoded_never_pass_for_the_body(label):
    with pytest.raises(Undecodable):
        decode(b"\x1f\x9d" + bytes(range(256)), label, LIMIT)


def test_a_wrong_checksum_is_noticed():
    with pytest.raises(Undecodable):
        decode(gzip.compress(PAGE)[:-8] + bytes(8), "gzip", LIMIT)


@every_coding
def test_a_bomb_is_stopped_in_bounded_memory(label, code):
    bomb = gzip.compress(code(bytes(40_000_000)))
    tracemalloc.start()
    with pytest.raises(TooLarge):
        decode(bomb, f"{label}, gzip", LIMIT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16_000_000


def test_endless_input_that_decodes_to_nothing_is_stopped():
    with pytest.raises(TooLarge):
        decode(gzip.compress(b"") * 10_000, "gzip", 1000)
