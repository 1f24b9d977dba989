"""A page as GitHub-flavoured Markdown, which also reads well as the plain text of an email."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import assert_never

from mannerly.report import parts, words
from mannerly.report.parts import Chart, Code, Command, Part, ReportPage, Series, Table, Text, Url
from mannerly.text import escape_markdown, fence
from mannerly.version import __version__

_LEVELS = "·▁▂▃▄▅▆▇█"
_OPENS_A_BLOCK = re.compile(r"^(\d*)([-+=.)])(?=[-=\s]|$)")
_AUTOLINKED = re.compile(r"://|www\.|@", re.IGNORECASE)


def render(page: ReportPage) -> str:
    blocks = [
        f"# {_text([page.title, ': ', page.badge] if page.badge else page.title)}",
        _line(page.subtitle),
    ]
    for section in page.sections:
        blocks += [f"## {_text(section.title)}", _line(section.note), *map(_part, section.parts)]
    blocks.append(f"Mannerly {__version__}. All times are UTC.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _part(part: Part) -> str:
    match part:
        case parts.Paragraph(text):
            return _line(text)
        case parts.Verbatim(text):
            ticks = fence(text, 3)
            return "\n".join([ticks, *map(parts.plain, text.splitlines()), ticks])
        case parts.Figures(figures):
            return _terms(
                (one.label, f"{one.value} ({one.note})" if one.note else one.value) for one in figures
            )
        case parts.Facts(facts):
            return _terms(facts)
        case parts.Shares(shares):
            return _line(", ".join(f"{one.size:,} {one.label}" for one in shares) + ".")
        case parts.Notice(message, examples, advice):
            listed = "\n".join(f"- {_line(example)}" for example in examples)
            return "\n\n".join(filter(None, [f"### {_text(message)}", listed, _line(advice)]))
        case Table():
            return "\n".join(_table(part))
        case Chart():
            return _chart(part)
    assert_never(part)


def _terms(entries: Iterable[tuple[str, Text]]) -> str:
    return "\n".join(f"- **{_text(term)}:** {_text(detail)}" for term, detail in entries)


def _table(table: Table) -> Iterator[str]:
    rule = ["--:" if is_right else "---" for is_right in parts.right_aligned(table)]
    rows = ([_text(cell, in_table=True) for cell in row] for row in table.rows)
    for cells in ([_text(heading) for heading in table.headings], rule, *rows):
        yield f"| {' | '.join(cells)} |"


def _chart(chart: Chart) -> str:
    rows: list[list[Text]] = [
        [one.label, Code(_sparkline(one)), parts.Quantity(chart.spell(_highest(one)))] for one in chart.series
    ]
    table = Table([chart.title, f"from {words.moment(chart.start)}; {chart.summary}", "highest"], rows)
    return "\n".join(_table(table))


def _sparkline(series: Series) -> str:
    step = (_highest(series) or 1) / (len(_LEVELS) - 1)
    return "".join(_LEVELS[math.ceil((value or 0) / step)] for value in series.values)


def _highest(series: Series) -> int:
    return max(value or 0 for value in series.values)


def _line(text: Text) -> str:
    """Text at the start of a line, where it could also open a list, a rule or a block of code."""
    return _OPENS_A_BLOCK.sub(r"\1\\\2", _text(text).strip())


def _text(text: Text, *, in_table: bool = False) -> str:
    return "".join(
        _code(parts.plain(span), in_table)
        if isinstance(span, Code | Command | Url)
        else " ".join(_word(word, in_table) for word in parts.plain(span).split(" "))
        for span in parts.spans(text)
    )


def _word(word: str, in_table: bool) -> str:
    """No backslash keeps every renderer from making a link of an address, but a code span does."""
    return _code(word, in_table) if _AUTOLINKED.search(word) else escape_markdown(word)


def _code(text: str, in_table: bool) -> str:
    ticks, pad = fence(text, 1), " " if "`" in text else ""
    return text and ticks + pad + (text.replace("|", r"\|") if in_table else text) + pad + ticks
