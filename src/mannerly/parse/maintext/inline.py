"""The text within one block: runs of one style each, written plain or as Markdown."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from mannerly.text import fence

CODE = "`"
STYLES = dict.fromkeys(["code", "kbd", "samp", "tt"], CODE) | {"em": "*", "i": "*", "strong": "**", "b": "**"}
MATH = "$"

_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0xFEFF, *range(9), *range(14, 28), 0x7F])
_SPACE = re.compile(r"\s+")
_MARKUP = re.compile(
    r"`|\\(?=[!-/:-@\[-`{-~]|$)|<(?=[A-Za-z/!?])|\](?=\()|&(?=#?\w{1,32};)"
    r"|(?<! )\*|\*(?! )"
    r"|(?<![^\W_])(?<!_)_++|(?<!_)_++(?![^\W_])"  # an underscore within a word is no markup
)
_BLOCK_MARKUP = re.compile(
    r"^(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+*](?: |$)|[-= ]+$|~~~|\[.*\]:))", re.MULTILINE
)


class Run(NamedTuple):
    text: str
    """A line feed in it is a line break."""
    style: str = ""
    href: str = ""


Resolve = Callable[[str], str | None]


def collapse(text: str) -> str:
    """White space as a browser shows it."""
    return _SPACE.sub(" ", text.translate(_INVISIBLE))


def plain(runs: Iterable[Run]) -> str:
    return _tidy("".join(run.text for run in runs))


def marked(runs: Iterable[Run], resolve: Resolve | None) -> str:
    """Markdown, with a backslash wherever the page's own text would be read as markup."""
    pieces = []
    for href, group in groupby(runs, lambda run: resolve(run.href) if resolve and run.href else None):
        text = _styled(group)
        if href and (core := text.strip()):
            text = text.replace(core, f"[{core}](<{href}>)")
        pieces.append(text)
    return _tidy("".join(pieces))


def _styled(runs: Iterable[Run]) -> str:
    merged = [
        Run("".join(run.text for run in group), style)
        for style, group in groupby(runs, lambda run: run.style)
    ]
    texts = [" ", *(run.text for run in merged), " "]
    return "".join(_mark(run, texts[n][-1:], texts[n + 2][:1]) for n, run in enumerate(merged))


def paragraph(runs: Iterable[Run], resolve: Resolve | None) -> str:
    """As `marked`, for text that stands at the start of a line."""
    return _BLOCK_MARKUP.sub(r"\g<0>\\", marked(runs, resolve))


def _mark(run: Run, before: str, after: str) -> str:
    core, mark = run.text.strip(), run.style
    if not core or mark == MATH:
        return run.text
    lead, _, trail = run.text.partition(core)
    if mark == CODE:
        mark, pad = fence(core, 1), " " * ("`" in core)
        return lead + mark + pad + core.replace("\n", " ") + pad + mark + trail
    # CommonMark 6.2: stars between a letter and punctuation are not emphasis.
    if ((lead or before).isalnum() and not core[0].isalnum()) or (
        (trail or after).isalnum() and not core[-1].isalnum()
    ):
        mark = ""
    return lead + mark + _MARKUP.sub(lambda found: "\\" + "\\".join(found[0]), core) + mark + trail


def _tidy(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
