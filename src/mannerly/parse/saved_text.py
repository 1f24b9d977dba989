"""Text files as people save them: UTF-8, UTF-16 or a Windows code page, with any line ends."""

import io
import json
import re
from collections import deque
from collections.abc import Generator
from itertools import count

from mannerly.parse import charsets

SAMPLE_BYTES = 65536
LONGEST_LINE = 100_000

UNDECODED = re.compile("[\udc80-\udcff]")


def decode_saved(saved: bytes) -> str:
    """The whole file, with \\n for every line end and surrogates for bytes that are not UTF-8.

    Raises ValueError if it is not text.
    """
    text = saved.decode(json.detect_encoding(saved), "surrogateescape")
    _require_text(text)
    return re.sub(r"\r\n?", "\n", text).rstrip("\x1a")


class SavedLines:
    """Iterate it for the lines, streamed, each cut at `LONGEST_LINE`. Raises ValueError if it is not text."""

    def __init__(self, file: io.BufferedReader, encoding: str | None = None) -> None:
        """Without an `encoding`, lines that are not Unicode are read in a guessed code page."""
        self._file, self._encoding = file, encoding
        self._code_page = ""
        self._guessed: deque[int] = deque()

    def __iter__(self) -> Generator[str, None, None]:
        sample = self._file.peek(SAMPLE_BYTES)
        form = json.detect_encoding(sample)
        codec = self._encoding if self._encoding and form == "utf-8" else form  # a byte order mark wins
        may_guess = codec.startswith("utf-8") and not self._encoding
        _require_text(sample.decode(codec, "replace"))
        text = io.TextIOWrapper(self._file, codec, "surrogateescape" if may_guess else "replace")
        try:
            for number in count(1):
                if not (line := text.readline(LONGEST_LINE)):
                    return
                rest = line
                while rest and not rest.endswith("\n"):
                    rest = text.readline(LONGEST_LINE)
                if not line.isascii() and UNDECODED.search(line):
                    line = self._guess(line.encode(errors="surrogateescape"), sample)
                    self._guessed.append(number)
                yield line.rstrip("\n\x1a").lstrip("\ufeff")  # joined files have a mark in the middle
        finally:
            if not self._file.closed:
                text.detach()  # the file is the caller's to close

    def code_page_of(self, first: int, end: int) -> str:
        """The guess that read a line from `first` to before `end`, or "". Ask in the file's order."""
        last = 0
        while self._guessed and self._guessed[0] < end:
            last = self._guessed.popleft()
        return self._code_page if last >= first else ""

    def _guess(self, line: bytes, sample: bytes) -> str:
        if not self._code_page:
            self._code_page = charsets.file_code_page(sample.rpartition(b"\n")[0] + b"\n" + line)
        return line.decode(self._code_page, "replace")


def _require_text(start: str) -> None:
    if "\0" in start[:SAMPLE_BYTES] or start.startswith(("%PDF", "{\\rtf")):
        raise ValueError("it is not plain text; save it again as text, in UTF-8")
