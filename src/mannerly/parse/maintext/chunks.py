"""A text in pieces of bounded size, for an index.

A section that fits is one piece. One that does not is cut at its subheadings, then between its blocks,
and only then within a block: at a line, a sentence or a word.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mannerly.parse.maintext.writer import Passage, joined
from mannerly.text import shortened

MAX_HEADING_LENGTH = 300

_STRUCK = re.compile(r"(?<![\\~])~~(?!~)")
_CUTS = [re.compile(cut, re.DOTALL) for cut in (r".*\n", r".*(?:[.!?]\s|[。！？])", r".*[\s、，]")]


class Chunk(NamedTuple):
    text: str
    headings: list[str]
    """Those that all of it stands under, from the top down."""
    anchor: str | None
    """The id of the nearest heading or term that has one: a fragment for the page's URL."""


def paragraphs(text: str) -> list[Passage]:
    """The passages of a text whose structure is not known."""
    return [Passage(part.strip("\r\n")) for part in re.split(r"\n\r?\n", text) if part.strip()]


def chunks(passages: list[Passage], size: int) -> Iterator[Chunk]:
    above: list[Passage] = []
    anchor = ""
    for section in _sections(passages, size, 1):
        for piece in _packed(section, size):
            for passage in piece[: _opening(piece)]:
                above, anchor = _after(passage, above, anchor)
            headings = [shortened(one.heading, MAX_HEADING_LENGTH) for one in above]
            yield Chunk(joined(piece), headings, anchor or None)
            for passage in piece[_opening(piece) :]:
                above, anchor = _after(passage, above, anchor)


def _opening(piece: list[Passage]) -> int:
    """How many passages say where the piece stands: the headings over all of it, or else its first."""
    count = next((n for n, passage in enumerate(piece) if not passage.level), len(piece))
    highest_later = min((passage.level for passage in piece[count:] if passage.level), default=7)
    while count > 1 and piece[count - 1].level >= highest_later:
        count -= 1
    return max(count, 1)


def _after(passage: Passage, above: list[Passage], anchor: str) -> tuple[list[Passage], str]:
    if not passage.level:
        return above, passage.anchor or anchor
    above = [*(one for one in above if one.level < passage.level), passage]
    return above, next((one.anchor for one in reversed(above) if one.anchor), "")


def _sections(passages: list[Passage], size: int, level: int) -> Iterator[list[Passage]]:
    """Cut at each heading of this level, and at the next levels in what is still too long."""
    starts = [0]
    has_text = False
    for n, passage in enumerate(passages):
        if passage.level == level and has_text:  # or the headings before it would be a piece by themselves
            starts.append(n)
            has_text = False
        has_text |= not passage.level
    for start, end in pairwise([*starts, len(passages)]):
        section = passages[start:end]
        if level < 6 and len(joined(section)) > size:
            yield from _sections(section, size, level + 1)
        else:
            yield section


def _packed(section: list[Passage], size: int) -> Iterator[list[Passage]]:
    piece: list[Passage] = []
    used = 0
    for group in _groups(section, size):
        needed = len(joined(group))
        if piece and used + len(group[0].gap) + needed > size:
            yield piece
            piece, used = [], 0
        used += needed + (len(group[0].gap) if piece else 0)
        piece += group
    if piece:
        yield piece


def _groups(section: list[Passage], size: int) -> Iterator[list[Passage]]:
    """Runs that fit and belong together: a heading or a lead-in with what follows it."""
    group: list[Passage] = []
    used = 0
    for passage in section:
        room = size - used - len(passage.gap) if group else size
        is_cut_anyway = len(passage.text) > size or not passage.head
        if len(passage.text) > room and not (is_cut_anyway and room >= size // 2) and group:
            yield group
            group, used, room = [], 0, size
        *parts, last = _parts(passage, room, size)
        for part in parts:
            yield [*group, part]
            group, used = [], 0
        used += len(last.text) + (len(last.gap) if group else 0)
        group.append(last)
        if not last.leads:
            yield group
            group, used = [], 0
    if group:
        yield group


def _parts(passage: Passage, room: int, size: int) -> list[Passage]:
    """The first fits in `room`, and the others in `size`. Each keeps the fence or the header row."""
    if len(passage.text) <= room:
        return [passage]
    head, foot = passage.head and passage.head + "\n", passage.foot and "\n" + passage.foot
    if len(head) + len(foot) > room // 2:
        head = foot = ""
    body = passage.text.removeprefix(head).removesuffix(foot)
    parts: list[Passage] = []
    at, is_struck = 0, False
    has_struck = not passage.foot and len(_STRUCK.findall(body)) > 1
    added = len(head) + len(foot) + 2 * len("~~") * has_struck
    while at < len(body):
        end = _cut(body, at, (size if parts else room) - added)
        if text := body[at:end].rstrip().lstrip("\n"):
            if has_struck:
                text, is_struck = _still_struck(text, is_struck)
            parts.append(passage._replace(text=head + text + foot))
        at = end
    return parts


def _still_struck(text: str, begins_struck: bool) -> tuple[str, bool]:
    """A part with the marks that it needs to stand alone, and whether the next begins struck."""
    text = "~~" * begins_struck + text
    ends_struck = len(_STRUCK.findall(text)) % 2 == 1
    return text + "~~" * ends_struck, ends_struck


def _cut(text: str, start: int, room: int) -> int:
    end = start + room
    if end >= len(text):
        return len(text)
    for kind, least in zip(_CUTS, (1, room // 4, room // 4), strict=True):
        if (found := kind.match(text, start, end)) and found.end() - start > least:
            return found.end()
    return end
