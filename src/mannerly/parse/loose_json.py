"""JSON as templates print it. A slip is repaired only where there is one way to read it."""

import json
import re
from collections.abc import Callable
from html import unescape
from typing import NamedTuple

from mannerly.parse.script_warnings import without_warnings

_START = re.compile(r"(?<!<!)(?<!CDATA)[\[{]")
_BETWEEN = re.compile(r"[\s,;]*+")
_COMMENT_OR_COMMA = r"/\*.*?(?:\*/|\Z)|//[^\n]*|,(?=\s*[\]}])"
_STRING_OR_SLIP = re.compile(rf'("(?:[^"\\]|\\.)*+"?)|{_COMMENT_OR_COMMA}', re.DOTALL)
# A quote ends its string only before punctuation, or before another string: there a comma is missing.
_QUOTING_STRING_OR_SLIP = re.compile(
    rf'"((?:[^"\\]|\\.|"(?!\s*+(?:[,:\]}}]|/[/*]|\Z)|\s++"|"[^"]*+"\s*+:))*+)("?)|{_COMMENT_OR_COMMA}',
    re.DOTALL,
)
_ESCAPE_OR_QUOTE = re.compile(r'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\(?=\')|(["\\])')
_STRUCTURE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]|,(?=\s*+(?:["\[{]|\Z))', re.DOTALL)
_HUGE_REFERENCE = re.compile(r"&#[0-9]{100,};?")
_DECODER = json.JSONDecoder(strict=False)


class LooseJson(NamedTuple):
    values: list[object]
    """The objects and lists, of which a template may print several in a row."""
    unread: str
    """From the first flaw that could not be repaired. Empty if there is none."""
    is_cut: bool = False


def read_loose_json(text: str) -> LooseJson:
    """It may be wrapped, commented or escaped, and have raw newlines, bare quotes or a comma too many."""
    start = _START.search(text := without_warnings(text))
    if start is None:
        return LooseJson([], "")
    text = text[start.start() :]
    repairs: tuple[Callable[[str], str], ...] = (str, _without_slips, unescaped, _with_quotes_escaped)
    for repair in repairs:
        if not (found := _whole_values(repair(text))).unread:
            return found
    values, unread, _ = _whole_values(_without_slips(text))
    first_part, is_cut = _first_part(unread)
    return LooseJson([*values, *first_part], unread, is_cut)


def unescaped(text: str) -> str:
    """As `html.unescape`, which raises an error over a number of thousands of digits."""
    return unescape(_HUGE_REFERENCE.sub("\ufffd", text))


def _whole_values(text: str) -> LooseJson:
    values: list[object] = []
    at = 0
    while text.startswith(("{", "["), at):
        try:
            value, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError):
            return LooseJson(values, text[at:])
        values.append(value)
        at = between.end() if (between := _BETWEEN.match(text, at)) else at
    return LooseJson(values, text[at:] if '"' in text[at:] else "")  # the end of a wrapper has no data


def _first_part(text: str) -> tuple[list[object], bool]:
    """A broken value with the members that are whole before its flaw, and whether it is cut short."""
    flaw = 0
    try:
        _DECODER.raw_decode(text)
    except json.JSONDecodeError as error:
        flaw = len(text) if error.msg.startswith("Unterminated") else error.pos
    except (ValueError, RecursionError):
        pass
    end, closers, closers_at_end = 0, "", ""
    for token in _STRUCTURE.finditer(text, 0, flaw + 1):
        if token.start() >= flaw:
            break
        if token[0] in ("[", "{"):
            closers = ("]" if token[0] == "[" else "}") + closers
        elif token[0] in ("]", "}"):
            end, closers = token.end(), closers[1:]
            closers_at_end = closers
        elif token[0] == ",":
            end, closers_at_end = token.start(), closers
    is_cut = not text.rstrip().endswith(("}", "]")) or flaw >= len(text.rstrip())
    return _whole_values(text[:end] + closers_at_end).values, is_cut


def _without_slips(text: str) -> str:
    return _STRING_OR_SLIP.sub(lambda match: match[1] or "", text)


def _with_quotes_escaped(text: str) -> str:
    def escaped(piece: re.Match[str]) -> str:
        return piece[1] or (f"\\{piece[2]}" if piece[2] else "")

    def repaired(string: re.Match[str]) -> str:
        return "" if string[1] is None else f'"{_ESCAPE_OR_QUOTE.sub(escaped, string[1])}{string[2]}'

    return _QUOTING_STRING_OR_SLIP.sub(repaired, text)
