"""Lines of text as rows of cells, and the URLs in a cell. The delimiter is the one that sets URLs apart."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from mannerly.parse.urls import from_user, route

SAMPLE_ROWS = 200

Row = tuple[int, list[str]]
"""A line's number and its cells."""

COMMENT = re.compile(r"\s*(?:#(?![,;\t]|$|N/A|[A-Z/0]+[!?])|//\s|```)")
"""A "#" alone may name a column, and "#N/A" is a formula that failed."""
WITH_SCHEME = re.compile(r"https?://", re.IGNORECASE)

_BARE_HOST = re.compile(
    r"(?://)?(?:(?:[\w-]++\.)++(?!(?:pdf|csv|tsv|txt|html?|xlsx?|docx?|jpe?g|png|gif|xml|json|php)\b)"
    r"(?:[^\W\d_]{2,}|xn--[\w-]+)\.?|localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\])(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^(?:[-*\u2022]|\d+[.)])\s+")
_LINK_MARKUP = re.compile(r'\[[^\]]*\]\((\S+)\)$|=HYPERLINK\("([^"]+)"', re.IGNORECASE)
_FILE_WITH_SPACES = re.compile(
    r"https?://[^/\s]+/[^:]*\.(?:pdf|html?|docx?|xlsx?|csv|txt|zip)", re.IGNORECASE
)
_HEADINGS = (  # the surest first
    re.compile(r"(?:page |start )?ur[li]s?"),
    re.compile(
        r"links?|href|loc|web ?(?:site|page|address)?s?|home ?page|domains?|hosts?|sites?|address"
        r"|网址|链接|주소|リンク|ссылка|lien|enlace"
    ),
    re.compile(r"(?!image|img|photo|logo|thumb|icon).{0,30}(?:url|link)"),
)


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


def urls_in(cell: str) -> list[str]:
    """The URLs of a cell that holds nothing else, but for a bullet, link markup, quotes or a comment."""
    text = _BULLET.sub("", cell.strip().strip("\u200b\ufeff"))
    if markup := _LINK_MARKUP.match(text):
        text = markup[1] or markup[2]
    words = text.split()
    if len(words) > 1:
        words = [word.rstrip(",;") for word in takewhile(lambda word: not word.startswith("#"), words)]
        if _FILE_WITH_SPACES.fullmatch(text) and " #" not in text:
            words = [text]
    urls = []
    for word in words:
        is_wrapped = word[:1] in "<\"'\u201c\u2018" and word[-1:] in ">\"'\u201d\u2019"
        bare = word[1:-1] if is_wrapped else word
        if not (WITH_SCHEME.match(bare) or _BARE_HOST.match(bare)):
            return []
        try:
            urls.append(from_user(bare) + route(bare))
        except ValueError:
            return []
    return urls


def url_columns(header: list[str]) -> list[int]:
    """The columns whose headings promise URLs, the likeliest first."""
    names = [cell.strip(' ":').lower().replace("_", " ") for cell in header]
    return [column for heading in _HEADINGS for column, name in enumerate(names) if heading.fullmatch(name)]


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
