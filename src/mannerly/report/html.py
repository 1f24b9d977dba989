"""A page as one self-contained HTML file."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import assert_never
from urllib.parse import quote

from mannerly.report import parts, svg, words
from mannerly.report.parts import (
    Badge,
    Chart,
    Choice,
    Code,
    Command,
    Part,
    ReportPage,
    Section,
    Table,
    Text,
    Url,
)
from mannerly.version import __version__

_MARK = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" aria-hidden="true">'
    '<rect width="16" height="16" rx="4" fill="#14866d"/>'
    '<path d="M4.5 11V5M8 11V7.5M11.5 11V5" stroke="#fff" stroke-width="1.8" stroke-linecap="round"/></svg>'
)


def policy(script: str = "") -> str:
    """The Content-Security-Policy: this style and this script, by their digests, and nothing else."""
    rules = f"default-src 'none'; base-uri 'none'; img-src data:; style-src {_digest(_style())}"
    if not script:
        return f"{rules}; form-action 'none'"
    return f"{rules}; form-action 'self'; connect-src 'self'; script-src {_digest(script)}"


def render(
    page: ReportPage, *, link: Callable[[str], str] | None = None, controls: str = "", script: str = ""
) -> str:
    """The dashboard adds its own `controls` and `script`, and a `link` to the search for each URL."""
    writer = _Writer(link)
    badge = writer.text(page.badge) if page.badge else ""
    title = " · ".join(map(_escaped, filter(None, [page.title, page.badge, "Mannerly"])))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy(script)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:image/svg+xml,{quote(_MARK)}">
<style>{_style()}</style>
</head>
<body>
<header><p class="brand">{_MARK}Mannerly</p>{controls}</header>
<main>
<div id="title"><h1>{_escaped(page.title)}</h1>{badge}<p>{writer.text(page.subtitle)}</p></div>
{"".join(map(writer.section, page.sections))}</main>
<footer>Mannerly {__version__} · All times are UTC.</footer>
{script and f'<script type="module">{script}</script>'}
</body>
</html>
"""


def links(choices: Sequence[Choice], label: str) -> str:
    items = (
        f'<a href="{escape(target)}" aria-current="{str(is_current).lower()}">{_escaped(text)}</a>'
        for text, target, is_current in choices
    )
    return f'<nav aria-label="{escape(label)}">{"".join(items)}</nav>' if choices else ""


class _Writer:
    def __init__(self, link: Callable[[str], str] | None) -> None:
        self._link = link

    def section(self, section: Section) -> str:
        name = escape(section.id)
        return (
            f'<section id="{name}" aria-labelledby="{name}-title">'
            f'<div class="head"><h2 id="{name}-title">{_escaped(section.title)}</h2>'
            f"<p>{_escaped(section.note)}</p>{links(section.choices, section.title)}</div>"
            f'<div class="body">{"".join(map(self._part, section.parts))}</div></section>\n'
        )

    def text(self, text: Text) -> str:
        return "".join(map(self._span, parts.spans(text)))

    def _span(self, span: parts.Span) -> str:
        text = _escaped(span)
        match span:
            case Url() if self._link:
                return f'<a class="url" href="{escape(self._link(span.text))}">{text}</a>'
            case Url():
                return f'<span class="url">{text}</span>'
            case Code():
                return f"<code>{text}</code>"
            case Command():
                return f'<code class="command">{text}</code>'
            case Badge():
                return f'<span class="badge {span.tone}">{text}</span>'
        return text

    def _part(self, part: Part) -> str:
        match part:
            case parts.Paragraph(text, is_aside):
                return f'<p class="{"aside" if is_aside else "prose"}">{self.text(text)}</p>'
            case parts.Verbatim(text):
                return "<pre>{}</pre>".format("\n".join(map(_escaped, text.splitlines())))
            case parts.Figures(figures):
                return self._terms("figures", figures)
            case parts.Facts(facts):
                return self._terms("facts", facts)
            case parts.Shares(shares):
                return svg.bar(part) + _legend((one.tone, f"{one.size:,} {one.label}") for one in shares)
            case parts.Notice(message, examples, advice):
                items = "".join(f"<li>{self.text(example)}</li>" for example in examples)
                said = f"<h3>{self.text(message)}</h3>{items and f'<ul>{items}</ul>'}"
                return f'<div class="notice"><div>{said}</div><p>{self.text(advice)}</p></div>'
            case Table():
                return self._table(part)
            case Chart():
                return self._chart(part)
        assert_never(part)

    def _terms(self, kind: str, entries: Iterable[Sequence[Text]]) -> str:
        groups = (
            f"<div><dt>{self.text(term)}</dt>{''.join(f'<dd>{self.text(one)}</dd>' for one in details)}</div>"
            for term, *details in entries
        )
        return f'<dl class="{kind}">{"".join(groups)}</dl>'

    def _table(self, table: Table) -> str:
        aligns = [' class="number"' if is_right else "" for is_right in parts.right_aligned(table)]
        columns = [*zip(map(_escaped, table.headings), aligns, strict=True)]
        head = "".join(f'<th scope="col"{align}>{heading}</th>' for heading, align in columns)
        rows = (
            "".join(
                f'<td{align} data-label="{heading}">{self.text(cell)}</td>'
                for (heading, align), cell in zip(columns, row, strict=True)
            )
            for row in table.rows
        )
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def _chart(self, chart: Chart) -> str:
        rows: list[list[Text]] = [
            [
                words.moment(chart.start + index * chart.width),
                *(parts.Quantity(chart.spell(value or 0)) for value in values),
            ]
            for index, values in enumerate(zip(*(one.values for one in chart.series), strict=True))
            if any(value is not None for value in values)
        ]
        numbers = self._table(Table(["from", *(one.label for one in chart.series)], rows))
        return (
            f"<figure><figcaption><b>{_escaped(chart.title)}</b> {_escaped(chart.summary)}</figcaption>"
            f"{svg.plot(chart)}{_legend((one.tone, one.label) for one in chart.series)}"
            f"<details><summary>As a table</summary>{numbers}</details></figure>"
        )


def _legend(entries: Iterable[tuple[parts.Tone, str]]) -> str:
    items = "".join(f'<li class="{tone}">{_escaped(label)}</li>' for tone, label in entries)
    return f'<ul class="legend">{items}</ul>'


def _escaped(span: parts.Span) -> str:
    return escape(parts.plain(span))


@cache
def _style() -> str:
    return (files("mannerly.report") / "style.css").read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
