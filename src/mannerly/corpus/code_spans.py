"""Where the code is in a Markdown text, for the steps that treat code and prose differently."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_FENCE = re.compile(r"^(?:[ >]|- |\d{1,9}\. )*+(`{3,}+)([^`\n]*+)$", re.MULTILINE)
_INLINE = re.compile(r"(?<![`\\])(`{1,2}+)(?!`).{1,500}?(?<!`)\1(?!`)")


def code_spans(text: str) -> Iterator[Span]:
    """Fenced blocks and inline code, in order, with their backticks."""
    position = 0
    for start, end in _fenced(text):
        yield from (code.span() for code in _INLINE.finditer(text, position, start))
        yield start, end
        position = end
    yield from (code.span() for code in _INLINE.finditer(text, position))


def prose(text: str) -> str:
    """The text without its code."""
    edges = [0, *(edge for span in code_spans(text) for edge in span), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _fenced(text: str) -> Iterator[Span]:
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif len(fence[1]) >= len(opening[1]) and not fence[2].strip():
            yield opening.start(), fence.end()
            opening = None
    if opening:
        yield opening.start(), len(text)
