"""Lines of text as rows of cells. The delimiter is the one that sets the URLs apart, if any does."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from mannerly.parse.url_cells import COMMENT, WITH_SCHEME, url_columns, urls_in

SAMPLE_ROWS = 200

Row = tuple[int, list[str]]
"""A line's number and its cells."""


def rows_of(text: Iterator[str], is_csv: bool) -> Iterator[Row]:
    """The rows that are neither blank nor comments."""
    lines = (
        (number, line) for number, line in enumerate(text, 1) if line.strip() and not COMMENT.match(line)
    )
    sample = list(islice(lines, SAMPLE_ROWS))
    delimiter = _delimiter([line for _, line in sample], is_csv)
    rest = chain(sample, lines)
    for number, line in rest:
        if delimiter and line.count('"') % 2 and re.search(f'(?:^|[{delimiter}])"', line):
            yield from _quoted_over_lines((number, line), rest, delimiter)
        else:
            yield number, _split(line, delimiter)


def _quoted_over_lines(
    first: tuple[int, str], lines: Iterator[tuple[int, str]], delimiter: str
) -> Iterator[Row]:
    """A row with line breaks in a cell. A quote that is never closed costs no other row."""
    held = [first]
    for number, line in islice(lines, SAMPLE_ROWS):
        held.append((number, line))
        if line.count('"') % 2:
            if re.match(f'(?:[^"]|"")*+"(?:[{delimiter}]|$)', line):
                held = [(first[0], " ".join(text for _, text in held))]
            break
    return ((number, _split(line, delimiter)) for number, line in held)


def _split(line: str, delimiter: str | None) -> list[str]:
    if not delimiter:
        return [line]
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))


def _delimiter(lines: list[str], is_csv: bool) -> str | None:
    """None for a plain list, whose URLs may well hold commas and semicolons."""
    if lines and (stated := re.fullmatch(r'"?sep=([,;|\t])"?', lines[0].strip("\r "))):  # Excel's own hint
        return stated[1]
    if sum("\t" in line for line in lines) * 2 > len(lines):
        return "\t"
    scores = {delimiter: _table_score(lines, delimiter, is_csv) for delimiter in ";,|\t"}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else None


def _table_score(lines: list[str], delimiter: str, is_csv: bool) -> tuple[int, bool]:
    """How many rows with a URL the delimiter splits alike, and whether it splits a header too."""
    rows = [_split(line, delimiter) for line in lines]
    data = [cells for cells in rows if any(map(urls_in, cells))]
    titles = rows[: rows.index(data[0])] if data else []
    if titles and url_columns(titles[-1]) and urls_in(data[0][0]) and len(titles[-1]) == 1:
        return 0, False
    if titles and url_columns(titles[-1]) and len(titles[-1]) > 1:
        return len(data), True
    width, alike = Counter(map(len, data)).most_common(1)[0] if data else (0, 0)
    if width < 2 or alike * 2 <= len(data):
        return 0, False
    has_header = bool(titles) and len(titles[-1]) == width
    is_no_single_url = any(
        not urls_in(cells[0]) or any(" " in cell or not cell or WITH_SCHEME.match(cell) for cell in cells[1:])
        for cells in data
    )
    return (alike, has_header) if is_csv or has_header or is_no_single_url else (0, False)
