"""A list of URLs as people save it: text, CSV, TSV or xlsx, with titles, headers, comments and blank rows."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice, pairwise
from typing import NamedTuple, cast

from mannerly.errors import MannerlyError, UsageError
from mannerly.parse.delimited import COMMENT, SAMPLE_ROWS, Row, rows_of, url_columns, urls_in
from mannerly.parse.saved_text import SAMPLE_BYTES, SavedLines
from mannerly.parse.workbook import sheets
from mannerly.text import visible

MOST_TITLE_ROWS = 20
MOST_EXAMPLES = 10

# Beyond ASCII, but for the spaces, quotes and bullets that stand around a URL.
_BEYOND_ASCII = re.compile(r"[^\0-\x7f\s\u2018\u2019\u201c\u201d\u2022]|(?<=\S)[^\0-\x7f\s](?=\S)")


class ListedUrl(NamedTuple):
    url: str
    code_page: str = ""
    """The guess on which the URL depends, if any."""


class UrlList:
    """Iterate it for the URLs, streamed. Afterwards `rejected` and `examples` tell of lines that are none."""

    def __init__(self, path: str, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = encoding
        self.rejected = 0
        self.examples: list[tuple[int, str]] = []

    def __iter__(self) -> Iterator[ListedUrl]:
        self.rejected, self.examples = 0, []
        name = "standard input" if self.path == "-" else self.path
        found = False
        try:
            for listed in self._read():
                found = True
                yield listed
        except OSError as error:
            raise UsageError(f"Cannot read the URL list {name}: {error.strerror or error}.") from None
        except (ValueError, csv.Error) as error:
            raise UsageError(f"Cannot read the URL list {name}: {error}.") from None
        if not found:
            first = "".join(f" (line {line} is {text!r})" for line, text in self.examples[:1])
            raise UsageError(f"No URL in {name}{first}. Put one on each line, like https://example.org/page.")

    def _read(self) -> Iterator[ListedUrl]:
        file: io.BufferedReader
        with ExitStack() as stack:
            if self.path == "-":
                stdin = sys.stdin.buffer if sys.stdin else io.BytesIO()
                file = io.BufferedReader(cast(io.RawIOBase, stdin), SAMPLE_BYTES)
                stack.callback(file.detach)
            else:
                file = stack.enter_context(io.BufferedReader(io.FileIO(self.path), SAMPLE_BYTES))
            start = file.peek(4)[:4]
            if start == b"\xd0\xcf\x11\xe0":
                raise ValueError("it is an old or encrypted Excel file; save it as xlsx or CSV")
            if start == b"PK\x03\x04":
                yield from self._read_workbook(file)
            else:
                lines = SavedLines(file, self.encoding)
                rows = rows_of(stack.enter_context(closing(iter(lines))), self.path.lower().endswith(".csv"))
                yield from self._urls(rows, lines.code_page_of)

    def _read_workbook(self, file: io.BufferedReader) -> Iterator[ListedUrl]:
        try:
            for rows in sheets(file if file.seekable() else io.BytesIO(file.read())):
                yield from self._urls(rows)
        except MannerlyError:
            raise
        except Exception as error:  # openpyxl has no error of its own for a damaged file
            raise ValueError(f"it is no readable xlsx workbook ({error}); save it as xlsx or CSV") from None

    def _urls(
        self, table: Iterable[Row], code_page_of: Callable[[int, int], str] = lambda *_: ""
    ) -> Iterator[ListedUrl]:
        rows = ((line, cells) for line, cells in table if not _is_blank_or_comment(cells))
        sample = list(islice(rows, SAMPLE_ROWS))
        column, first = _layout([cells for _, cells in sample])
        heading = sample[first - 1][1] if first else None
        for (line, cells), (next_line, _) in pairwise(chain(sample[first:], rows, [(sys.maxsize, [""])])):
            code_page = code_page_of(line, next_line)
            if urls := _in_row(cells, column):
                if self.encoding and "\ufffd" in "".join(cells) and "%EF%BF%BD" in "".join(urls):
                    raise ValueError(f"line {line} is not in {self.encoding}; correct --urls-encoding")
                certain = _in_ascii(cells, column) if code_page else urls
                yield from (ListedUrl(url, "" if url in certain else code_page) for url in urls)
            elif cells != heading:  # joined files repeat it
                self.rejected += 1
                if len(self.examples) < MOST_EXAMPLES:
                    self.examples.append((line, _fit_to_show(", ".join(filter(None, cells)))))


def _layout(rows: list[list[str]]) -> tuple[int | None, int]:
    """The column of the URLs (None: wherever they are), and the first row that is no title or header."""
    first = next((index for index, cells in enumerate(rows[:MOST_TITLE_ROWS]) if _is_data(cells)), 0)
    for index in reversed(range(first)):
        for column in url_columns(rows[index]):
            if any(_in_row(cells, column) for cells in rows[first:]):
                return column, index + 1
    return None, first


def _is_data(cells: list[str]) -> bool:
    """It has a URL, or a mistyped one."""
    return any(urls_in(cell) or re.match(r"\s*\w+:?//|https?:", cell) for cell in cells)


def _in_row(cells: list[str], column: int | None) -> list[str]:
    if column is not None:
        return urls_in(cells[column]) if column < len(cells) else []
    whole = [url for cell in cells if "://" in cell for url in urls_in(cell)]
    return whole or next(filter(None, map(urls_in, cells)), [])


def _in_ascii(cells: list[str], column: int | None) -> list[str]:
    """The row's URLs with other letters for those beyond ASCII. One that is unchanged needs no code page."""
    return _in_row([_BEYOND_ASCII.sub("x", cell) for cell in cells], column)


def _is_blank_or_comment(cells: list[str]) -> bool:
    return not "".join(cells).strip() or bool(COMMENT.match(cells[0].rstrip()))


def _fit_to_show(text: str) -> str:
    return visible(re.sub(r":(?!//)[^\s:]*@", ":***@", text[:1000]).strip()[:120])
