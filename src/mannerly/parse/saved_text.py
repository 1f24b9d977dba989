"""Text files as people save them: UTF-8, UTF-16 or a Windows code page, with any line ends."""

import codecs
import io
import json
import locale
import re
from collections.abc import Iterator

from mannerly.parse.charsets import decode

SAMPLE_BYTES = 65536
LONGEST_LINE = 100_000

_UNDECODED = re.compile("[\udc80-\udcff]")


def decode_saved(saved: bytes) -> str:
    """The whole file, with \\n for every line end. Raises ValueError if it is not text."""
    encoding = _unicode_form(saved)
    try:
        text = saved.decode(encoding)
    except UnicodeDecodeError:
        text = saved.decode(_code_page(saved) if encoding == "utf-8-sig" else encoding, "replace")
    return re.sub(r"\r\n?", "\n", text).rstrip("\x1a")


def saved_lines(file: io.BufferedReader) -> Iterator[str]:
    """The lines, streamed, each cut at `LONGEST_LINE`. Raises ValueError if the file is not text."""
    sample = file.peek(SAMPLE_BYTES)
    encoding = _unicode_form(sample)
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8-sig" else "replace")
    code_page = None
    try:
        while line := text.readline(LONGEST_LINE):
            rest = line
            while rest and not rest.endswith("\n"):
                rest = text.readline(LONGEST_LINE)
            if not line.isascii() and _UNDECODED.search(line):
                saved = line.encode(errors="surrogateescape")
                code_page = code_page or _code_page(sample.rpartition(b"\n")[0] + b"\n" + saved)
                line = saved.decode(code_page, "replace")
            yield line.rstrip("\n\x1a").lstrip("\ufeff")  # joined files have a mark in the middle
    finally:
        if not file.closed:
            text.detach()  # the file is the caller's to close


def _unicode_form(sample: bytes) -> str:
    encoding = json.detect_encoding(sample[:4])  # by the byte order mark, or by where the zeros are
    if not encoding.startswith("utf-8"):
        return encoding
    if b"\0" in sample[:SAMPLE_BYTES] or sample.startswith((b"%PDF", b"{\\rtf")):
        raise ValueError("it is not plain text; save it again as text, in UTF-8")
    return "utf-8-sig"


def _code_page(saved: bytes) -> str:
    """A file does not name its code page, and a few letters are too few for statistics."""
    own = locale.getencoding()
    if own.startswith("cp") and own != "cp65001" and "\ufffd" not in saved.decode(own, "replace"):
        return own
    runs = re.findall(rb"[\x80-\xff]+", saved[: SAMPLE_BYTES * 2])
    western = sum(len(run) for run in runs if len(run) <= 2 and run[0] not in b"\x81\x82\x83\x8d\x8f\x90\x9d")
    if western * 2 > sum(map(len, runs)):  # accents come singly, other scripts in words
        return "cp1252"
    name = decode(saved, html=False)[1]
    windows = {
        "gbk": "gb18030",
        "shift_jis": "cp932",
        "euc-kr": "cp949",
        "big5": "cp950",
        "windows-874": "cp874",
    }
    return codecs.lookup(windows.get(name, name)).name
